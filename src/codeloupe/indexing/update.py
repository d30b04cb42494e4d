"""The ways an index changes: projects are updated, or forgotten."""

import os
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing

from codeloupe.engine.protocol import Engine, Writer
from codeloupe.errors import SourceError
from codeloupe.indexing.branch_update import BranchUpdate
from codeloupe.indexing.folder_update import FolderUpdate
from codeloupe.indexing.history_update import HistoryUpdate
from codeloupe.indexing.mirrors import fetch_project, remove_mirror
from codeloupe.indexing.pool import default_workers
from codeloupe.indexing.project_writer import ProjectWriter
from codeloupe.indexing.reports import Progress, ProjectUpdate, UpdateResult
from codeloupe.indexing.requests import Request, requested_projects
from codeloupe.store.histories import repositories_of
from codeloupe.store.manifest import read_manifest
from codeloupe.store.projects import Project, project_record
from codeloupe.store.reader import Reader, open_reader


class Updater:
    def __init__(
        self,
        engine: Engine,
        *,
        workers: int | None = None,
        wait_s: float = 0,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        """`wait_s` is how long to wait for another writer. An exception from `on_progress` stops the update."""
        self._engine = engine
        self._workers = default_workers() if workers is None else workers
        self._wait_s = wait_s
        self._on_progress = on_progress or (lambda _: None)

    def check(self, request: Request) -> list[Project]:
        """The projects that `request` means. A mistake in it is raised here, before anything is created."""
        return requested_projects(request, self._known(), self._engine.folder)

    def update(self, request: Request) -> UpdateResult:
        started = time.monotonic()
        self.check(request)
        with self._engine.writer(wait_s=self._wait_s) as writer:
            # Read again, now that no one else can write.
            reports = [self._update(writer, self._fetched(project, request)) for project in self.check(request)]
            # History comes last, so that all code is searchable first.
            for report in reports:
                self._update_history(writer, report)
        return UpdateResult(projects=reports, took_s=time.monotonic() - started)

    def refresh(
        self, name: str, only: Collection[str] | None = None, *, fetch_error: str | None = None
    ) -> ProjectUpdate:
        """Updates one known project or, with `only`, those of its files and folders.

        Nothing is fetched. A caller that has fetched passes how that went as `fetch_error`, empty if it went well.
        """
        with self._engine.writer(wait_s=self._wait_s) as writer:
            project = open_reader(self._engine).project(name)
            if fetch_error is not None:
                project = project._replace(fetch_error=fetch_error or None)
            report = self._update(writer, project, only)
            if only is None:
                self._update_history(writer, report)
            return report

    def forget(self, name: str) -> None:
        open_reader(self._engine).project(name)
        with self._engine.writer(wait_s=self._wait_s) as writer:
            writer.delete_project(name)
            writer.commit()
            remove_mirror(self._engine.folder, name)

    def _known(self) -> Mapping[str, Project]:
        snapshot = self._engine.snapshot()
        return Reader(snapshot).projects if snapshot else {}

    def _fetched(self, project: Project, request: Request) -> Project:
        if not project.url:
            return project
        self._on_progress(Progress(project=project.name, stage="fetching"))
        return project._replace(fetch_error=fetch_project(project, request.credentials(project.url)))

    def _update(self, writer: Writer, project: Project, only: Collection[str] | None = None) -> ProjectUpdate:
        snapshot = self._engine.snapshot()
        changes = ProjectWriter(writer, project, read_manifest(snapshot, project.name) if snapshot else {})
        branches, repositories = BranchUpdate(changes, snapshot), repositories_of(project)
        try:
            update = FolderUpdate(changes, self._on_progress)
            report = update.run(repositories, index_folder=self._engine.folder, workers=self._workers, only=only)
            branches.run(repositories, update.reading, self._workers, self._on_progress)
            if project.fetch_error:
                raise SourceError(project.fetch_error)
            if project.branch_globs and not changes.project.branches:
                report.notes.append(f"no branch or tag fits {' or '.join(project.branch_globs)}")
            changes.project = changes.project._replace(updated_at=time.time(), error=None)
        except SourceError as error:
            report = ProjectUpdate(project=project.name, error=project.fetch_error or error.message)
            changes.project = changes.project._replace(error=report.error)
        self._on_progress(Progress(project=project.name, stage="saving"))
        changes.commit()
        return report

    def _update_history(self, writer: Writer, report: ProjectUpdate) -> None:
        """Code can be searched without its history, so a failure here is a note and not an error."""
        snapshot = self._engine.snapshot()
        if report.error or snapshot is None:
            return
        project, failure = Reader(snapshot).project(report.project), None
        update = HistoryUpdate(writer, snapshot, project, self._on_progress)
        try:
            with closing(repositories_of(project)) as repositories:
                update.run(repositories)
        except SourceError as error:
            failure = error.message
            report.notes.append(f"history was not read: {failure}")
        if update.has_changes or failure != project.history_error:
            writer.put(project_record(project._replace(history_error=failure, revision=os.urandom(8).hex())))
            writer.commit()
