"""Shares one process among requests, so that quick ones are not held up and too many are refused.

Threads that run Python side by side only take turns, and each turn costs. So searches start one after another, but one
that has had `_QUICK_S` stops holding up the next. From then on it counts as slow, and gives way to quick ones.
"""

import asyncio
import inspect
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial, wraps
from typing import Any, TypeVar

import anyio
from starlette.requests import Request

from codeloupe.cancellation import CURRENT
from codeloupe.errors import BusyError

T = TypeVar("T")

_QUICK_S = 0.02
# While quick searches keep coming, a slow one runs for this long after each pause of `_QUICK_S`.
_SLOW_TURN_S = 0.005
MOST_OTHER_REQUESTS = 200
"""FastAPI runs 40 at a time, and would let any number wait."""


def in_lane(route: Callable[..., T]) -> Callable[..., Awaitable[T]]:
    """Makes a route, which takes a `request`, count against the limit on searches."""

    @wraps(route)
    async def queued(request: Request, **parameters: Any) -> T:
        return await run_in_lane(request, partial(route, request=request, **parameters))

    return queued


async def run_in_lane(request: Request, work: Callable[[], T]) -> T:
    lanes: Lanes = request.app.state.lanes
    return await lanes.run(work)


async def unless_crowded(request: Request) -> AsyncIterator[None]:
    """A dependency that bounds the routes which are plain functions, such as a file's page."""
    lanes, threads = request.app.state.lanes, int(not inspect.iscoroutinefunction(request.scope["endpoint"]))
    if lanes.other_requests + threads > MOST_OTHER_REQUESTS:
        raise BusyError("the server is busy with other requests; try again in a moment")
    lanes.other_requests += threads
    try:
        yield
    finally:
        lanes.other_requests -= threads


class _Search:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.turn: asyncio.Future[None] = self.loop.create_future()


class Lanes:
    def __init__(self, most: int) -> None:
        """`most` searches may be running or waiting."""
        self.under_way = 0
        self.other_requests = 0
        """Those that are no searches, and have or wait for a thread."""
        self._most = most
        self._threads = ThreadPoolExecutor(most, "codeloupe-search")
        self._lock = threading.Lock()
        self._quick: deque[_Search] = deque()
        """The first is running, and the others wait for it."""
        self._is_clear = threading.Event()
        self._is_clear.set()

    async def run(self, work: Callable[[], T]) -> T:
        """Calls `work` in a thread. Slow work gives way wherever it checks whether it is cancelled."""
        search = self._join()
        try:
            await search.turn
            timer = search.loop.call_later(_QUICK_S, self._leave_lane, search)
            if cancellation := CURRENT.get():
                cancellation.on_check = self._giving_way()
            try:
                outcome = search.loop.run_in_executor(self._threads, copy_context().run, work)
                with anyio.CancelScope(shield=True):  # Cancelled work counts until its thread has stopped.
                    await outcome
                return outcome.result()
            finally:
                timer.cancel()
        finally:
            self._leave_lane(search)
            with self._lock:
                self.under_way -= 1

    def _join(self) -> _Search:
        search = _Search()
        with self._lock:
            if self.under_way >= self._most:
                raise BusyError("the server is busy with other searches; try again in a moment")
            self.under_way += 1
            self._quick.append(search)
            if len(self._quick) == 1:
                self._is_clear.clear()
                search.turn.set_result(None)
        return search

    def _leave_lane(self, search: _Search) -> None:
        with self._lock:
            was_first = bool(self._quick) and self._quick[0] is search
            with suppress(ValueError):
                self._quick.remove(search)
            if not self._quick:
                self._is_clear.set()
            elif was_first:
                self._quick[0].loop.call_soon_threadsafe(_start, self._quick[0].turn)

    def _giving_way(self) -> Callable[[], None]:
        pause_at, loop_thread = time.monotonic() + _QUICK_S + _SLOW_TURN_S, threading.get_ident()

        def give_way() -> None:
            nonlocal pause_at
            must_pause = not self._is_clear.is_set() and time.monotonic() >= pause_at
            if must_pause and threading.get_ident() != loop_thread and not self._is_clear.wait(_QUICK_S):
                pause_at = time.monotonic() + _SLOW_TURN_S

        return give_way


def _start(turn: "asyncio.Future[None]") -> None:
    if not turn.done():
        turn.set_result(None)
