"""Stops work that nobody waits for any more.

Whoever starts the work sets `CURRENT`, and the threads that it runs in inherit that. Code far below, such as the call
that waits for git, needs no parameter to learn of it. Where nobody has set it, nothing is ever cancelled.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Cancelled(Exception):
    """Unwinds cancelled work. It is no `CodeloupeError`, so that nothing reports or remembers it as a failure."""


class Cancellation:
    def __init__(self) -> None:
        self.is_cancelled = False
        self.callbacks: list[Callable[[], None]] = []

    def cancel(self) -> None:
        self.is_cancelled = True
        for callback in self.callbacks.copy():
            callback()


class Attempt:
    """In place of a `Cancellation`, for work that holds up other work. It is cancelled by time, and may not wait."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    @property
    def is_cancelled(self) -> bool:
        return time.monotonic() >= self._deadline


CURRENT: ContextVar[Cancellation | Attempt | None] = ContextVar("cancellation", default=None)


def is_cancelled() -> bool:
    return (cancellation := CURRENT.get()) is not None and cancellation.is_cancelled


def check_cancelled() -> None:
    if is_cancelled():
        raise Cancelled


def check_may_wait() -> None:
    """Call it before waiting for another process or machine, or for a lock that may be held long."""
    if isinstance(CURRENT.get(), Attempt):
        raise Cancelled


@contextmanager
def on_cancel(interrupt: Callable[[], None]) -> Iterator[None]:
    """Around a wait, which `interrupt` ends from another thread. What the wait then gives or raises is dropped."""
    if isinstance(current := CURRENT.get(), Attempt):
        interrupt()
        raise Cancelled
    callbacks = (current or Cancellation()).callbacks
    callbacks.append(interrupt)
    try:
        check_cancelled()
        yield
    finally:
        callbacks.remove(interrupt)
        check_cancelled()
