"""The default engine: tantivy, in a folder on this machine."""

import os
import threading
from contextlib import AbstractContextManager, suppress

from codeloupe.engine.embedded.folder import IndexFolder, storage_errors
from codeloupe.engine.embedded.schema import open_index
from codeloupe.engine.embedded.snapshot import EmbeddedSnapshot
from codeloupe.engine.protocol import Snapshot, Writer


class EmbeddedEngine:
    def __init__(self, location: str) -> None:
        self.location = self.folder = os.path.abspath(location)
        self._folder = IndexFolder(self.folder)
        self._lock = threading.Lock()
        self._latest: tuple[tuple[int, ...], Snapshot] | None = None

    def snapshot(self) -> Snapshot | None:
        with self._lock:
            stamp = self._folder.commit_stamp()
            if stamp is None:
                return None
            if self._latest is None or self._latest[0] != stamp:
                self._folder.check_format()
                with storage_errors(self.folder, "open"):
                    self._latest = stamp, EmbeddedSnapshot(open_index(self._folder.engine), self.folder)
            return self._latest[1]

    def writer(self, *, wait_s: float = 0) -> AbstractContextManager[Writer]:
        from codeloupe.engine.embedded.writer import open_writer

        return open_writer(self._folder, wait_s)

    def size_bytes(self) -> int:
        total = 0
        with suppress(FileNotFoundError):
            for entry in os.scandir(self._folder.engine):
                with suppress(FileNotFoundError):  # A merge may remove it meanwhile.
                    total += entry.stat().st_size
        return total
