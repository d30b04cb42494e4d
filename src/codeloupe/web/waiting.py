"""Runs slow work off the event loop, and tells it when its client has gone."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from starlette.requests import Request

from codeloupe.web.site import site_of

T = TypeVar("T")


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
    try:
        return await site_of(request).lanes.run(work, gone.is_set)
    finally:
        watcher.cancel()
