"""Steering tantivy's merges, whose policy its Python binding does not let us set.

Tantivy sorts segments into tiers by their live documents, and merges a tier once it has eight. The lowest can hold
segments of up to 16,817. Each small update adds one to it, so every seventh would rewrite whatever else lies there: for
most trees, the whole index. So when that tier grows heavy we have it merged, together with enough empty *filler*
documents to lift the result out of it. When much of the index is dead, deleting the fillers drops such segments back,
to be merged and so purged.

A merge takes one core, and maps all that it reads into memory. So a large build has only its small first commits
merged, and the later ones get their fillers at once. Merging nothing at all would make searches a tenth slower.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from codeloupe.engine.embedded.integrity import read_segments, segment_files

FILLER = "filler"
SEGMENTS_PER_MERGE = 8
_TIER_RATIO = 2**0.75
_LEAST_DOCUMENTS = 10_000
"""A smaller segment counts as this large."""
_LOWEST_TIER_DOCUMENTS = int(_LEAST_DOCUMENTS * _TIER_RATIO)
# A merge rewrites about 15 MB a second, and fillers take 0.3 MB.
_HEAVY_BYTES = 8 << 20
_LARGE_COMMIT_BYTES = 32 << 20
_FIRST_MERGE_BYTES = 192 << 20
_MOST_DEAD_SHARE = 0.15
# From this many on, the segments that fill a tier are merged after all.
_MOST_LIFTED = 12


class Segment(NamedTuple):
    live: int
    dead: int
    size_bytes: int


def list_segments(commit_file: str) -> list[Segment]:
    folder, segments = os.path.dirname(commit_file), []
    for segment in read_segments(commit_file):
        dead, size = segment["deletes"]["num_deleted_docs"] if segment["deletes"] else 0, 0
        with suppress(FileNotFoundError):  # A merge has just replaced it.
            size = sum(os.path.getsize(os.path.join(folder, name)) for name in segment_files(segment))
        segments.append(Segment(segment["max_doc"] - dead, dead, size))
    return segments


def lowest_tier(segments: list[Segment]) -> list[Segment]:
    """Those that a tiny segment would join."""
    top = _tiers([0, *(segment.live for segment in segments)])[-1][0]
    return [segment for segment in segments if segment.live <= top]


def _tiers(sizes: list[int]) -> list[list[int]]:
    """Each starts at the largest segment that is in none yet, and reaches down by a fixed ratio."""
    tiers: list[list[int]] = []
    for size in sorted(sizes, reverse=True):
        if not tiers or max(size, _LEAST_DOCUMENTS) * _TIER_RATIO < tiers[-1][0]:
            tiers.append([])
        tiers[-1].append(size)
    return tiers


def is_heavy(tier: list[Segment]) -> bool:
    return sum(segment.size_bytes for segment in tier) > _HEAVY_BYTES


def is_large(term_bytes: int) -> bool:
    return term_bytes >= _LARGE_COMMIT_BYTES


def is_past_first_commits(segments: list[Segment]) -> bool:
    """Whether a segment has left the lowest tier, or a merge of that tier is under way."""
    return len(segments) >= SEGMENTS_PER_MERGE or len(lowest_tier(segments)) < len(segments)


def is_due_during_a_build(segments: list[Segment]) -> bool:
    """Whether to have the lowest tier merged now, while workers keep the other cores busy."""
    tier = lowest_tier(segments)
    least_bytes = _HEAVY_BYTES if is_past_first_commits(segments) else _FIRST_MERGE_BYTES
    return len(tier) < SEGMENTS_PER_MERGE and sum(segment.size_bytes for segment in tier) > least_bytes


def fillers_for(documents: int, segments: list[Segment]) -> int:
    """Enough to lift this many out of the lowest tier, with room for a fifth of them to die.

    Where that would fill the tier above, and so have most of the index rewritten, they are lifted over that too.
    """
    least = max(0, _LOWEST_TIER_DOCUMENTS - documents * 4 // 5)
    tier = lowest_tier(segments)
    lifted = [segment.live for segment in segments if segment not in tier]
    if len(tier) >= SEGMENTS_PER_MERGE:  # It is being merged into one more.
        lifted.append(sum(segment.live for segment in tier))
    if len(lifted) < _MOST_LIFTED:
        for fillers in range(least, 3 * _LOWEST_TIER_DOCUMENTS, _LOWEST_TIER_DOCUMENTS // 4):
            # A segment comes out a little smaller if records are replaced within its commit.
            outcomes = [_tiers([*lifted, documents * tenths // 10 + fillers]) for tenths in (9, 10)]
            if all(len(each) < SEGMENTS_PER_MERGE for tiers in outcomes for each in tiers):
                return fillers
    return least


def is_much_dead(dead: int, segments: list[Segment], fillers: int) -> bool:
    return dead > _MOST_DEAD_SHARE * (sum(segment.live for segment in segments) - fillers)


def dead_held_up(segments: list[Segment], fillers: Mapping[int, int]) -> int:
    """The dead documents in segments that only fillers keep out of the lowest tier. `fillers` counts by segment."""
    return sum(
        segment.dead
        for number, segment in enumerate(segments)
        if segment.live - fillers.get(number, 0) <= _LOWEST_TIER_DOCUMENTS < segment.live
    )
