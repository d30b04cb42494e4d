"""One project's update, in two steps that each end in a commit. The caller holds the project's lease."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import closing

from codeloupe.engine.protocol import Commits, Writer
from codeloupe.errors import DamagedIndexError, IndexBusyError, SourceError, StorageError
from codeloupe.indexing.branch_update import BranchUpdate
from codeloupe.indexing.folder_update import FolderUpdate
from codeloupe.indexing.history_update import HistoryUpdate
from codeloupe.indexing.project_writer import ProjectWriter
from codeloupe.indexing.reports import Progress, ProjectUpdate
from codeloupe.store.histories import repositories_of
from codeloupe.store.manifest import Manifests
from codeloupe.store.projects import Project, find_project, project_record

# A routine update that finds nothing commits only to keep the project's age honest, and only this often.
_IDLE_COMMIT_S = 600


class Unsaved(Exception):
    """Writing failed, with `files` of the project still to be read."""

    def __init__(self, error: StorageError, project: Project, files: int) -> None:
        self.error, self.project, self.files = error, project, files


def update_files(
    engine: Commits,
    writer: Writer,
    project: Project,
    workers: int,
    on_progress: Callable[[Progress], None],
    only: Collection[str] | None = None,
    *,
    routine: Manifests | None = None,
    with_branches: bool | None = None,
) -> ProjectUpdate:
    """The work tree and the branches or, with `only`, those files and folders.

    `routine` marks one of a long series of small updates, and keeps what they read. With `only`, branches keep their
    tips and gain the records that they lack. `with_branches` also moves them or, if false, leaves them alone.
    """
    snapshot = engine.snapshot()
    changes = ProjectWriter(writer, project, (routine or Manifests()).read(snapshot, project.name) if snapshot else {})
    branches, repositories = BranchUpdate(changes, snapshot), repositories_of(project)
    try:
        try:
            update = FolderUpdate(changes, on_progress)
            report = update.run(repositories, workers=workers, only=only)
            if only is None or with_branches:
                branches.follow_refs(repositories)
            if with_branches is not False:
                branches.read_versions(repositories, update.reading, workers, on_progress)
            if only is None:
                changes.project = changes.project._replace(applied_rules=project.rules_digest)
            if project.fetch_error:
                raise SourceError(project.fetch_error)
            report.notes += changes.project.notes
            changes.project = changes.project._replace(updated_at=time.time(), error=None)
        except SourceError as error:
            report = ProjectUpdate(project=project.name, error=project.fetch_error or error.message)
            changes.project = changes.project._replace(error=report.error)
        if not (routine and _is_idle(changes, find_project(snapshot, project.name))):
            on_progress(Progress(project=project.name, stage="saving"))
            changes.commit()
    except (DamagedIndexError, IndexBusyError):
        raise
    except StorageError as error:
        raise Unsaved(error, project, changes.files_waiting) from error
    return report


def update_history(
    engine: Commits, writer: Writer, report: ProjectUpdate, on_progress: Callable[[Progress], None]
) -> None:
    """Code can be searched without its history, so a failure here is a note and not an error."""
    snapshot = engine.snapshot()
    project, failure = find_project(snapshot, report.project), None
    if report.error or snapshot is None or project is None:
        return
    update = HistoryUpdate(writer, snapshot, project, on_progress)
    try:
        with closing(repositories_of(project)) as repositories:
            update.run(repositories)
    except SourceError as error:
        failure = error.message
        report.notes.append(f"history was not read: {failure}")
    if update.has_changes or failure != project.history_error:
        writer.put(project_record(project._replace(history_error=failure, revision=os.urandom(8).hex())))
        writer.commit()


def _is_idle(changes: ProjectWriter, stored: Project | None) -> bool:
    return (
        not changes.has_changes
        and stored is not None
        and stored == changes.project._replace(updated_at=stored.updated_at)
        and (changes.project.updated_at or 0) - (stored.updated_at or 0) < _IDLE_COMMIT_S
    )
