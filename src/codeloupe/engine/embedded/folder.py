"""The index's folder.

    codeloupe-format   the format version, in decimal; it also marks the folder as ours
    writer.lock        locked by the one writer, and holding its process id
    engine/            tantivy's files

A folder that holds other things and no mark is someone else's, and is never written to.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from codeloupe.engine.protocol import FORMAT
from codeloupe.errors import IndexBusyError, StorageError

_MARK = "codeloupe-format"
_LOCK_POLL_S = 0.05


@contextmanager
def storage_errors(folder: str, action: str) -> Iterator[None]:
    """Turns the system's and tantivy's failures, panics included, into `StorageError`."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, OSError | ValueError) and type(error).__name__ != "PanicException":
            raise
        raise storage_error(folder, action, error) from error


def storage_error(folder: str, action: str, error: BaseException) -> StorageError:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return StorageError(f"cannot {action} the index in {folder}: {cause}")


class IndexFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.engine = os.path.join(path, "engine")
        self.commit_file = os.path.join(self.engine, "meta.json")
        self._mark = os.path.join(path, _MARK)

    def commit_stamp(self) -> tuple[int, ...] | None:
        """A value that changes with every commit, or `None` if there has been none."""
        try:
            status = os.stat(self.commit_file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise storage_error(self.path, "open", error) from error
        return status.st_ino, status.st_mtime_ns, status.st_size

    def check_format(self) -> None:
        with storage_errors(self.path, "open"), open(self._mark, "rb") as mark:
            version = int(mark.read())
        if version > FORMAT:
            raise StorageError(
                f"the index in {self.path} has format {version}, and this codeloupe reads formats up to {FORMAT}",
                hint="Upgrade codeloupe, or choose another folder with --index.",
            )

    def create(self) -> None:
        """Makes the folder ours, unless it is someone else's."""
        with storage_errors(self.path, "create"):
            os.makedirs(self.path, exist_ok=True)
            names = set(os.listdir(self.path)) - {"lost+found", ".DS_Store"}
            if names and _MARK not in names:
                raise StorageError(
                    f"{self.path} holds other files, and is not a codeloupe index",
                    hint="Give --index a new or empty folder.",
                )
            if _MARK not in names or (names == {_MARK} and not os.path.getsize(self._mark)):
                with open(self._mark, "w") as mark:
                    mark.write(f"{FORMAT}\n")
            self.check_format()
            os.makedirs(self.engine, exist_ok=True)

    @contextmanager
    def locked(self, wait_s: float) -> Iterator[None]:
        """Holds the writer's lock, which the system releases however this process ends."""
        with storage_errors(self.path, "write to"):
            lock = os.open(os.path.join(self.path, "writer.lock"), os.O_RDWR | os.O_CREAT, 0o666)
        try:
            give_up = time.monotonic() + wait_s
            while not _try_lock(lock):
                if time.monotonic() >= give_up:
                    holder = os.pread(lock, 200, 0).decode(errors="replace").strip() or "another process"
                    raise IndexBusyError(
                        f"the index in {self.path} is being written by {holder}", hint="Try again when it has finished."
                    )
                time.sleep(_LOCK_POLL_S)
            with storage_errors(self.path, "write to"):
                holder = f"process {os.getpid()}, since {time.strftime('%Y-%m-%d %H:%M:%S')}"
                os.pwrite(lock, holder.ljust(80).encode(), 0)
            yield
        finally:
            os.close(lock)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
