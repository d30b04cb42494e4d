"""Brings one project in line with its folder, reading only the files that may have changed."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing, nullcontext
from functools import cache

from codeloupe.errors import SourceError
from codeloupe.indexing.branch_update import list_bare
from codeloupe.indexing.pool import run_tasks
from codeloupe.indexing.project_writer import ProjectWriter
from codeloupe.indexing.read_ahead import ReadAhead
from codeloupe.indexing.reports import FileProblem, Progress, ProjectUpdate
from codeloupe.indexing.slots import FILE_SLOT_BITS, new_slots
from codeloupe.indexing.tasks import Outcome, Task, for_tasks
from codeloupe.languages import analyser_version
from codeloupe.sources.folder import Entry, Listing, scan_folder
from codeloupe.sources.vcs.git.layout import is_bare
from codeloupe.sources.vcs.repositories import Repositories
from codeloupe.store.manifest import Row
from codeloupe.text.paths import path_bytes

# Some file systems keep times to two seconds, so a file this young may change again under the same stamp.
_YOUNG_NS = 2_000_000_000
# Up to this many, trying each as a path's start is quicker than looking up each of its folders.
_FEW_PLACES = 50


class FolderUpdate:
    def __init__(self, writer: ProjectWriter, on_progress: Callable[[Progress], None]) -> None:
        self._writer = writer
        self._on_progress = on_progress
        self._report = ProjectUpdate(project=writer.project.name)
        self._analyser_version = cache(analyser_version)
        self._gone: Counter[str] = Counter()
        self._started_ns = time.time_ns()

    def run(
        self, repositories: Repositories, *, index_folder: str, workers: int, only: Collection[str] | None = None
    ) -> ProjectUpdate:
        """With `only`, just those files and folders are looked at. The caller commits."""
        self._on_progress(Progress(project=self._report.project, stage="scanning"))
        is_repository = is_bare(repositories.root)
        if self._writer.project.url and not is_repository:
            raise SourceError(f"{self._writer.project.url} has yet to be fetched")
        self._writer.project = self._writer.project._replace(is_bare=is_repository)
        if self._writer.project.is_bare:
            listing, only = list_bare(repositories, self._writer.rows), None
        else:
            listing = self._scan(index_folder, only)
        self._remove_missing(listing, only)
        self._read(self._tasks(listing.entries), workers)
        report, rows = self._report, self._writer.rows
        report.deleted = self._gone.total()
        report.left_out = [
            FileProblem(path=path, reason=row.problem or "") for path, row in rows.items() if row.left_out
        ]
        report.unchanged = sum(bool(row.key) for row in rows.values()) - report.added - report.changed - report.renamed
        return report

    def _scan(self, index_folder: str, only: Collection[str] | None) -> Listing:
        project = self._writer.project
        root = os.fsdecode(path_bytes(project.source))
        listing = scan_folder(root, excludes=project.excludes, skip=[index_folder], only=only)
        try:
            status, names = os.stat(root), os.listdir(root)
        except OSError as error:
            raise SourceError(f"cannot read the folder {project.source}: {error.strerror}") from None
        identity = f"{status.st_dev}:{status.st_ino}"
        if project.files and identity != project.root_identity:
            # A bare mount point is on another device, and may hold a note or a dot file.
            is_elsewhere = not project.root_identity.startswith(f"{status.st_dev}:")
            tops = {path_bytes(path.partition("/")[0]) for path in self._writer.rows}
            if tops.isdisjoint(map(os.fsencode, names)) and (is_elsewhere or all(name[0] == "." for name in names)):
                raise SourceError(
                    f"{project.source} is not the folder that was indexed, and has none of its files; "
                    "its disk may not be mounted (`codeloupe forget` lets it start afresh)"
                )
        elsewhere = [folder for folder in project.repositories if only is not None and not _lies_in(folder, set(only))]
        nested = tuple(sorted({*elsewhere, *listing.repositories}))
        self._writer.project = project._replace(root_identity=identity, repositories=nested)
        return listing

    def _remove_missing(self, listing: Listing, only: Collection[str] | None) -> None:
        rows = self._writer.rows
        unknown = {item.path for item in listing.left_out if item.unreadable}
        notes = {item.path: item.reason for item in listing.left_out}
        places = set(only or ())
        starts = tuple(places) if len(places) < _FEW_PLACES else ""
        looked_at = (
            rows.keys()
            if only is None
            else {path for path in rows if path.startswith(starts) and _lies_in(path, places)}
        )
        for path in looked_at - {entry.path for entry in listing.entries}:
            if rows[path].key and unknown and _lies_in(path, unknown):
                notes.pop(path, None)
            elif rows[path].key or path not in notes:
                if rows[path].key:
                    self._gone[rows[path].content_id] += 1
                self._writer.set(path, None)
        for path, reason in notes.items():
            self._writer.set(path, Row(problem=reason))

    def _tasks(self, entries: list[Entry]) -> list[Task]:
        rows, project = self._writer.rows, for_tasks(self._writer.project)
        stale: list[tuple[Entry, Row | None]] = []
        for entry in entries:
            row = rows.get(entry.path)
            if row is None or row.reading != self.reading(row):
                stale.append((entry, None))
            elif row.stamp != entry.stamp:
                stale.append((entry, row))
        taken = {entry.path: row.slot for entry, _ in stale if (row := rows.get(entry.path)) and row.key}
        if len(taken) < len(stale):
            taken = {path: row.slot for path, row in rows.items() if row.key}
        slots = new_slots(taken, [entry.path for entry, _ in stale], FILE_SLOT_BITS)
        return [Task(project, entry, slots[entry.path], known) for entry, known in stale]

    def reading(self, row: Row) -> str:
        """All that would give a file another record though its bytes stayed the same."""
        project = self._writer.project
        if row.size > project.max_file_bytes:
            return f"over {project.max_file_bytes}"
        version = self._analyser_version(row.language) if row.form == "text" else row.form
        return f"{version} {project.encoding}" if row.fallback_encoding else version or "none"

    def _read(self, tasks: list[Task], workers: int) -> None:
        report, done, total = self._report, 0, sum(task.entry.size for task in tasks)
        self._writer.files_waiting = len(tasks)
        with closing(ReadAhead(run_tasks(tasks, workers))) as outcomes:
            for finished in outcomes:
                if finished:
                    self._take(*finished)
                    done += 1
                    report.bytes_read += finished[0].entry.size
                self._on_progress(
                    Progress(
                        project=report.project,
                        stage="indexing",
                        files_done=done,
                        files_total=len(tasks),
                        bytes_done=report.bytes_read,
                        bytes_total=total,
                    )
                )
                if finished and done < len(tasks):
                    self._writer.commit_if_due(outcomes.meanwhile if workers else nullcontext)

    def _take(self, task: Task, outcome: Outcome) -> None:
        path, row, report = task.entry.path, outcome.row, self._report
        if not outcome.retry:
            young = not task.entry.repository and abs(self._started_ns - task.entry.mtime_ns) < _YOUNG_NS
            row = row._replace(stamp="" if young else task.entry.stamp, reading=self.reading(row))
        old = self._writer.rows.get(path)
        if outcome.record and old and old.key:
            report.changed += 1
        elif outcome.record and self._gone[row.content_id]:
            self._gone[row.content_id] -= 1
            report.renamed += 1
        elif outcome.record:
            report.added += 1
        self._writer.set(path, row, outcome.record)


def _lies_in(path: str, places: set[str]) -> bool:
    while path and path not in places:
        path = path.rpartition("/")[0]
    return path in places
