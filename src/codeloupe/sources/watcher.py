"""Which paths have changed? Asks Linux's inotify, so that no tree has to be scanned.

Each folder costs a watch, so only those that a listing entered are watched, and ignored trees cost nothing. The kernel
queues an event before the call that made the change returns, so one read gives every earlier change.
"""

import errno
import os
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

from inotify_simple import INotify, flags, masks

from codeloupe.errors import SourceError

Label = TypeVar("Label", bound=Hashable)

# CLOSE_WRITE is the only sign of a write through a memory map.
_WRITES = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
_EVENTS = _WRITES | flags.CREATE | flags.DELETE | masks.MOVE | flags.DELETE_SELF | flags.MOVE_SELF
_REMOTE_FILE_SYSTEMS = ("nfs", "cifs", "smb", "9p", "fuse", "virtiofs", "vboxsf", "ceph", "afs", "lustre", "gpfs")


class Overflow(Exception):
    """The kernel's queue was full, so any change may have been missed. The watches are still in place."""


class Watcher(Generic[Label]):
    """Reports each change under the labels that its folder was given. Not to be shared between threads."""

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise SourceError("cannot watch for changes: that takes Linux")
        try:
            self._inotify = INotify()
        except OSError as error:
            raise SourceError(f"cannot watch for changes: {error.strerror} (fs.inotify.max_user_instances)") from None
        self._labels: dict[int, set[Label]] = {}

    def add(self, folder: str, label: Label) -> bool:
        """Whether the watch is new, in which case the folder may have changed unseen since it was last listed."""
        try:
            labels = self._labels.setdefault(self._inotify.add_watch(folder, _EVENTS | flags.ONLYDIR), set())
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return False  # It changed just now, which the folder above it reports.
        except OSError as error:
            cause = "too many folders (fs.inotify.max_user_watches)" if error.errno == errno.ENOSPC else error.strerror
            raise SourceError(f"cannot watch for changes: {cause}") from None
        is_new = label not in labels
        labels.add(label)
        return is_new

    def remove(self, is_unwanted: Callable[[Label], bool]) -> None:
        for watch, labels in list(self._labels.items()):
            labels -= {label for label in labels if is_unwanted(label)}
            if not labels:
                del self._labels[watch]
                with suppress(OSError):  # Its folder has gone, and the watch with it.
                    self._inotify.rm_watch(watch)

    def drain(self) -> Iterator[tuple[Label, str]]:
        """The changes so far, each as a label and a name in that folder; the name is empty for the folder itself."""
        has_overflowed = False
        for event in self._inotify.read(timeout=0):
            has_overflowed |= bool(event.mask & flags.Q_OVERFLOW)
            yield from ((label, event.name) for label in self._labels.get(event.wd, ()))
            if event.mask & flags.IGNORED:
                self._labels.pop(event.wd, None)
        if has_overflowed:
            raise Overflow

    def fileno(self) -> int:
        """Readable when there is something to drain."""
        return int(self._inotify.fileno())

    def close(self) -> None:
        self._inotify.close()


def is_remote(device: int) -> bool:
    """Whether other machines may write to this file system, which no watch would see."""
    number = f"{os.major(device)}:{os.minor(device)}"
    with suppress(OSError), open("/proc/self/mountinfo", errors="replace") as mounts:
        kinds = [line.partition(" - ")[2] for line in mounts if line.split()[2] == number]
        return any(kind.startswith(_REMOTE_FILE_SYSTEMS) for kind in kinds)
    return True
