"""What the indexer is doing. It writes, and requests in every process read."""

import time
from dataclasses import dataclass, replace

from codeloupe.indexing.reports import Progress
from codeloupe.web.sharing import Shared

_REPORT_INTERVAL_S = 0.1


@dataclass(frozen=True)
class Activity:
    progress: Progress | None = None
    is_starting: bool = False
    """The first update has yet to end."""
    has_failed: bool = False
    """The first update ended in an error, which the terminal shows."""


class SharedActivity(Shared[Activity]):
    def __init__(self, activity: Activity) -> None:
        super().__init__(activity)
        self._report_at = 0.0

    def report(self, progress: Progress) -> None:
        last = self.get().progress
        is_new = last is None or (last.project, last.stage) != (progress.project, progress.stage)
        if is_new or time.monotonic() >= self._report_at:
            self._report_at = time.monotonic() + _REPORT_INTERVAL_S
            self.change(lambda activity: replace(activity, progress=progress))

    def settle(self, *, has_failed: bool = False) -> None:
        self.change(lambda _: Activity(has_failed=has_failed))
