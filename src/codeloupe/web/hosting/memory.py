"""Keeps a long-lived process from creeping up in size.

glibc gives threads heaps of their own, and keeps what is freed in the middle of each. Under load that came to nearly
half of a process's memory. With other C libraries these calls do nothing.
"""

import ctypes
import threading
import time

_M_ARENA_MAX = -8
_TRIM_INTERVAL_S = 5


def share_heaps() -> None:
    """For a process whose threads mostly take turns. Call it before they start."""
    if hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.mallopt(_M_ARENA_MAX, 2)


def keep_trimming() -> None:
    """Gives free memory back to the system every few seconds, from a thread."""

    def trim() -> None:
        while True:
            time.sleep(_TRIM_INTERVAL_S)
            library.malloc_trim(0)

    if hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        threading.Thread(target=trim, name="codeloupe-trim", daemon=True).start()
