"""Runs slow work off the event loop, and refuses what would wait too long."""

import inspect
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from starlette.requests import Request

from codeloupe.cancellation import is_cancelled
from codeloupe.errors import BusyError
from codeloupe.web.site import site_of

T = TypeVar("T")

MOST_OTHER_REQUESTS = 200
"""In each process. FastAPI runs 40 at a time, and would let any number wait."""


async def while_connected(request: Request, work: Callable[[Callable[[], bool]], T]) -> T:
    """Calls `work(is_cancelled)` in a thread. It counts against the limit on searches."""
    return await site_of(request).lanes.run(lambda: work(is_cancelled))


async def unless_crowded(request: Request) -> AsyncIterator[None]:
    """A dependency that bounds the routes which are plain functions, such as blame. The others bound themselves."""
    site, threads = site_of(request), int(not inspect.iscoroutinefunction(request.scope["endpoint"]))
    if site.other_requests + threads > MOST_OTHER_REQUESTS:
        raise BusyError("the server is busy with other requests; try again in a moment")
    site.other_requests += threads
    try:
        yield
    finally:
        site.other_requests -= threads
