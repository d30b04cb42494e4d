"""Steering tantivy's merges, whose policy its Python binding does not let us set.

Segments of up to 16,817 live documents all share the lowest tier, and a tier is merged once it has eight. Each small
update adds one, so every seventh would rewrite whatever else lies there: for most trees, the whole index. So when
that tier grows heavy we have it merged, together with enough empty *filler* documents to lift the result out of it.
When much of the index is dead, deleting the fillers drops such segments back, to be merged and so purged.
The later commits of a large build get their fillers at once, which spares it a last merge on one core.
"""

import os
from typing import NamedTuple

from codeloupe.engine.embedded.integrity import read_segments, segment_files

FILLER = "filler"
SEGMENTS_PER_MERGE = 8
LOWEST_TIER_DOCUMENTS = 16_817  # 10,000 * 2**0.75
# A merge rewrites about 15 MB a second, and fillers take 0.3 MB.
_HEAVY_BYTES = 8 << 20
_LARGE_COMMIT_BYTES = 32 << 20
_MOST_DEAD_SHARE = 0.15


class Segment(NamedTuple):
    live: int
    dead: int
    size_bytes: int


def list_segments(commit_file: str) -> list[Segment]:
    folder, segments = os.path.dirname(commit_file), []
    for segment in read_segments(commit_file):
        dead = segment["deletes"]["num_deleted_docs"] if segment["deletes"] else 0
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


def is_worth_lifting(commit_file: str, size_bytes: int) -> bool:
    """Whether a commit with so many bytes of terms is large, and the small first ones have had their merge."""
    if size_bytes < _LARGE_COMMIT_BYTES:
        return False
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
