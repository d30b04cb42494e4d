"""Copies the projects of one index into another, whichever engines they use. No source is read.

As in an update, every commit leaves a consistent project, though perhaps a partial one. An engine cannot return a
record's terms, so they are derived again: words and trigrams from the text, and the rest from the stored symbols. For
a large project, worker processes do that.
"""

import os
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from multiprocessing import get_context, parent_process
from typing import NamedTuple

from codeloupe.engine.protocol import Engine, Record, Snapshot, Writer
from codeloupe.errors import CodeloupeError, DamagedIndexError, RecordTooLargeError, StorageError, UsageError
from codeloupe.indexing.catalog import Catalog
from codeloupe.indexing.mirrors import mirror_folder, share_mirror
from codeloupe.indexing.pipeline.project_writer import ProjectWriter
from codeloupe.indexing.pipeline.ranks import PROJECT_SLOT_BITS, new_slots
from codeloupe.indexing.pipeline.records import FileData, assemble_record
from codeloupe.indexing.pipeline.tasks import for_tasks
from codeloupe.indexing.reports import FileProblem, Progress, ProjectUpdate, UpdateResult
from codeloupe.languages import restore_analysis
from codeloupe.store.branches import FileVersion, read_whole_state, table_record
from codeloupe.store.commits import (
    Account,
    account_record,
    commit_record,
    commits_of,
    page_record,
    read_account,
    read_commit,
    read_page,
)
from codeloupe.store.compression import decompress
from codeloupe.store.files import FIRST_CHUNK_PART, ORIGINAL_PART, SYMBOLS_PART, FileInfo, StoredFile
from codeloupe.store.manifest import Row, read_manifest
from codeloupe.store.projects import Project
from codeloupe.store.reader import Place, Reader, open_reader, within
from codeloupe.text.quantities import counted

# Starting a worker costs as much as copying this much source.
_BYTES_PER_WORKER = 4 << 20
_COMMITS_PER_BATCH = 100_000
_BATCH_BYTES = 1 << 20
_BATCH_FILES = 256


def copy_index(
    source: Engine, target: Engine, *, replace: bool, workers: int, on_progress: Callable[[Progress], None]
) -> UpdateResult:
    """The target keeps its other projects. One of the same name is an error, unless `replace`."""
    started = time.monotonic()
    if os.path.realpath(source.folder) == os.path.realpath(target.folder):
        raise UsageError(f"{source.location} cannot be copied to itself")
    projects = open_reader(source).projects
    known = Reader(snapshot).projects if (snapshot := target.snapshot()) else {}
    if not replace and (clashes := [name for name in projects if name in known]):
        more = f" and {counted(len(clashes) - 1, 'more project')}" * (len(clashes) > 1)
        raise UsageError(f"{target.location} already has {clashes[0]}{more}", hint="Add --replace to overwrite.")
    slots = new_slots({name: each.slot for name, each in (known or projects).items()}, projects, PROJECT_SLOT_BITS)
    reports = []
    with target.writer() as writer:
        for name in projects:
            with writer.lease(name):
                snapshot = source.snapshot()
                if snapshot and (project := Reader(snapshot).projects.get(name)):
                    project = _with_mirror(project._replace(slot=slots[name]), target)
                    if replaced := known.get(name):
                        project = project.with_rules_of(replaced)
                    Catalog(target.folder).save(project)
                    reports.append(_ProjectCopy(snapshot, writer, project, on_progress).run(workers))
    return UpdateResult(projects=reports, took_s=time.monotonic() - started)


def _with_mirror(project: Project, target: Engine) -> Project:
    """A git URL's mirror belongs to the index. If it is not on this machine, the next update fetches it."""
    if not project.url:
        return project
    moved = project._replace(source=mirror_folder(target.folder, project.name))
    old, new = project.root, moved.root
    if os.path.isdir(old) and old != new:
        try:
            shutil.rmtree(new, ignore_errors=True)
            shutil.copytree(old, new, symlinks=True)
        except OSError as error:
            raise StorageError(
                f"cannot copy the mirror of {project.name} to {new}: {error.strerror or error}"
            ) from None
        share_mirror(moved)
    return moved


