"""From the system's and tantivy's failures to errors that name their cause."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from codeloupe.errors import DamagedIndexError, StorageError

_READING = ("open", "read", "search")
_NEARLY_FULL_BYTES = 4 << 20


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
    message = f"cannot {action} the index in {folder}"
    if is_denial(error):
        needs = "read" if action in _READING else "write to"
        sharing = " Its owner can share it with a group: `chgrp -R GROUP`, then `chmod -R g+rX`." * (needs == "read")
        hint = f"This user must be able to {needs} that folder and every file in it.{sharing}"
        return StorageError(f"{message}: permission denied", hint=hint)
    if action in _READING and not isinstance(error, OSError):
        return DamagedIndexError(cause, folder)
    # When one of tantivy's threads fails, the cause is often lost.
    if "No space left" in cause or _is_nearly_full(folder):
        return StorageError(f"{message}: the disk is full", hint="Free some space and try again; the index is intact.")
    return StorageError(f"{message}: {cause}")


def is_denial(error: BaseException) -> bool:
    return any(
        sign in str(error).replace(" ", "").lower() for sign in ("permissiondenied", "readonlyfile", "read-onlyfile")
    )


def _is_nearly_full(folder: str) -> bool:
    with suppress(OSError):
        disk = os.statvfs(folder)
        return disk.f_bavail * disk.f_frsize < _NEARLY_FULL_BYTES
    return False
