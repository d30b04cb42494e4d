"""Which paths have changed? Asks the system to say, so that no tree has to be scanned.

On Linux each folder costs a watch, so only the folders that a listing entered are watched: ignored trees cost nothing
and links are not followed. Elsewhere one watch covers a whole tree.
"""

import os
import sys
from collections.abc import Collection
from functools import partial

from codeloupe.errors import SourceError

# Changes are handed over after this much quiet, so that a save that takes several steps arrives whole...
_QUIET_MS = 50
# ...or after this long, if changes keep coming.
_LONGEST_BATCH_MS = 500
_IDLE_MS = 200
_TRIES = 5


class Watcher:
    """Watches from the moment it is made. Any failure is a SourceError, after which changes may have been missed."""

    def __init__(self, roots: Collection[str], folders: Collection[str]) -> None:
        import watchfiles

        one_by_one = sys.platform == "linux"
        watch = partial(
            watchfiles.watch,
            *(folders if one_by_one else roots),
            recursive=not one_by_one,
            watch_filter=None,
            step=_QUIET_MS,
            debounce=_LONGEST_BATCH_MS,
            rust_timeout=_IDLE_MS,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=False,
        )
        for tries_left in reversed(range(_TRIES)):
            self._batches = watch()
            try:
                self._early = self._next()  # the watches are set up by the first request
                return
            except SourceError as error:
                # A change to a name that is not UTF-8 ends a watch, but says nothing against the next.
                if "Unable to decode path" not in error.message or not tries_left:
                    raise

    def changes(self) -> set[str]:
        """The absolute paths that changed since the last call. Waits a fifth of a second if there are none yet."""
        early, self._early = self._early, set()
        return early or self._next()

    def _next(self) -> set[str]:
        try:
            return {os.path.normpath(path) for _, path in next(self._batches)}
        except (OSError, RuntimeError, UnicodeError) as error:
            raise SourceError(f"cannot watch for changes: {error}") from None

    def close(self) -> None:
        self._batches.close()
