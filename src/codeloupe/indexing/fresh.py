"""Readers of the files as they are now.

A project that a running follower reports as up to date is read from the index. Any other is compared with its folder,
and what differs goes through an ordinary update whose writer is an `Overlay`: the records are the indexer's own, and
stay in memory. So a question needs no write access, takes no lock, and leaves the index as it was.
"""

import threading
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, cast

from codeloupe.engine.protocol import Engine, Snapshot
from codeloupe.errors import SourceError
from codeloupe.indexing.survey import Changes, git_state, survey
from codeloupe.indexing.sync import synced_tokens, token
from codeloupe.store.handle import Handle
from codeloupe.store.manifest import Manifests
from codeloupe.store.projects import Project, find_project, project_record
from codeloupe.store.reader import Place, Reader
from codeloupe.store.terms import digest

if TYPE_CHECKING:
    from codeloupe.engine.overlay import Overlay

# With `may_lag`, a question walks this many files and reads this many at most. Either takes about 0.1 s.
_MOST_WALKED = 5000
_MOST_READ = 20
# Reading this much source takes several seconds.
_NOTICEABLE_BYTES = 20 << 20


class Freshness:
    """Keep one for each open index: it reads a changed file once, and not for each question. Threads may share it."""

    def __init__(self, handle: Handle, *, may_lag: bool = False) -> None:
        """`may_lag` is for a server that updates the index. It leaves long work to its indexer, and says so."""
        self._handle = handle
        self._may_lag = may_lag
        self._lock = threading.Lock()
        self._layer: _Layer | None = None

    def reader(self) -> Reader:
        """The same object for as long as nothing changes."""
        stored, unsure = self.sync()
        if not unsure:
            return stored
        with self._lock:
            layer, self._layer = self._layer, None  # One that fails halfway is dropped.
            if layer is None or layer.stored is not stored:
                layer = _Layer(stored, self._handle.engine.folder, self._may_lag)
            reader = layer.reader(unsure)
            self._layer = layer
        return reader

    def sync(self) -> tuple[Reader, list[Project]]:
        """The index as it stands once any follower has caught up, and the projects that may differ from it."""
        tokens = synced_tokens(self._handle.engine)
        stored = self._handle.reader()
        return stored, [each for each in stored.projects.values() if not each.url and token(each) not in tokens]


def absence_note(project: Project) -> str:
    return f"The folder of {project.name} is absent or cannot be read, so the answer is from the index."


def unreadable_notes(project: Project, changes: Changes) -> list[str]:
    return [f"{Place(project.name, path)} {reason}" for path, reason in changes.unreadable.items()]


class _Layer:
    """All that has been found to differ from one commit of the index."""

    def __init__(self, stored: Reader, folder: str, may_lag: bool) -> None:
        self.stored = stored
        self._folder = folder
        self._may_lag = may_lag
        self._overlay: Overlay | None = None
        self._overlaid: set[str] = set()
        self._current = stored
        self._manifests = Manifests()
        self._refs: dict[str, object] = {}
        """For each project, the state of its refs when its branches were last read."""
        self._histories: dict[str, tuple[object, Snapshot, Snapshot]] = {}
        self._given: tuple[object, Reader] | None = None

    def reader(self, unsure: list[Project]) -> Reader:
        names = {project.name for project in unsure} | self._overlaid
        notes: dict[str, list[str]] = {}
        compared, walked = set(), 0
        for project in sorted((self._current.projects[name] for name in names), key=lambda each: each.files):
            walked += project.files
            if self._may_lag and (walked > _MOST_WALKED or project.updated_at is None):
                notes[project.name] = [absence_note(project) if project.error else _lag_note(project)]
            else:
                try:
                    notes[project.name] = self._catch_up(project)
                    compared.add(project.name)
                except SourceError:
                    notes[project.name] = [absence_note(project)]
        state = self._current, notes, compared
        if self._given is None or self._given[0] != state:
            history = partial(self._with_history, compared)
            reader = self._current.annotated(notes, history)
            self._given = state, reader
        return self._given[1]

    def _catch_up(self, project: Project) -> list[str]:
        """Brings the overlay in line with the project's files and branches, and gives the notes."""
        changes = Changes([], set(), {}, [])
        if not project.is_bare:
            changes = survey(project, self._current.work_tree_manifest(project.name))
        refs = git_state(project) if project.is_bare or project.branch_globs else None
        if self._may_lag and len(changes.entries) > _MOST_READ:
            return [_lag_note(project)]
        if changes.paths or refs != self._refs.get(project.name):
            _announce(project, changes)
            self._update(project, changes.paths)
            self._refs[project.name] = refs
        return unreadable_notes(project, changes)

    def _update(self, project: Project, paths: Collection[str]) -> None:
        from codeloupe.engine.overlay import Overlay
        from codeloupe.indexing.pool import default_workers
        from codeloupe.indexing.project_update import update_files

        overlay = self._overlay = self._overlay or Overlay(self.stored.snapshot, self._folder)
        self._overlaid.add(project.name)
        report = update_files(
            cast(Engine, overlay), overlay, project, default_workers(), lambda _: None, paths, routine=self._manifests
        )
        updated, stored = find_project(overlay.snapshot(), project.name) or project, self.stored.projects[project.name]
        if updated.revision != stored.revision:
            # An update draws a revision at random. This one is the same in every process, so that cursors hold.
            updated = updated._replace(revision=digest(stored.revision, *sorted(overlay.keys)))
        overlay.put(project_record(updated._replace(updated_at=stored.updated_at, error=stored.error)))
        overlay.commit()
        self._current = Reader(overlay.snapshot(), self._current)
        if report.error:
            raise SourceError(report.error)

    def _with_history(self, compared: Collection[str], snapshot: Snapshot, project: Project) -> Snapshot:
        """`snapshot` with the project's commits as they are now. Few questions ask, so it is made on demand."""
        if project.name not in compared or self._may_lag:
            return snapshot
        from codeloupe.engine.overlay import Overlay
        from codeloupe.indexing.project_update import update_history
        from codeloupe.indexing.reports import ProjectUpdate

        refs, known = git_state(project), self._histories.get(project.name)
        if known is None or known[:2] != (refs, snapshot):
            overlay = Overlay(snapshot, self._folder)
            update_history(cast(Engine, overlay), overlay, ProjectUpdate(project=project.name), lambda _: None)
            self._histories[project.name] = known = refs, snapshot, overlay.snapshot()
        return known[2]


def _lag_note(project: Project) -> str:
    return f"{project.name} is being brought up to date, so its latest changes may be missing."


def _announce(project: Project, changes: Changes) -> None:
    if sum(entry.size for entry in changes.entries) > _NOTICEABLE_BYTES:
        import logging

        logging.getLogger(__name__).warning(
            "Reading the %s files of %s that are newer than the index. `codeloupe index` does so once and for all, "
            "and --no-fresh answers without them.",
            f"{len(changes.entries):,}",
            project.name,
        )
