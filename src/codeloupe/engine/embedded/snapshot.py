"""Searches one commit of the embedded index: a plan becomes a tantivy query, and its hits are read in batches."""

import struct
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from tantivy import DocAddress, Index, Occur, Query, Schema
from tantivy import Order as Direction

from codeloupe.engine.embedded.folder import storage_error, storage_errors
from codeloupe.engine.embedded.schema import HEADER
from codeloupe.engine.plan import (
    Between,
    Bonus,
    Every,
    Field,
    Keys,
    Near,
    Plan,
    Prefix,
    Run,
    Scored,
    Some,
    Term,
    is_everything,
    is_scored,
)
from codeloupe.engine.protocol import Hit, Hits, Order, SortedHit, SortKey
from codeloupe.errors import DamagedIndexError

# Tantivy cannot resume a search, so each further batch repeats it: grow fast enough that few are needed.
_GROWTH = 8
# A batch is this much longer than needed, since ties at its end are dropped.
# Another thousand hits cost 0.3 ms, unless they are ordered by text.
_EXTRA_HITS = 64

_Found = tuple[SortKey, DocAddress]


class EmbeddedSnapshot:
    def __init__(self, index: Index, folder: str) -> None:
        self._schema = index.schema
        self._searcher = index.searcher()
        self._folder = folder

    def find(self, plan: Plan, order: Order = "any", *, start: int = 0, expect: int | None = None) -> Hits:
        with storage_errors(self._folder, "search"):
            query = _to_query(plan, self._schema, scoring=order == "score")
        everything = expect is None or order == "any"
        limit = self._searcher.num_docs + 1 if everything else start + (expect or 0) + _EXTRA_HITS
        total, found = self._top(query, order, limit)
        return Hits(total, self._hits(query, order, start, limit, total, found))

    def count(self, plan: Plan) -> int:
        with storage_errors(self._folder, "search"):
            found: Any = self._searcher.search(_to_query(plan, self._schema), 1, order_by_field="rank")
        return int(found.count)

    def get(self, key: str) -> Hit | None:
        address = self._find_one(key)
        return None if address is None else _EmbeddedHit(self, 0, address)

    def terms(self, field: Field, prefix: str, within: Plan, limit: int) -> list[tuple[str, int]]:
        with storage_errors(self._folder, "search"):
            query = None if is_everything(within) else _to_query(within, self._schema)
            return self._searcher.terms_with_prefix(field, prefix, query, limit)

    def part(self, key: str, number: int) -> bytes:
        address = self._find_one(f"{key}/{number}")
        if address is None:
            raise DamagedIndexError(f"record {key} has lost a part", self._folder)
        return self.data(address)

    def data(self, address: DocAddress) -> bytes:
        try:
            data: Any = self._searcher.doc(address).get_first("data")
        except ValueError as error:
            raise storage_error(self._folder, "read", error) from error
        return bytes(data)

    def _find_one(self, term: str) -> DocAddress | None:
        with storage_errors(self._folder, "read"):
            query = Query.term_query(self._schema, "lookup", term, "basic")
            hits = self._searcher.search(query, 1, count=False).hits
        return hits[0][1] if hits else None

    def _hits(
        self, query: Query, order: Order, at: int, limit: int, total: int, found: list[_Found]
    ) -> Iterator[SortedHit]:
        while at < total:
            while at >= len(found):
                limit *= _GROWTH
                found = self._top(query, order, limit)[1]
            yield _EmbeddedHit(self, *found[at])
            at += 1

    def _top(self, query: Query, order: Order, limit: int) -> tuple[int, list[_Found]]:
        """The number of hits, and the first `limit` of them, less any at the end that may tie with later ones."""
        limit = min(limit, self._searcher.num_docs + 1)
        found: Any
        with storage_errors(self._folder, "search"):
            if order == "any":
                # Equal scores come in the order of storage, which reads each block of the store once.
                found = self._searcher.search(Query.const_score_query(query, 1.0), limit)
            elif order == "score":
                found = self._searcher.search(query, limit, weight_by_field="weight")
                return found.count, self._break_ties(found.hits, complete=found.count <= limit)
            else:
                found = self._searcher.search(query, limit, order_by_field=order, order=Direction.Asc)
        return found.count, found.hits

    def _break_ties(self, hits: list[tuple[float, DocAddress]], *, complete: bool) -> list[_Found]:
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

    def __init__(self, snapshot: EmbeddedSnapshot, sort_key: SortKey, address: DocAddress) -> None:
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


def _to_query(plan: Plan, schema: Schema, *, scoring: bool = False) -> Query:
    """With `scoring`, every part of the plan other than `Scored` and `Bonus` gets a score of 0."""
    if scoring and not is_scored(plan):
        return Query.const_score_query(_to_query(plan, schema), 0.0)
    match plan:
        case Term(field, text):
            return Query.term_query(schema, field, text, "basic")
        case Every(parts, without, optional):
            clauses = [(Occur.Must, _to_query(part, schema, scoring=scoring)) for part in parts]
            clauses = clauses or [(Occur.Must, Query.const_score_query(Query.all_query(), 0.0))]
            clauses += [(Occur.MustNot, _to_query(part, schema)) for part in without]
            if scoring:
                clauses += [(Occur.Should, _to_query(part, schema, scoring=True)) for part in optional]
            return Query.boolean_query(clauses)
        case Some(parts):
            return Query.boolean_query([(Occur.Should, _to_query(part, schema, scoring=scoring)) for part in parts])
        case Run(field, texts):
            return Query.phrase_query(schema, field, list(texts))
        case Prefix(field, text):
            return Query.regex_query(schema, field, "".join(f"\\x{{{ord(letter):x}}}" for letter in text) + ".*")
        case Between():
            return _between(plan, schema)
        case Near(field, text, distance):
            return Query.fuzzy_term_query(schema, field, text, distance, transposition_cost_one=True)
        case Keys(keys):
            return Query.term_set_query(schema, "lookup", keys)
        case Scored(Term(field, text), weight) if scoring:
            return Query.boost_query(Query.term_query(schema, field, text, "freq"), weight)
        case Scored(inner, weight):
            return Query.boost_query(_to_query(inner, schema), weight) if scoring else _to_query(inner, schema)
        case Bonus(inner, points):
            return Query.const_score_query(_to_query(inner, schema), points) if scoring else _to_query(inner, schema)


def _between(plan: Between, schema: Schema) -> Query:
    """The binding offers ranges of text only through the query parser, which needs an index, though any will do."""
    low = "[" + plan.low if plan.low and plan.includes_low else "{" + (plan.low or "!")
    high = plan.high + "]" if plan.high and plan.includes_high else (plan.high or "*") + "}"
    return Index(schema).parse_query(f"{plan.field}:{low} TO {high}")
