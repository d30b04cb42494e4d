"""Runs slow work off the event loop, and tells it when its client has gone."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

T = TypeVar("T")


async def while_connected(request: Request, work: Callable[[Callable[[], bool]], T]) -> T:
    """Calls `work(is_abandoned)` in a thread. For requests whose body is not needed."""
    gone = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    watcher = asyncio.create_task(watch())
    watcher.add_done_callback(lambda _: gone.set())
    try:
        return await run_in_threadpool(work, gone.is_set)
    finally:
        watcher.cancel()
