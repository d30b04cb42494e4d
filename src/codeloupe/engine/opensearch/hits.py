"""Hits, and their parts. Reading the parts of one hit fetches those of the next few in the same request."""

import math
import weakref
from binascii import a2b_base64
from collections.abc import Iterable, Sequence

from codeloupe.engine.opensearch.client import Json
from codeloupe.engine.opensearch.schema import BLOCK_BYTES, read_head
from codeloupe.engine.opensearch.view import View
from codeloupe.engine.protocol import SortKey
from codeloupe.errors import DamagedIndexError

_BYTES_AHEAD = 4 << 20
_MOST_HITS_AHEAD = 1024
# Of a longer record, a search seldom reads more than a few parts.
_BLOCKS_AHEAD_PER_HIT = 4
_BLOCKS_PER_REQUEST = 2048


class ReadAhead:
    """Serves the hits of one search. It fetches further ahead each time, since the caller has not stopped yet."""

    def __init__(self, view: View, hits_ahead: int) -> None:
        self._view = view
        self._hits_ahead = min(hits_ahead, _MOST_HITS_AHEAD)

    def hits(self, found: list[Json]) -> list["ClusterHit"]:
        # The references are weak so that text is freed as the caller moves on, even if it keeps a hit.
        page: list[weakref.ref[ClusterHit]] = []
        hits = [ClusterHit(self, each, page, at) for at, each in enumerate(found)]
        page += map(weakref.ref, hits)
        return hits

    def fetch(self, hit: "ClusterHit", numbers: Iterable[int]) -> None:
        wanted = {hit.serial + number: hit for number in numbers}
        if not hit.blocks:
            room = _BYTES_AHEAD
            for reference in hit.page[hit.at : hit.at + self._hits_ahead]:
                if (other := reference()) and not other.blocks and room > 0:
                    count = -(-other.size // BLOCK_BYTES)
                    count = count if count <= _BLOCKS_AHEAD_PER_HIT else 1
                    wanted.update(dict.fromkeys(range(other.serial, other.serial + count), other))
                    room -= min(other.size, count * BLOCK_BYTES)
            self._hits_ahead = min(2 * self._hits_ahead, _MOST_HITS_AHEAD)
        serials = list(wanted)
        for start in range(0, len(serials), _BLOCKS_PER_REQUEST):
            for serial, block in self._blocks(serials[start : start + _BLOCKS_PER_REQUEST]):
                wanted[serial].blocks[serial - wanted[serial].serial] = block

    def _blocks(self, serials: list[int]) -> list[tuple[int, bytes]]:
        request = {"query": {"terms": {"serial": serials}}, "size": len(serials), "sort": ["serial"]}
        found = self._view.search(request | {"docvalue_fields": ["block"], "track_total_hits": False})["hits"]["hits"]
        if len(found) < len(serials):
            raise DamagedIndexError("a record has lost a part", self._view.client.location)
        return [(each["sort"][0], _binary(each, "block")) for each in found]


class ClusterHit:
    __slots__ = ("__weakref__", "_edges", "_read_ahead", "at", "blocks", "head", "page", "serial", "size", "sort_key")

    def __init__(self, read_ahead: ReadAhead, found: Json, page: "list[weakref.ref[ClusterHit]]", at: int) -> None:
        self._read_ahead = read_ahead
        self._edges, self.head = read_head(_binary(found, "head"))
        self.size = self._edges[-1]
        sort = found["sort"]
        self.serial: int = sort[-1]
        # The cluster weighs a score by a natural logarithm, where `Record.weight` states a binary one.
        self.sort_key: SortKey = (-sort[0] / math.log(2), sort[1]) if len(sort) == 3 else sort[0]
        self.blocks = {0: _binary(found, "block")} if "block" in found["fields"] else {}
        self.page, self.at = page, at

    def parts(self, numbers: Sequence[int]) -> list[bytes]:
        spans = [(self._edges[number], self._edges[number + 1]) for number in numbers]
        if missing := {block for span in spans for block in _blocks_of(*span)} - self.blocks.keys():
            self._read_ahead.fetch(self, missing)
        return [self._cut(*span) for span in spans]

    def _cut(self, start: int, end: int) -> bytes:
        offset = start % BLOCK_BYTES
        return b"".join([self.blocks[number] for number in _blocks_of(start, end)])[offset : offset + end - start]


def _blocks_of(start: int, end: int) -> range:
    return range(start // BLOCK_BYTES, -(-end // BLOCK_BYTES)) if start < end else range(0)


def _binary(found: Json, field: str) -> bytes:
    return a2b_base64(found["fields"][field][0] + "==")  # Some versions leave the padding out.
