"""Steering tantivy's merges, whose policy its Python binding does not let us set.

Tantivy sorts segments into tiers by their documents, and merges a tier once it has eight. The lowest can hold segments
of up to 16,817. Each small update adds one to it, so every seventh would rewrite whatever else lies there: for most
trees, the whole index. So when that tier grows heavy we have it merged, together with enough empty *filler* documents
to lift the result out of it. When much of the index is dead, deleting the fillers drops such segments back, to be
merged and so purged.

A merge takes one core, and maps all that it reads into memory. So a large build has only its small first commits
merged, and the later ones get their fillers at once. Merging nothing at all would make searches a tenth slower.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from codeloupe.engine.embedded.integrity import read_segments, segment_files

FILLER = "filler"
BALLAST = "ballast"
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
    dead: int = 0
    size_bytes: int = 0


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
    return _tiers([*segments, Segment(0)])[-1][:-1]


def _tiers(segments: list[Segment]) -> list[list[Segment]]:
    """Each reaches down from its first segment by a fixed ratio. The dead count for the order, not for the ratio."""
    tiers: list[list[Segment]] = []
    for segment in sorted(segments, key=lambda segment: -segment.live - segment.dead):
        if not tiers or max(segment.live, _LEAST_DOCUMENTS) * _TIER_RATIO < tiers[-1][0].live:
            tiers.append([])
        tiers[-1].append(segment)
    return tiers


def is_heavy(tier: list[Segment]) -> bool:
    return sum(segment.size_bytes for segment in tier) > _HEAVY_BYTES


def is_large(term_bytes: int) -> bool:
    return term_bytes >= _LARGE_COMMIT_BYTES


def is_past_first_commits(segments: list[Segment]) -> bool:
    """Whether a segment has left the lowest tier, or is about to: eight segments in it are being merged."""
    return len(segments) >= SEGMENTS_PER_MERGE or len(lowest_tier(segments)) < len(segments)


def is_due_during_a_build(segments: list[Segment]) -> bool:
    """Whether to have the lowest tier merged now, while workers keep the other cores busy."""
    tier = lowest_tier(segments)
    least_bytes = _HEAVY_BYTES if is_past_first_commits(segments) else _FIRST_MERGE_BYTES
    return len(tier) < SEGMENTS_PER_MERGE and sum(segment.size_bytes for segment in tier) > least_bytes


def fillers_for(documents: int, segments: list[Segment]) -> int:
    """The fillers that lift a new segment of `documents` out of the lowest tier, with room for a fifth to die.

    Where it would then be the eighth of a tier, and so have most of the index rewritten, it is lifted over that too.
    """
    least = max(0, _LOWEST_TIER_DOCUMENTS - documents * 4 // 5)
    tier = lowest_tier(segments)
    lifted = [segment for segment in segments if segment not in tier]
    if len(tier) >= SEGMENTS_PER_MERGE:  # It is being merged into one more.
        lifted.append(Segment(sum(segment.live for segment in tier)))
    if len(lifted) < _MOST_LIFTED:
        for fillers in range(least, 3 * _LOWEST_TIER_DOCUMENTS, _LOWEST_TIER_DOCUMENTS // 4):
            # A segment comes out a little smaller if records are replaced within its commit.
            outcomes = [_tiers([*lifted, Segment(documents * tenths // 10 + fillers)]) for tenths in (9, 10)]
            if all(len(each) < SEGMENTS_PER_MERGE for tiers in outcomes for each in tiers):
                return fillers
    return least


def filler_segments(segments: list[Segment]) -> list[int]:
    """The sizes of the segments of fillers that complete the lowest tier, and so start its merge.

    Each must be small enough to join that tier. If it lacks only one, the result may stay in it and need another merge.
    """
    tier = lowest_tier(segments)
    missing = max(1, SEGMENTS_PER_MERGE - len(tier))
    each = fillers_for(sum(segment.live for segment in tier), segments) // missing + 1
    return [min(each, _LEAST_DOCUMENTS)] * missing


def ballast_size(segments: list[Segment]) -> int:
    """For a purge: the dead documents that put a segment of one live one above all that hold dead ones, or 0.

    It then heads a tier that all of them join, as `_tiers` shows.
    """
    return max((segment.live + segment.dead for segment in segments if segment.dead), default=0)


def is_much_dead(dead: int, segments: list[Segment], fillers: int) -> bool:
    return dead > _MOST_DEAD_SHARE * (sum(segment.live for segment in segments) - fillers)


def dead_held_up(segments: list[Segment], fillers: Mapping[int, int]) -> int:
    """The dead documents in segments that only fillers keep out of the lowest tier. `fillers` counts by segment."""
    return sum(
        segment.dead
        for number, segment in enumerate(segments)
        if segment.live - fillers.get(number, 0) <= _LOWEST_TIER_DOCUMENTS < segment.live
    )
