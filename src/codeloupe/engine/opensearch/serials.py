"""Serials: each document's number, which is also its id.

The high bits number the transaction that wrote it, and the low bits count that transaction's documents. No serial is
used twice, so a document never changes, and any write can be repeated.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from codeloupe.engine.opensearch.client import Json
from codeloupe.text import Span

_TRANSACTION_BITS = 32
# The default of `index.max_terms_count`.
_TERMS_PER_CLAUSE = 65_536
# A range is a clause of its own, and a query may have only so many.
_MOST_RANGES = 32


def first_serial(transaction: int) -> int:
    return transaction << _TRANSACTION_BITS


def transaction_of(serial: int) -> int:
    return serial >> _TRANSACTION_BITS


def to_spans(serials: Iterable[int]) -> list[Span]:
    """The runs of consecutive serials."""
    spans: list[Span] = []
    for serial in sorted(serials):
        spans.append((spans.pop()[0] if spans and spans[-1][1] == serial else serial, serial + 1))
    return spans


def each_of(spans: Iterable[Span]) -> Iterator[int]:
    return chain.from_iterable(range(*span) for span in spans)


def _in_span(span: Span) -> Json:
    return {"range": {"serial": {"gte": span[0], "lt": span[1]}}}


def in_spans(spans: Iterable[Span]) -> list[Json]:
    """Clauses of which a document fits one if its serial is in `spans`."""
    longest_first = sorted(spans, key=lambda span: span[0] - span[1])
    rest = list(each_of(longest_first[_MOST_RANGES:]))
    return [*map(_in_span, longest_first[:_MOST_RANGES]), *among("serial", rest)]


def among(field: str, values: Sequence[str] | Sequence[int]) -> list[Json]:
    """Clauses of which a document fits one if it has one of `values`."""
    starts = range(0, len(values), _TERMS_PER_CLAUSE)
    return [{"terms": {field: values[start : start + _TERMS_PER_CLAUSE]}} for start in starts]


def any_of(clauses: list[Json]) -> Json:
    if len(clauses) == 1:
        return clauses[0]
    return {"bool": {"should": clauses}} if clauses else {"match_none": {}}
