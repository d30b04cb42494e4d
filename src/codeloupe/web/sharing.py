"""Memory that the server's processes share. It is made before they fork, and has no name to be left behind."""

import fcntl
import mmap
import os
import pickle
import struct
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")

_PLACE = struct.Struct("QQQ")
"""At the start of the file: the version of the value, and its offset and length."""


class Shared(Generic[T]):
    """One small value, which is never changed in place. A process that is killed mid-write leaves the old one."""

    def __init__(self, value: T) -> None:
        self._file = _nameless_file()
        weakref.finalize(self, os.close, self._file)
        os.pwrite(self._file, _PLACE.pack(0, _PLACE.size, 0), 0)
        self._place = mmap.mmap(self._file, _PLACE.size)
        self._threads = threading.Lock()
        self._known = 0, value

    def get(self) -> T:
        """Costs no system call while nothing changes."""
        version, value = self._known
        if _PLACE.unpack(self._place)[0] == version:
            return value
        with self._locked():
            return self._read()

    def change(self, changed: Callable[[T], T]) -> T:
        with self._locked():
            value = changed(self._read())
            version, old_offset, old_length = _PLACE.unpack(self._place)
            data = pickle.dumps(value)
            offset = _PLACE.size if _PLACE.size + len(data) <= old_offset else old_offset + old_length
            os.pwrite(self._file, data, offset)
            os.pwrite(self._file, _PLACE.pack(version + 1, offset, len(data)), 0)
            self._known = version + 1, value
            return value

    def _read(self) -> T:
        version, offset, length = _PLACE.unpack(self._place)
        if version != self._known[0]:
            self._known = version, pickle.loads(os.pread(self._file, length, offset))
        return self._known[1]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """This kind of lock belongs to a process, and the system releases it however that ends."""
        with self._threads:
            fcntl.lockf(self._file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.lockf(self._file, fcntl.LOCK_UN)


def shared_counters(count: int) -> "memoryview[int]":
    """Whole numbers, at first 0. They have no lock, so each must have one writer."""
    return memoryview(mmap.mmap(-1, 8 * count)).cast("q")


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):  # A full disk does not affect it.
        return os.memfd_create("codeloupe")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
