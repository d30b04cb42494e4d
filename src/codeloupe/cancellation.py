"""Stops work that nobody waits for any more.

Whoever starts the work sets `CURRENT`, and the threads that it runs in inherit that. Code far below, such as the call
that waits for git, needs no parameter to learn of it. Where nobody has set it, nothing is ever cancelled.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Cancelled(Exception):
    """Unwinds cancelled work. It is no `CodeloupeError`, so that nothing reports or remembers it as a failure."""


class Cancellation:
    def __init__(self) -> None:
        self.is_cancelled = False
        self.callbacks: list[Callable[[], None]] = []
        self.on_check: Callable[[], None] = lambda: None
        """Runs in the work's thread at each check. A scheduler can pause the work there."""

    def cancel(self) -> None:
        self.is_cancelled = True
        for callback in self.callbacks.copy():
            callback()


CURRENT: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def is_cancelled() -> bool:
    if (cancellation := CURRENT.get()) is None:
        return False
    cancellation.on_check()
    return cancellation.is_cancelled


def check_cancelled() -> None:
    if is_cancelled():
        raise Cancelled


@contextmanager
def on_cancel(interrupt: Callable[[], None]) -> Iterator[None]:
    """Around a wait, which `interrupt` ends from another thread. What the wait then gives or raises is dropped."""
    callbacks = (CURRENT.get() or Cancellation()).callbacks
    callbacks.append(interrupt)
    try:
        check_cancelled()
        yield
    finally:
        callbacks.remove(interrupt)
        check_cancelled()
