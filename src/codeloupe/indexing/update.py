"""The ways an index changes: projects are updated, or forgotten."""

import time
from collections.abc import Callable, Collection, Mapping

from codeloupe.engine.protocol import Engine, Writer
from codeloupe.errors import SourceError
from codeloupe.indexing.folder_update import FolderUpdate
from codeloupe.indexing.pool import default_workers
from codeloupe.indexing.project_writer import ProjectWriter
from codeloupe.indexing.reports import Progress, ProjectUpdate, UpdateResult
from codeloupe.indexing.requests import Request, requested_projects
from codeloupe.store.manifest import read_manifest
from codeloupe.store.projects import Project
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
            reports = [self._update(writer, project) for project in self.check(request)]
        return UpdateResult(projects=reports, took_s=time.monotonic() - started)

    def refresh(self, name: str, only: Collection[str] | None = None) -> ProjectUpdate:
        """Updates one known project or, with `only`, those of its files and folders."""
        with self._engine.writer(wait_s=self._wait_s) as writer:
            return self._update(writer, open_reader(self._engine).project(name), only)

    def forget(self, name: str) -> None:
        open_reader(self._engine).project(name)
        with self._engine.writer(wait_s=self._wait_s) as writer:
            writer.delete_project(name)
            writer.commit()

    def _known(self) -> Mapping[str, Project]:
        snapshot = self._engine.snapshot()
        return Reader(snapshot).projects if snapshot else {}

    def _update(self, writer: Writer, project: Project, only: Collection[str] | None = None) -> ProjectUpdate:
        snapshot = self._engine.snapshot()
        changes = ProjectWriter(writer, project, read_manifest(snapshot, project.name) if snapshot else {})
        try:
            update = FolderUpdate(changes, self._on_progress)
            report = update.run(index_folder=self._engine.folder, workers=self._workers, only=only)
            changes.project = changes.project._replace(updated_at=time.time(), error=None)
        except SourceError as error:
            report = ProjectUpdate(project=project.name, error=error.message)
            changes.project = changes.project._replace(error=error.message)
        self._on_progress(Progress(project=project.name, stage="saving"))
        changes.commit()
        return report
