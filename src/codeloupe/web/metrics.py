"""Counts requests. Each process writes its own row of shared counters, and any of them can sum the rows."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute

from codeloupe.web.sharing import shared_counters

if TYPE_CHECKING:
    from prometheus_client import Metric

_STATUSES = ("2xx", "3xx", "4xx", "5xx", "503")
"""503 stands apart, since it is the answer to overload and not a fault."""
_BOUNDS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
# A route's counters: requests by status, requests by time taken, and all their time in microseconds.
_FIRST_BUCKET = len(_STATUSES)
_MICROSECONDS = _FIRST_BUCKET + len(_BOUNDS_S) + 1
_ROUTE_WIDTH = _MICROSECONDS + 1


class RequestMetrics:
    """Labelled by a route's pattern and never by a request's path, which may name a project."""

    def __init__(self, routes: Sequence[BaseRoute], processes: int) -> None:
        patterns = {id(each.original_route): each.path_format or "" for each in iter_route_contexts(routes)}
        self._labels = ["none", *dict.fromkeys(patterns.values())]
        self._offsets = {key: _ROUTE_WIDTH * self._labels.index(pattern) for key, pattern in patterns.items()}
        self._row_width = _ROUTE_WIDTH * len(self._labels)
        self._counters = shared_counters(processes * self._row_width)
        self._in_progress = shared_counters(processes)
        self._process = 0

    def become(self, process: int) -> None:
        """Takes a row, perhaps from a process that has died."""
        self._process = process
        self._in_progress[process] = 0

    def begin(self) -> None:
        self._in_progress[self._process] += 1

    def end(self, route: BaseRoute | None, status: int, took_s: float) -> None:
        at = self._process * self._row_width + self._offsets.get(id(route), 0)
        self._counters[at + (4 if status == 503 else min(max(status // 100 - 2, 0), 3))] += 1
        self._counters[at + _FIRST_BUCKET + bisect_left(_BOUNDS_S, took_s)] += 1
        self._counters[at + _MICROSECONDS] += int(took_s * 1e6)
        self._in_progress[self._process] -= 1

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        requests = CounterMetricFamily("codeloupe_requests", "Requests answered.", labels=["route", "status"])
        times = HistogramMetricFamily("codeloupe_request_seconds", "Time to answer.", labels=["route"])
        counters = self._counters.tolist()
        for number, label in enumerate(self._labels):
            sums = [sum(counters[number * _ROUTE_WIDTH + n :: self._row_width]) for n in range(_ROUTE_WIDTH)]
            for status, count in zip(_STATUSES, sums, strict=False):
                if count:
                    requests.add_metric([label, status], count)
            if any(sums):
                buckets = zip([*map(str, _BOUNDS_S), "+Inf"], accumulate(sums[_FIRST_BUCKET:-1]), strict=True)
                times.add_metric([label], list(buckets), sums[_MICROSECONDS] / 1e6)
        yield requests
        yield times
        yield GaugeMetricFamily("codeloupe_requests_in_progress", "Requests under way.", sum(self._in_progress))
