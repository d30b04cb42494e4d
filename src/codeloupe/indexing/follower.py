"""Keeps an index in step with its sources: file changes, new commits, and fetches of git URLs.

Noticing and updating are separate. Whatever is noticed stays pending until an update has taken it in, so a busy index
delays a change but never loses it. A folder is always watched before it is read.
"""

import os
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from codeloupe.engine.protocol import Engine
from codeloupe.errors import CodeloupeError, IndexBusyError, SourceError
from codeloupe.indexing.mirrors import fetch_project
from codeloupe.indexing.project_update import update_history
from codeloupe.indexing.reports import Progress, ProjectUpdate
from codeloupe.indexing.survey import survey
from codeloupe.indexing.update import Updater
from codeloupe.sources.folder import scan_folder
from codeloupe.sources.vcs.git.layout import is_bare, refs_stamp, work_tree_around
from codeloupe.sources.watcher import Watcher
from codeloupe.store.projects import Project
from codeloupe.store.reader import Reader, open_reader
from codeloupe.text.paths import path_bytes, path_text

T = TypeVar("T")

FETCH_INTERVAL_S = 300.0
_TICK_S = 0.2
_REFS_INTERVAL_S = 1.0
# Watches see nothing of what another machine writes to a network disk, so every project is swept now and then.
_SWEEP_INTERVAL_S = 300.0
# Without watches sweeps are all there is. They come this often, unless that would take over a fifth of the time.
_POLL_INTERVAL_S = 2.0
_REST_PER_SWEEP = 4
# A burst this large may have overflowed the system's queue, which loses events without a word.
_BURST_PATHS = 1000
# A sweep takes a second for 25,000 files, and edits must not wait for it: a larger project is surveyed in a thread...
_SURVEYED_FILES = 10_000
# ...and sweeps of many small ones stop this often to look for edits.
_SWEEPING_S = 0.5


class _Stopped(Exception):
    """Unwinds an update that is under way."""


@dataclass
class _Followed:
    project: Project
    root: str
    folders: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    """Paths that are pending."""
    sweep_at: float = 0.0
    """When all of the project is next looked at, by `time.monotonic`."""
    surveying: Future[set[str] | None] | None = None
    may_survey: bool = False
    """The last update went well, so a sweep may leave out the files that have not changed."""
    lacks_history: bool = False
    """A survey has ended, and the rest of its sweep is pending."""
    retry_at: float = 0.0
    """Until then it is left alone, since its last update was refused or failed."""
    refs: object = None
    fetch_at: float = 0.0
    fetching: Future[str | None] | None = None
    fetch_error: str | None = None
    """How a fetch went, as `Updater.refresh` takes it, until the index knows."""


def follow(
    engine: Engine,
    stop: threading.Event,
    *,
    fetch_interval_s: float = FETCH_INTERVAL_S,
    workers: int | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
    on_update: Callable[[ProjectUpdate], None] = lambda _: None,
    on_problem: Callable[[str], None] = lambda _: None,
) -> None:
    """Follows every project until `stop` is set, which abandons any update under way at its last commit.

    `on_update` hears of the end of each update, and `on_problem` of what keeps changes from being followed promptly.
    """

    def progress(step: Progress) -> None:
        if stop.is_set():
            raise _Stopped
        on_progress(step)

    updater = Updater(engine, workers=workers, on_progress=progress)
    _Follower(engine, updater, stop, fetch_interval_s, progress, on_update, on_problem).run()