class _ProjectCopy:
    def __init__(
        self, snapshot: Snapshot, writer: Writer, project: Project, on_progress: Callable[[Progress], None]
    ) -> None:
        self._snapshot = snapshot
        self._writer = writer
        self._project = project
        self._on_progress = on_progress
        self._report = ProjectUpdate(project=project.name)
        self._changes = ProjectWriter(writer, project._replace(updated_at=None), {})
        self._rows = read_manifest(snapshot, project.name)
        branches = read_whole_state(snapshot, project, self._rows)
        self._waiting: dict[str, tuple[str, Row, bool]] = {
            **{row.key: (path, row, False) for (path, _), row in branches.apart.items() if row.key},
            **{row.key: (path, row, True) for path, row in self._rows.items() if row.key},
        }
        """The records still to be copied, each with its path, its row, and whether the work tree has it."""
        self._apart: dict[FileVersion, Row] = {version: row for version, row in branches.apart.items() if not row.key}
        if project.branches:
            state = branches._replace(apart=self._apart)
            self._changes.before_commit = lambda: writer.put(table_record(project.name, state, self._changes.rows))

    def run(self, workers: int) -> ProjectUpdate:
        self._writer.delete_project(self._project.name)
        for path, row in self._rows.items():
            if not row.key:
                self._changes.set(path, row)
        self._copy_files(workers)
        self._copy_commits()
        self._on_progress(Progress(project=self._project.name, stage="saving"))
        self._changes.project = self._changes.project._replace(updated_at=self._project.updated_at)
        self._changes.commit()
        return self._report

    def _copy_files(self, workers: int) -> None:
        report, files = self._report, len(self._waiting)
        size = sum(row.size for _, row, _ in self._waiting.values())
        workers = min(workers, size // _BYTES_PER_WORKER)
        with closing(_copied_records(for_tasks(self._project), self._originals(), workers)) as records:
            for record in records:
                path, row, is_current = self._waiting.pop(record.key)
                try:
                    self._changes.put(record)
                    report.added += 1
                except RecordTooLargeError as error:
                    row = Row(slot=row.slot, content_id=row.content_id, problem=error.message)
                    report.left_out.append(FileProblem(path=path, reason=error.message))
                if is_current:
                    self._changes.set(path, row)
                else:
                    self._apart[path, row.content_id] = row
                report.bytes_read += row.size
                done = {"files_done": files - len(self._waiting), "bytes_done": report.bytes_read}
                self._on_progress(
                    Progress(project=report.project, stage="copying", files_total=files, bytes_total=size, **done)
                )
                self._changes.commit_if_due()
        if self._waiting:
            raise DamagedIndexError(f"{report.project} has lost {counted(len(self._waiting), 'file')}")

    def _originals(self) -> Iterator["_Original"]:
        for hit in self._snapshot.find(within(Place(self._project.name, ""))).hits:
            info = StoredFile(hit).info
            if info.key in self._waiting:
                _, row, is_current = self._waiting[info.key]
                yield _Original(info, hit.parts(range(FIRST_CHUNK_PART + info.chunks)), row.slot, is_current)

    def _copy_commits(self) -> None:
        name, count = self._project.name, 0
        account = read_account(self._snapshot, name)
        # The graphs are recorded last, so that after an interruption an update reads the history afresh.
        self._writer.put(account_record(name, Account(dict.fromkeys(account.graphs))))
        for folder, graph in account.graphs.items():
            for key in graph.pages if graph else ():
                self._writer.put(page_record(name, folder, read_page(self._snapshot, key)))
            for hit in self._snapshot.find(commits_of(name, folder)).hits:
                self._writer.put(commit_record(name, folder, read_commit(hit)))
                if (count := count + 1) % _COMMITS_PER_BATCH == 0:
                    self._changes.commit()
                if count % 1000 == 0:
                    self._on_progress(Progress(project=name, stage="history", commits_done=count))
        self._writer.put(account_record(name, account))


class _Original(NamedTuple):
    info: FileInfo
    parts: list[bytes]
    slot: int
    is_current: bool


def _copied_records(project: Project, originals: Iterable[_Original], workers: int) -> Generator[Record, None, None]:
    """In order. Memory is bounded, since no more than two batches for each worker are under way."""
    if not workers:
        yield from (_record(project, original) for original in originals)
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
    under_way: deque[Future[list[Record]]] = deque()
    try:
        for batch in _batches(originals):
            under_way.append(pool.submit(_records, project, batch))
            if len(under_way) == 2 * workers:
                yield from under_way.popleft().result()
        while under_way:
            yield from under_way.popleft().result()
    except BrokenProcessPool:
        raise CodeloupeError("a worker died while copying", hint="If memory ran out, try fewer --workers.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(originals: Iterable[_Original]) -> Iterator[list[_Original]]:
    batch, size = [], 0
    for original in originals:
        batch.append(original)
        size += original.info.size
        if size >= _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _start_worker() -> None:
    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _records(project: Project, batch: list[_Original]) -> list[Record]:
    return [_record(project, original) for original in batch]


def _record(project: Project, original: _Original) -> Record:
    info, parts, slot, is_current = original
    text = b"".join(map(decompress, parts[FIRST_CHUNK_PART:]))
    analysis = restore_analysis(info.language, text, decompress(parts[SYMBOLS_PART])) if info.form == "text" else None
    data = FileData(text, analysis, decompress(parts[ORIGINAL_PART]))
    return assemble_record(project, info, slot, data, is_current=is_current)
