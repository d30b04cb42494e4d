"""Keeps the workers busy during a commit, which takes one core for up to ten seconds."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from codeloupe.indexing.tasks import Outcome, Task

_Item: TypeAlias = tuple[Task, Outcome] | None
# Of source. Its records take about twice as much memory.
_MOST_BYTES = 64 << 20


class ReadAhead(Iterator[_Item]):
    """What `pool.run_tasks` gives, in the same order. Close it, however the work ends."""

    def __init__(self, items: Generator[_Item, None, None]) -> None:
        self._items = items
        self._kept: deque[tuple[Task, Outcome]] = deque()
        self._failure: BaseException | None = None
        self._is_ahead = False
        self._turn = threading.Lock()
        """Held by the thread that reads ahead."""

    def __next__(self) -> _Item:
        if self._kept:
            return self._kept.popleft()
        if self._failure:
            raise self._failure
        return next(self._items)

    def close(self) -> None:
        self._is_ahead = False
        with self._turn:
            self._items.close()

    @contextmanager
    def meanwhile(self) -> Iterator[None]:
        self._is_ahead = True
        threading.Thread(target=self._keep, daemon=True).start()
        yield
        self._is_ahead = False
        with self._turn:
            pass

    def _keep(self) -> None:
        with self._turn:
            size = sum(task.entry.size for task, _ in self._kept)
            try:
                while self._is_ahead and size < _MOST_BYTES and not self._failure:
                    if item := next(self._items):
                        self._kept.append(item)
                        size += item[0].entry.size
            except BaseException as failure:  # The end of the items too.
                self._failure = failure
