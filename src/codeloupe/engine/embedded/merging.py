"""Steering tantivy's merges, whose policy its Python binding does not let us set.

Tantivy sorts segments into tiers by their number of documents, and merges a tier once it has eight segments. The
lowest tier takes segments of up to 16,817 documents. Each small update adds a segment to it, so every seventh update
would rewrite all else in that tier: for most trees, the whole index.

So once the lowest tier holds many bytes, we trigger its merge and add enough empty *filler* documents to put the
result in a higher tier, where small updates leave it alone. Once many of the index's documents are deleted ("dead"),
we delete the fillers too. Those segments then fall back to the lowest tier, and its next merge drops the dead ones.

A merge takes one core, and maps all that it reads into memory. So in a large build only the small first commits are
merged, and later commits include their fillers from the start. With no merge at all, searches are a tenth slower.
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
# Once this many segments are above the lowest tier, we stop keeping the higher tiers from merging.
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
    """The segments in the tier that a new, tiny segment would join."""
    return _tiers([*segments, Segment(0)])[-1][:-1]


def _tiers(segments: list[Segment]) -> list[list[Segment]]:
    """The tiers as tantivy forms them, highest first.

    It sorts segments by all their documents, dead ones included, and starts a new tier at a segment whose live ones
    are fewer, by `_TIER_RATIO`, than those of the tier's first segment.
    """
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

    If it would then be the eighth segment of its tier, and so have most of the index rewritten, it gets more fillers.
    """
    least = max(0, _LOWEST_TIER_DOCUMENTS - documents * 4 // 5)
    tier = lowest_tier(segments)
    lifted = [segment for segment in segments if segment not in tier]
    if len(tier) >= SEGMENTS_PER_MERGE:  # The lowest tier is being merged, which will add one such segment.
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

    Each must be small enough to join that tier. So if the tier lacks only one segment, there may be too few fillers
    to lift the result out of it, and a second merge is needed.
    """
    tier = lowest_tier(segments)
    missing = max(1, SEGMENTS_PER_MERGE - len(tier))
    each = fillers_for(sum(segment.live for segment in tier), segments) // missing + 1
    return [min(each, _LEAST_DOCUMENTS)] * missing


def ballast_size(segments: list[Segment]) -> int:
    """For a purge, how many documents to add and delete at once. 0 if no segment has dead documents.

    They make a segment that sorts before all segments with dead documents, but has only one live document. So it
    starts a tier that all of those join (see `_tiers`), and merging that tier drops every dead document.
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
