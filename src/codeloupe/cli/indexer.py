"""The process of `codeloupe serve` that writes: it catches up, then follows changes and does what admins ask."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from codeloupe.cli.progress import print_summary, progress_bar, say_waiting
from codeloupe.cli.terminal import warn
from codeloupe.engine.protocol import Engine
from codeloupe.errors import CodeloupeError, IndexBusyError, NotFoundError
from codeloupe.indexing.follower import follow
from codeloupe.indexing.reports import Progress
from codeloupe.indexing.requests import Request
from codeloupe.indexing.update import Updater
from codeloupe.settings import Settings
from codeloupe.web.activity import SharedActivity
from codeloupe.web.jobs import Job, Jobs

T = TypeVar("T")

# How long an update gets to unwind. One that is cut off leaves the last commit.
_GRACE_S = 3
_WRITER_WAIT_S = 0.9
_POLL_S = 0.1


class _Stopped(Exception):
    """Unwinds an update that is under way."""


@dataclass
class Indexer:
    engine: Engine
    settings: Settings
    requests: Sequence[Request]
    """To catch up with."""
    workers: int | None
    activity: SharedActivity
    jobs: Jobs
    _stopping: threading.Event = field(default_factory=threading.Event)
    _has_caught_up: threading.Event = field(default_factory=threading.Event)

    def run(self) -> None:
        """Until `KeyboardInterrupt`, or a fault in either thread: a new process is the surest way on from that."""
        threads = [threading.Thread(target=task, daemon=True) for task in (self._keep_up, self._do_jobs)]
        for thread in threads:
            thread.start()
        try:
            while all(thread.is_alive() for thread in threads):
                self._stopping.wait(_POLL_S)
            raise CodeloupeError("a thread of the indexer has failed")
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join(_GRACE_S / len(threads))

    def _keep_up(self) -> None:
        with suppress(_Stopped):
            outcomes = [self._catch_up(request) for request in self.requests]
            self.activity.settle(has_failed=not all(outcomes))
            self._has_caught_up.set()
            follow(
                self.engine,
                self._stopping,
                fetch_interval_s=self.settings.server.fetch_interval_s,
                workers=self.workers,
                on_progress=self.activity.report,
                on_update=lambda _: self.activity.settle(),
                on_problem=warn,
            )

    def _catch_up(self, request: Request) -> bool:
        try:
            with progress_bar() as show:
                result = self._when_free(partial(self._updater(show).update, request))
            with suppress(OSError):  # No one reads the output any more, which is no reason to stop.
                print_summary(result, self.engine.size_bytes())
        except CodeloupeError as error:
            warn(f"the index was not updated: {error.message}")
            return False
        return True

    def _do_jobs(self) -> None:
        with suppress(_Stopped):
            while not self._stopping.wait(_POLL_S):
                for job in self.jobs.waiting() if self._has_caught_up.is_set() else ():
                    try:
                        failure = self._when_free(partial(self._do, job))
                    except CodeloupeError as error:
                        failure = error.message
                    self.activity.settle()
                    self.jobs.finish(job, failure)

    def _do(self, job: Job) -> str | None:
        if job.action == "remove":
            with suppress(NotFoundError):  # It was asked for twice.
                self._updater().forget(job.project)
            return None
        source = job.folder if "=" in job.project else f"{job.project}={job.folder}"
        return self._updater().update(Request(sources=[source], settings=self.settings)).projects[0].error

    def _updater(self, show: Callable[[Progress], None] = lambda _: None) -> Updater:
        def report(progress: Progress) -> None:
            if self._stopping.is_set():
                raise _Stopped
            self.activity.report(progress)
            show(progress)

        return Updater(self.engine, workers=self.workers, wait_s=_WRITER_WAIT_S, on_progress=report)

    def _when_free(self, write: Callable[[], T]) -> T:
        has_said = False
        while not self._stopping.is_set():
            try:
                return write()
            except IndexBusyError as error:
                if not has_said:
                    say_waiting(error.message)
                has_said = True
        raise _Stopped
