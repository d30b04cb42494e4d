"""Steering tantivy's merges, whose policy its Python binding does not let us set.

Segments of up to 16,817 live documents all share the lowest tier, and a tier is merged once it has eight. Each small
update adds one, so every seventh would rewrite whatever else lies there: for most trees, the whole index. So when
that tier grows heavy we have it merged, together with enough empty *filler* documents to lift the result out of it.
When much of the index is dead, deleting the fillers drops such segments back, to be merged and so purged.

A merge maps all that it reads into memory. So a large build has its small first commits merged early, and the later
ones get their fillers at once, which also spares it a last merge on one core. Merging nothing at all would make
searches a tenth slower.
"""

import os
from contextlib import suppress
from typing import NamedTuple

from codeloupe.engine.embedded.integrity import read_segments, segment_files

FILLER = "filler"
SEGMENTS_PER_MERGE = 8
LOWEST_TIER_DOCUMENTS = 16_817  # 10,000 * 2**0.75
# A merge rewrites about 15 MB a second, and fillers take 0.3 MB.
_HEAVY_BYTES = 8 << 20
_LARGE_COMMIT_BYTES = 32 << 20
_FIRST_MERGE_BYTES = 192 << 20
_MOST_DEAD_SHARE = 0.15


class Segment(NamedTuple):
    live: int
    dead: int
    size_bytes: int


def list_segments(commit_file: str) -> list[Segment]:
    folder, segments = os.path.dirname(commit_file), []
    for segment in read_segments(commit_file):
        dead = segment["deletes"]["num_deleted_docs"] if segment["deletes"] else 0
        with suppress(FileNotFoundError):  # A merge has just replaced it.
            size = sum(os.path.getsize(os.path.join(folder, name)) for name in segment_files(segment))
            segments.append(Segment(segment["max_doc"] - dead, dead, size))
    return segments


def lowest_tier(segments: list[Segment]) -> list[Segment]:
    return [segment for segment in segments if segment.live <= LOWEST_TIER_DOCUMENTS]


def is_heavy(tier: list[Segment]) -> bool:
    return sum(segment.size_bytes for segment in tier) > _HEAVY_BYTES


def fillers_for(documents: int) -> int:
    """Enough to lift this many out of the lowest tier, with room for a fifth of them to die."""
    return max(0, LOWEST_TIER_DOCUMENTS - documents * 4 // 5)


def is_large(term_bytes: int) -> bool:
    return term_bytes >= _LARGE_COMMIT_BYTES


def is_due_for_first_merge(tier: list[Segment]) -> bool:
    """Whether it holds enough bytes, and too few segments for tantivy to have begun."""
    return len(tier) < SEGMENTS_PER_MERGE and sum(segment.size_bytes for segment in tier) >= _FIRST_MERGE_BYTES


def has_had_first_merge(commit_file: str) -> bool:
    """Or is having it."""
    segments = read_segments(commit_file)
    return len(segments) >= SEGMENTS_PER_MERGE or any(each["max_doc"] > LOWEST_TIER_DOCUMENTS for each in segments)


def can_purge_much(segments: list[Segment], fillers: int) -> bool:
    """Whether segments that only fillers hold up have enough dead documents to be worth a merge."""
    real = sum(segment.live for segment in segments) - fillers
    held_up = [
        segment
        for segment in segments
        if LOWEST_TIER_DOCUMENTS < segment.live + segment.dead <= 2 * LOWEST_TIER_DOCUMENTS
    ]
    return fillers > 0 and sum(segment.dead for segment in held_up) > _MOST_DEAD_SHARE * real
