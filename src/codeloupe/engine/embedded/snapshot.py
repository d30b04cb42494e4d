"""Reading one commit of the embedded index."""

import struct
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import tantivy

from codeloupe.engine.embedded.failures import storage_error, storage_errors
from codeloupe.engine.embedded.queries import to_query
from codeloupe.engine.embedded.schema import HEADER
from codeloupe.engine.plan import Field, Plan, is_everything
from codeloupe.engine.protocol import Hit, Hits, Order, SortedHit, SortKey
from codeloupe.errors import DamagedIndexError

# Tantivy cannot resume a search, so each further batch repeats it: grow fast enough that few are needed.
_GROWTH = 8
# Room for ties at the end of a batch. Another thousand hits cost 0.3 ms, unless they are ordered by text.
_SPARE_HITS = 64

_Found = tuple[SortKey, tantivy.DocAddress]


class EmbeddedSnapshot:
    def __init__(self, index: tantivy.Index, folder: str) -> None:
        self._schema = index.schema
        self._searcher = index.searcher()
        self._folder = folder

    def find(self, plan: Plan, order: Order = "any", *, start: int = 0, expect: int | None = None) -> Hits:
        with storage_errors(self._folder, "search"):
            query = to_query(plan, self._schema, scoring=order == "score")
        everything = expect is None or order == "any"
        limit = self._searcher.num_docs + 1 if everything else start + (expect or 0) + _SPARE_HITS
        total, found = self._top(query, order, limit)
        return Hits(total, self._hits(query, order, start, limit, total, found))

    def count(self, plan: Plan) -> int:
        with storage_errors(self._folder, "search"):
            found: Any = self._searcher.search(to_query(plan, self._schema), 1, order_by_field="rank")
        return int(found.count)

    def get(self, key: str) -> Hit | None:
        address = self._find_one(key)
        return None if address is None else _EmbeddedHit(self, 0, address)

    def terms(self, field: Field, prefix: str, within: Plan, limit: int) -> list[tuple[str, int]]:
        with storage_errors(self._folder, "search"):
            query = None if is_everything(within) else to_query(within, self._schema)
            return self._searcher.terms_with_prefix(field, prefix, query, limit)

    def part(self, key: str, number: int) -> bytes:
        address = self._find_one(f"{key}/{number}")
        if address is None:
            raise DamagedIndexError(f"record {key} has lost a part", self._folder)
        return self.data(address)

    def data(self, address: tantivy.DocAddress) -> bytes:
        try:
            data: Any = self._searcher.doc(address).get_first("data")
        except ValueError as error:
            raise storage_error(self._folder, "read", error) from error
        return bytes(data)

    def _find_one(self, term: str) -> tantivy.DocAddress | None:
        with storage_errors(self._folder, "read"):
            query = tantivy.Query.term_query(self._schema, "lookup", term, "basic")
            hits = self._searcher.search(query, 1, count=False).hits
        return hits[0][1] if hits else None

    def _hits(
        self, query: tantivy.Query, order: Order, at: int, limit: int, total: int, found: list[_Found]
    ) -> Iterator[SortedHit]:
        while at < total:
            while at >= len(found):
                limit *= _GROWTH
                found = self._top(query, order, limit)[1]
            yield _EmbeddedHit(self, *found[at])
            at += 1

    def _top(self, query: tantivy.Query, order: Order, limit: int) -> tuple[int, list[_Found]]:
        """The number of hits, and as many of the first `limit` as have a settled place."""
        limit = min(limit, self._searcher.num_docs + 1)
        found: Any
        with storage_errors(self._folder, "search"):
            if order == "any":
                # Equal scores come in the order of storage, which reads each block of the store once.
                found = self._searcher.search(tantivy.Query.const_score_query(query, 1.0), limit)
            elif order == "score":
                found = self._searcher.search(query, limit, weight_by_field="weight")
                return found.count, self._break_ties(found.hits, complete=found.count <= limit)
            else:
                found = self._searcher.search(query, limit, order_by_field=order, order=tantivy.Order.Asc)
        return found.count, found.hits

    def _break_ties(self, hits: list[tuple[float, tantivy.DocAddress]], *, complete: bool) -> list[_Found]:
        if not complete:  # Hits beyond the batch may tie with its last ones, and belong before them.
            lowest = hits[-1][0]
            hits = [hit for hit in hits if hit[0] > lowest]
        addresses = [address for _, address in hits]
        ranks: list[Any] = self._searcher.fast_field_values("rank", addresses)
        keys = [(-score, rank) for (score, _), rank in zip(hits, ranks, strict=True)]
        return sorted(zip(keys, addresses, strict=True), key=itemgetter(0))


class _EmbeddedHit:
    """Reads its record on first use, so that passing over a hit costs next to nothing."""

    __slots__ = ("_address", "_data", "_snapshot", "sort_key")

    def __init__(self, snapshot: EmbeddedSnapshot, sort_key: SortKey, address: tantivy.DocAddress) -> None:
        self.sort_key = sort_key
        self._snapshot = snapshot
        self._address = address
        self._data = b""

    @property
    def head(self) -> bytes:
        data = self._data = self._data or self._snapshot.data(self._address)
        head_length, key_length, inline = HEADER.unpack_from(data)
        start = HEADER.size + 4 * inline + key_length
        return data[start : start + head_length]

    def parts(self, numbers: Sequence[int]) -> list[bytes]:
        data = self._data = self._data or self._snapshot.data(self._address)
        head_length, key_length, inline = HEADER.unpack_from(data)
        if not inline:
            key = data[HEADER.size : HEADER.size + key_length].decode()
            return [self._snapshot.part(key, number) for number in numbers]
        ends = (0, *struct.unpack_from(f"<{inline}I", data, HEADER.size))
        base = HEADER.size + 4 * inline + key_length + head_length
        return [data[base + ends[number] : base + ends[number + 1]] for number in numbers]
