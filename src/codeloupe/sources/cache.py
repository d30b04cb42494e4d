"""A bounded cache that threads can share."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class Cache(Generic[_Value]):
    """Keeps the most recently used values whose weights add up to at most `capacity`."""

    def __init__(self, capacity: int) -> None:
        self._capacity = self._room = capacity
        self._items: OrderedDict[Hashable, tuple[_Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> _Value | None:
        with self._lock:
            if key not in self._items:
                return None
            self._items.move_to_end(key)
            return self._items[key][0]

    def put(self, key: Hashable, value: _Value, weight: int) -> None:
        weight = max(weight, 1)
        if weight > self._capacity:
            return  # It would push out all the others, and then itself.
        with self._lock:
            if key in self._items:
                self._room += self._items.pop(key)[1]
            self._items[key] = value, weight
            self._room -= weight
            while self._room < 0:
                self._room += self._items.popitem(last=False)[1][1]