class _Follower:
    def __init__(
        self,
        engine: Engine,
        updater: Updater,
        stopping: threading.Event,
        fetch_interval_s: float,
        on_progress: Callable[[Progress], None],
        on_update: Callable[[ProjectUpdate], None],
        on_problem: Callable[[str], None],
    ) -> None:
        self._engine, self._updater, self._stopping = engine, updater, stopping
        self._fetch_interval_s = fetch_interval_s
        self._on_progress, self._on_update, self._on_problem = on_progress, on_update, on_problem
        self._reader: Reader | None = None
        self._followed: dict[str, _Followed] = {}
        self._watcher: Watcher | None = None
        self._watched: set[str] = set()
        self._watch_at = 0.0
        """When to try watching again, after a failure."""
        self._refs_at = 0.0
        self._problems: dict[str, str] = {}

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._notice()
                self._update_all()
            except _Stopped:
                break
            except Exception as error:  # a full disk, say: serving goes on, and so must following
                self._report_failure("the index", error)
                self._stopping.wait(_POLL_INTERVAL_S)
        if self._watcher:
            self._watcher.close()

    def _report_failure(self, subject: str, error: Exception) -> None:
        cause = error.message if isinstance(error, CodeloupeError) else repr(error)
        self._report(subject, f"{subject} cannot be kept up to date: {cause}")

    def _report(self, subject: str, problem: str) -> None:
        if problem != self._problems.get(subject):
            self._problems[subject] = problem
            self._on_problem(problem)

    def _notice(self) -> None:
        self._follow_catalog()
        if self._watcher is None:
            self._stopping.wait(_TICK_S)
        else:
            try:
                self._note(self._watcher.changes())
            except SourceError:  # a name that is not UTF-8 does this
                self._drop_watcher()
        if time.monotonic() >= self._refs_at:
            self._refs_at = time.monotonic() + _REFS_INTERVAL_S
            for followed in self._followed.values():
                if (refs := _refs(followed)) != followed.refs:
                    followed.refs, followed.sweep_at = refs, 0.0

    def _follow_catalog(self) -> None:
        """Other processes may add, change and forget projects."""
        self._reader = open_reader(self._engine, self._reader) if self._engine.snapshot() else None
        known, self._followed = self._followed, {}
        for name, project in self._reader.projects.items() if self._reader else ():
            followed = known.get(name)
            if followed is None or (followed.project.source, followed.project.excludes) != (
                project.source,
                project.excludes,
            ):
                followed = _Followed(project, os.fsdecode(path_bytes(project.source)))
                followed.refs, followed.fetch_at = _refs(followed), time.monotonic() + self._fetch_interval_s
            followed.project = project
            self._followed[name] = followed

    def _note(self, paths: Collection[str]) -> None:
        for followed in self._followed.values() if paths else ():
            inside = os.path.join(followed.root, "")
            for path in paths:
                folder, name = os.path.split(path)
                if path == followed.root or (folder == followed.root and name in (".git", ".gitignore")):
                    followed.sweep_at = 0.0
                elif path.startswith(inside) and folder in followed.folders:
                    changed = folder if name in (".git", ".gitignore") else path
                    followed.changed.add(path_text(os.fsencode(changed[len(inside) :])))
                if path in followed.folders:
                    self._watched.discard(path)  # if it was replaced, the watch went with the old one
            if len(paths) > _BURST_PATHS:
                followed.sweep_at = 0.0

    def _update_all(self) -> None:
        for followed in self._followed.values():
            self._fetch_if_due(followed)
            self._survey_if_due(followed)
            if followed.changed or followed.lacks_history:
                self._try_update(followed)
        started = time.monotonic()
        for followed in sorted(self._followed.values(), key=lambda each: each.sweep_at):
            if followed.sweep_at <= started and not self._is_surveyed(followed):
                self._try_update(followed)
                if time.monotonic() - started > _SWEEPING_S:
                    break

    def _try_update(self, followed: _Followed) -> None:
        """A project that another indexer has, or that keeps failing, must not hold up the others."""
        if time.monotonic() < followed.retry_at:
            return
        try:
            self._update(followed)
        except _Stopped:
            raise
        except IndexBusyError:
            followed.retry_at = time.monotonic() + _TICK_S
        except Exception as error:
            self._report_failure(followed.project.name, error)
            followed.retry_at = time.monotonic() + _POLL_INTERVAL_S
        else:
            self._problems.pop(followed.project.name, None)

    def _is_surveyed(self, followed: _Followed) -> bool:
        return followed.may_survey and followed.project.files >= _SURVEYED_FILES and followed.root in self._watched

    def _survey_if_due(self, followed: _Followed) -> None:
        if followed.surveying and followed.surveying.done():
            surveyed, followed.surveying = followed.surveying, None
            paths = None if surveyed.exception() else surveyed.result()
            if paths is None:
                followed.may_survey, followed.sweep_at = False, 0.0
            else:
                followed.changed |= paths
                followed.lacks_history = True
        elif not followed.surveying and self._is_surveyed(followed) and time.monotonic() >= followed.sweep_at:
            assert self._reader
            followed.sweep_at = time.monotonic() + _SWEEP_INTERVAL_S
            known = followed.folders & self._watched
            followed.surveying = _in_thread(
                partial(survey, self._reader, followed.project.name, self._engine.folder, known)
            )

    def _pending(self, followed: _Followed) -> set[str] | None:
        """The paths to look at, or None for all."""
        return None if time.monotonic() >= followed.sweep_at and not self._is_surveyed(followed) else followed.changed

    def _update(self, followed: _Followed) -> None:
        started, only = time.monotonic(), self._pending(followed)
        if self._watcher or started >= self._watch_at:
            self._watch(followed, is_whole=only is None)
        only = None if only is None else self._pending(followed)
        report = self._updater.refresh(followed.project.name, only, fetch_error=followed.fetch_error)
        followed.changed, followed.fetch_error = set(), None
        followed.may_survey = not report.error and (only is None or followed.may_survey)
        if followed.lacks_history and only is not None:
            with self._engine.writer() as writer, writer.lease(followed.project.name):
                update_history(self._engine, writer, report, self._on_progress)
        followed.lacks_history = False
        if only is None or report.error:
            is_polled = not (followed.project.is_bare or followed.project.url or followed.root in self._watched)
            rest_s = max(_POLL_INTERVAL_S, _REST_PER_SWEEP * (time.monotonic() - started))
            followed.sweep_at = time.monotonic() + (rest_s if is_polled else _SWEEP_INTERVAL_S)
        self._on_update(report)

    def _watch(self, followed: _Followed, *, is_whole: bool) -> None:
        """Watches the folders that are pending, until none has appeared while the watches were being set."""
        while not self._stopping.is_set():
            followed.folders = self._folders(followed, None if is_whole else self._pending(followed))
            if followed.folders <= self._watched:
                return
            if time.monotonic() < self._watch_at:
                return
            folders = {folder for each in self._followed.values() for folder in each.folders if os.path.isdir(folder)}
            roots = [each.root for each in self._followed.values() if each.root in folders]
            old = self._watcher
            try:
                self._watcher, self._watched = Watcher(roots, folders), folders
            except SourceError as error:
                if old:
                    self._drop_watcher()  # two sets of watches may be too many where one is not
                elif all(map(os.path.isdir, folders)):  # otherwise one has just gone, and another try will do
                    self._watch_at = time.monotonic() + _SWEEP_INTERVAL_S
                    self._report("watching files", f"{error.message}; polling instead")
                continue
            if old:
                try:
                    self._note(old.changes())
                except SourceError:
                    self._sweep_all()
                old.close()

    def _folders(self, followed: _Followed, only: set[str] | None) -> set[str]:
        """The project's folders, looking again at those that are pending."""
        if is_bare(followed.root):
            return set()
        try:
            listing = scan_folder(
                followed.root, excludes=followed.project.excludes, skip=[self._engine.folder], only=only
            )
        except SourceError:
            return set()  # the update reports it
        kept = (
            set()
            if only is None
            else {each for each in followed.folders if each in self._watched or os.path.isdir(each)}
        )
        return kept.union(listing.folders)

    def _drop_watcher(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher, self._watched = None, set()
        self._sweep_all()

    def _sweep_all(self) -> None:
        for followed in self._followed.values():
            followed.sweep_at = 0.0

    def _fetch_if_due(self, followed: _Followed) -> None:
        """Fetching can take minutes, so it has a thread of its own and does not hold the index."""
        if followed.fetching and followed.fetching.done():
            fetched, followed.fetching, followed.sweep_at = followed.fetching, None, 0.0
            followed.fetch_at = time.monotonic() + self._fetch_interval_s
            followed.fetch_error = fetched.result() or ""
        elif followed.project.url and not followed.fetching and time.monotonic() >= followed.fetch_at:
            followed.fetching = _in_thread(partial(fetch_project, followed.project))


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """A daemon, unlike a pool's thread, does not keep a server that was told to stop from ending."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def _refs(followed: _Followed) -> object:
    if is_bare(followed.root):
        return refs_stamp(followed.root)
    around = work_tree_around(followed.root)
    nested = (
        os.path.join(followed.root, os.fsdecode(path_bytes(each)), ".git") for each in followed.project.repositories
    )
    return [refs_stamp(git_dir) for git_dir in [*([around[0].git_dir] if around else []), *nested]]
