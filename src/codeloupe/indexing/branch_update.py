"""Brings a project's branches in line with its repositories, reading only versions that the index lacks.

A version of a file has one record: the work tree's if the work tree has it, and otherwise one kept *apart*. Each
commit rewrites the table of `store.branches`, so that it is true of the records beside it even during an update.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import cache

from codeloupe.engine.protocol import Snapshot
from codeloupe.indexing.pool import run_tasks
from codeloupe.indexing.project_writer import ProjectWriter
from codeloupe.indexing.read_ahead import ReadAhead
from codeloupe.indexing.reports import Progress
from codeloupe.indexing.slots import FILE_SLOT_BITS, new_slots
from codeloupe.indexing.tasks import Task, for_tasks
from codeloupe.sources.folder import Entry, Listing
from codeloupe.sources.vcs.protocol import Ref
from codeloupe.sources.vcs.repositories import Mount, Repositories
from codeloupe.store.branches import BranchState, BranchTable, FileVersion, read_state, table_key, table_record
from codeloupe.store.manifest import Row
from codeloupe.store.terms import digest


class BranchUpdate:
    def __init__(self, writer: ProjectWriter, snapshot: Snapshot | None) -> None:
        """Made before the work tree is updated, while the rows of `writer` are still those of `snapshot`."""
        self._writer = writer
        self._tips, self._masks, self._apart, self._links = read_state(snapshot, writer.project)
        if snapshot and writer.project.branches:
            table = BranchTable(snapshot, writer.project)
            for path, row in writer.rows.items():
                if row.key and (mask := table.mask_of(row.key)):
                    self._masks[path, row.content_id] = mask
                    if row.form == "link":
                        self._links.add((path, row.content_id))
        writer.before_commit = self._write_table

    def run(
        self,
        repositories: Repositories,
        reading: Callable[[Row], str],
        workers: int,
        on_progress: Callable[[Progress], None],
    ) -> None:
        """`reading` is what a row's field of that name must be for its record to be right."""
        project = self._writer.project
        if not project.branch_globs and not project.branches:
            return
        mounts = repositories.mounts(project.repositories)
        branches: dict[str, list[tuple[Mount, Ref]]] = {}
        for mount in mounts:
            for ref in repositories.branches(mount):
                branches.setdefault(ref.name, []).append((mount, ref))
        self._follow_tips(repositories, branches)
        self._release()
        stale = [
            version
            for version in self._masks
            if not self._is_current(version)
            and ((row := self._apart.get(version)) is None or row.reading != reading(row))
        ]
        tasks = self._tasks(sorted(stale), mounts, [max(ref.time_s for _, ref in refs) for refs in branches.values()])
        done, bytes_done, total = 0, 0, sum(task.entry.size for task in tasks)
        with closing(ReadAhead(run_tasks(tasks, workers))) as outcomes:
            for finished in outcomes:
                if finished:
                    entry, (row, record, retry) = finished[0].entry, finished[1]
                    row = row if retry else row._replace(reading=reading(row))
                    self._apart[entry.path, entry.stamp] = self._writer.put_file(row, record) if record else row
                    done, bytes_done = done + 1, bytes_done + entry.size
                    self._writer.commit_if_due(outcomes.meanwhile if workers else nullcontext)
                counts = {"files_done": done, "files_total": len(tasks), "bytes_done": bytes_done, "bytes_total": total}
                on_progress(Progress(project=project.name, stage="branches", **counts))

    def _follow_tips(self, repositories: Repositories, branches: Mapping[str, Sequence[tuple[Mount, Ref]]]) -> None:
        """Lists the trees of tips that are new. A branch at a known tip takes over that tip's files."""
        project = self._writer.project
        tips = [
            digest(*project.excludes, *(f"{mount.folder}/{mount.below}/{ref.commit}" for mount, ref in refs))
            for refs in branches.values()
        ]
        if (tips, tuple(branches)) == (self._tips, project.branches):
            return
        bits: dict[str, int] = {}
        for number, tip in enumerate(tips):
            bits[tip] = bits.get(tip, 0) | 1 << number

        @cache
        def moved(mask: int) -> int:
            return sum({bits.get(tip, 0) for number, tip in enumerate(self._tips) if mask >> number & 1})

        masks = {version: kept for version, mask in self._masks.items() if (kept := moved(mask))}
        for tip, refs in dict(zip(tips, branches.values(), strict=True)).items():
            if tip not in self._tips:
                # Where repositories overlap, the inner one comes last, and has the path.
                files = {file.path: file for mount, ref in refs for file in repositories.files(mount, ref.commit)}
                for path, kind, content_id in files.values():
                    masks[path, content_id] = masks.get((path, content_id), 0) | bits[tip]
                    if kind == "link":
                        self._links.add((path, content_id))
        self._tips, self._masks = tips, masks
        self._writer.project = project._replace(branches=tuple(branches))
        self._writer.delete(table_key(project.name))

    def _tasks(self, versions: list[FileVersion], mounts: Sequence[Mount], times_s: Sequence[int]) -> list[Task]:
        if not versions:
            return []
        taken = {path: row.slot for (path, _), row in self._apart.items() if row.key}
        taken |= {path: row.slot for path, row in self._writer.rows.items() if row.key}
        slots, project = (
            new_slots(taken, [path for path, _ in versions], FILE_SLOT_BITS),
            for_tasks(self._writer.project),
        )
        tasks: dict[FileVersion, Task] = {}
        for mount in mounts:
            wanted = [version for version in versions if version not in tasks and version[0].startswith(mount.folder)]
            sizes = mount.history.sizes({content_id for _, content_id in wanted})
            for version in wanted:
                path, content_id = version
                if content_id in sizes:
                    mtime_ns = times_s[self._masks[version].bit_length() - 1] * 10**9
                    entry = Entry(
                        path, sizes[content_id], mtime_ns, content_id, version in self._links, mount.history.location
                    )
                    tasks[version] = Task(project, entry, slots[path], is_current=False)
        for version in versions:
            if version not in tasks:
                self._apart.setdefault(version, Row(problem="its content is missing from the repository"))
        return list(tasks.values())

    def _is_current(self, version: FileVersion) -> bool:
        row = self._writer.rows.get(version[0])
        return row is not None and bool(row.key) and row.content_id == version[1]

    def _release(self) -> None:
        """Gives up the records that the work tree has taken over, and deletes those that no branch has any more."""
        for version, row in list(self._apart.items()):
            if self._is_current(version):
                del self._apart[version]
            elif version not in self._masks:
                del self._apart[version]
                if row.key:
                    self._writer.delete(row.key)

    def _write_table(self) -> None:
        self._release()
        if self._tips:
            state = BranchState(self._tips, self._masks, self._apart, self._links)
            self._writer.put(table_record(self._writer.project.name, state, self._writer.rows), changes_files=False)


def list_bare(repositories: Repositories, rows: Mapping[str, Row]) -> Listing:
    """The files of a bare repository's current commit, which stand in for a work tree."""
    [mount] = repositories.mounts(())
    head = mount.history.resolve(None)
    if head is None:
        return Listing()
    files, mtime_ns = repositories.files(mount, head), int(mount.history.commits([head])[0].date.timestamp()) * 10**9
    sizes = {row.content_id: row.size for row in rows.values() if row.key}
    sizes |= mount.history.sizes({file.id for file in files} - sizes.keys())
    location = mount.history.location
    return Listing(
        [Entry(path, sizes.get(id_, 0), mtime_ns, id_, kind == "link", location) for path, kind, id_ in files]
    )
