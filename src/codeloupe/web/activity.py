"""What the indexer of this process is doing. Its thread writes, and requests read."""

from dataclasses import dataclass

from codeloupe.indexing.reports import Progress


@dataclass
class Activity:
    progress: Progress | None = None
    is_starting: bool = False
    """The first update has yet to end."""
    has_failed: bool = False
    """The first update ended in an error, which the terminal shows."""

    def report(self, progress: Progress) -> None:
        self.progress = progress

    def settle(self) -> None:
        self.progress, self.is_starting = None, False
