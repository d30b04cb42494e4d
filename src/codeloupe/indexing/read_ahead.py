"""Keeps the workers busy during a commit, which takes one core for up to ten seconds."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from codeloupe.indexing.tasks import Outcome, Task

_Item: TypeAlias = tuple[Task, Outcome] | None
# Of source. Its records take about twice as much memory.
_MOST_BYTES = 64 << 20


class ReadAhead(Iterator[_Item]):
    """What `pool.run_tasks` gives, in the same order."""

    def __init__(self, items: Iterator[_Item]) -> None:
        self._items = items
        self._kept: deque[tuple[Task, Outcome]] = deque()
        self._failure: BaseException | None = None

    def __next__(self) -> _Item:
        if self._kept:
            return self._kept.popleft()
        if self._failure:
            raise self._failure
        return next(self._items)

    @contextmanager
    def meanwhile(self) -> Iterator[None]:
        done = threading.Event()

        def keep() -> None:
            size = sum(task.entry.size for task, _ in self._kept)
            try:
                while size < _MOST_BYTES and not self._failure and not done.is_set():
                    if item := next(self._items):
                        self._kept.append(item)
                        size += item[0].entry.size
            except BaseException as failure:  # The end of the items too.
                self._failure = failure

        thread = threading.Thread(target=keep, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
