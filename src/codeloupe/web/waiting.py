"""Runs slow work off the event loop, tells it when its client has gone, and refuses what would wait too long."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from starlette.requests import Request

from codeloupe.web.lanes import overloaded
from codeloupe.web.site import IS_CANCELLED, site_of

T = TypeVar("T")

MOST_OTHER_REQUESTS = 200
"""In each process. FastAPI runs 40 at a time, and would let any number wait."""


async def while_connected(request: Request, work: Callable[[Callable[[], bool]], T]) -> T:
    """Calls `work(is_abandoned)` in a thread. For requests whose body has been read, or is not needed.

    It counts against the limit on searches. Asking `is_abandoned` often also lets quicker requests pass.
    """
    gone = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    watcher = asyncio.create_task(watch())
    watcher.add_done_callback(lambda _: gone.set())

    def run(is_cancelled: Callable[[], bool]) -> T:
        request.scope[IS_CANCELLED] = is_cancelled
        return work(is_cancelled)

    try:
        return await site_of(request).lanes.run(run, gone.is_set)
    finally:
        watcher.cancel()


async def unless_crowded(request: Request) -> AsyncIterator[None]:
    """A dependency that bounds the routes which are plain functions, such as blame. The others bound themselves."""
    site, threads = site_of(request), int(not inspect.iscoroutinefunction(request.scope["endpoint"]))
    if site.other_requests + threads > MOST_OTHER_REQUESTS:
        raise overloaded("the server is busy with other requests; try again in a moment")
    site.other_requests += threads
    try:
        yield
    finally:
        site.other_requests -= threads
