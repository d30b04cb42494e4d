"""Reading one commit of an index on a cluster, which filters, counts and ranks."""

import re
from collections import deque
from collections.abc import Iterator

from codeloupe.engine.opensearch.client import Json
from codeloupe.engine.opensearch.hits import ReadAhead
from codeloupe.engine.opensearch.queries import Translator
from codeloupe.engine.opensearch.schema import IS_RECORD
from codeloupe.engine.opensearch.searching import WINDOW, counting, serials_of, total_of
from codeloupe.engine.opensearch.view import View
from codeloupe.engine.plan import Field, Keys, Plan, is_nothing
from codeloupe.engine.protocol import Hit, Hits, Order, SortedHit
from codeloupe.errors import IncompleteError

_SORTS: dict[Order, list[str]] = {
    "score": ["_score", "rank", "serial"],
    "rank": ["rank", "serial"],
    "place": ["place", "serial"],
    "age": ["age", "serial"],
    "any": ["serial"],
}
# A search reads a hit or two past its page, to learn whether there is another.
_SPARE_HITS = 4
_FIRST_PAGE_OF_ALL = 1000
_FIRST_HITS_AHEAD = 32
# Each further page repeats the search, so few should be needed.
_GROWTH = 8
# Each shard reports its own commonest terms. A term that misses one shard's list is counted too low.
_SPARE_TERMS = 1000


class ClusterSnapshot:
    def __init__(self, view: View) -> None:
        self.revision = view.revision
        self._view = view
        self._translator = Translator(lambda query: list(serials_of(self._among_records(query), view.search)))

    def find(self, plan: Plan, order: Order = "any", *, start: int = 0, expect: int | None = None) -> Hits:
        if is_nothing(plan):
            return Hits(0, iter(()))
        query = self._scored(plan) if order == "score" else self._filtered(plan)
        pages = _Pages(self._view, {"query": query, "sort": _SORTS[order]})
        size = _FIRST_PAGE_OF_ALL if expect is None else min(expect + _SPARE_HITS, WINDOW)
        pages.skip(start, size)
        # Whoever wants a single record nearly always reads it.
        first = pages.take(1, ["head", "block"]) if expect == 1 else pages.take(size, ["head"])
        read_ahead = ReadAhead(self._view, _FIRST_HITS_AHEAD if expect is None else max(expect, 1) + 1)
        return Hits(pages.total, _hits(pages, first, size, read_ahead))

    def count(self, plan: Plan) -> int:
        return 0 if is_nothing(plan) else total_of(self._view.search(counting(self._filtered(plan))))

    def get(self, key: str) -> Hit | None:
        return next(self.find(Keys((key,)), expect=1).hits, None)

    def terms(self, field: Field, prefix: str, within: Plan, limit: int) -> list[tuple[str, int]]:
        if is_nothing(within) or limit < 1:
            return []
        listing = {"field": f"{field}.listed", "size": limit, "shard_size": limit + _SPARE_TERMS}
        clauses = [self._filtered(within)]
        if prefix:
            listing["include"] = re.sub(r"\W", r"\\\g<0>", prefix) + ".*"
            clauses.append({"prefix": {field: prefix}})
        request = {"query": {"bool": {"filter": clauses}}, "size": 0, "track_total_hits": False}
        answer = self._view.search(request | {"aggs": {"terms": {"terms": listing}}})
        return [(bucket["key"], bucket["doc_count"]) for bucket in answer["aggregations"]["terms"]["buckets"]]

    def _filtered(self, plan: Plan) -> Json:
        return self._among_records(self._translator.filter(plan))

    def _among_records(self, query: Json) -> Json:
        return {"bool": {"filter": [query, IS_RECORD, self._view.visible]}}

    def _scored(self, plan: Plan) -> Json:
        query = {"bool": {"must": self._translator.scorer(plan), "filter": [IS_RECORD, self._view.visible]}}
        return {"function_score": {"query": query, "field_value_factor": {"field": "weight", "modifier": "ln2p"}}}


class _Pages:
    """Walks through one search's hits, past the cluster's limit on a result window."""

    def __init__(self, view: View, request: Json) -> None:
        self.total = -1
        self._view = view
        self._request = request
        self._passed = 0
        self._offset = 0
        self._point: str | None = None

    @property
    def has_more(self) -> bool:
        return self.total < 0 or self._passed < self.total

    def skip(self, count: int, next_size: int) -> None:
        if count + next_size <= WINDOW:
            self._offset = self._passed = count
        while self._passed < count and self.has_more:
            self.take(min(count - self._passed, WINDOW), [])

    def take(self, size: int, fields: list[str]) -> list[Json]:
        if not self.has_more:
            return []
        more = {"size": size, "from": self._offset, "docvalue_fields": fields, "track_total_hits": self.total < 0}
        answer = self._view.search(self._request | more)
        if self.total < 0:
            self.total, self._point = total_of(answer), answer["pit_id"]
        found: list[Json] = answer["hits"]["hits"]
        # Other copies of the shards give other scores, so that hits could be missed or repeated.
        has_moved = answer["pit_id"] != self._point and "_score" in self._request["sort"]
        if has_moved or len(found) != max(0, min(size, self.total - self._passed)):
            location = self._view.client.location
            raise IncompleteError(f"the answer from {location} is incomplete: a shard was lost", hint="Try again.")
        self._passed += len(found)
        if found:
            self._offset, self._request = 0, self._request | {"search_after": found[-1]["sort"]}
        return found


def _hits(pages: _Pages, found: list[Json], size: int, read_ahead: ReadAhead) -> Iterator[SortedHit]:
    while found:
        waiting = deque(read_ahead.hits(found))
        while waiting:
            yield waiting.popleft()
        size = min(size * _GROWTH, WINDOW)
        found = pages.take(size, ["head"])
