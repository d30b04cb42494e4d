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

    def cancel(self) -> None:
        self.is_cancelled = True
        for callback in self.callbacks.copy():
            callback()


CURRENT: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def is_cancelled() -> bool:
    return (cancellation := CURRENT.get()) is not None and cancellation.is_cancelled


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
