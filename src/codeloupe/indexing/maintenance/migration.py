"""Brings an index of an older format up to date, from what it stores. No source is read.

Whoever writes to an index migrates it first, and readers never do: they must be able to answer from any format. Each
step of each project is one commit, which includes `Project.format`. So after a kill or a full disk every project is
whole, in one format or the other, and the next writer goes on. The engine records the new format with the first of
these commits, and from then on older releases refuse the index.

To change the format: raise `engine.protocol.FORMAT`, add a step to `_STEPS`, and save an index in `tests/formats`.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from codeloupe.engine.plan import EVERYTHING, Term, every
from codeloupe.engine.protocol import FORMAT, Engine, Record, Snapshot, Writer
from codeloupe.errors import DamagedIndexError
from codeloupe.indexing.reports import Progress
from codeloupe.store.branches import read_whole_state, table_record
from codeloupe.store.manifest import LFS_POINTER, Row, manifest_records, read_manifest
from codeloupe.store.projects import Project, find_project, project_record
from codeloupe.store.reader import Reader
from codeloupe.store.terms import tag, trigram_term

_Key = TypeVar("_Key")


def migrate(engine: Engine, writer: Writer, name: str, on_progress: Callable[[Progress], None]) -> None:
    """The caller holds the project's lease."""
    while (snapshot := engine.snapshot()) and (project := find_project(snapshot, name)) and project.format < FORMAT:
        on_progress(Progress(project=name, stage="migrating"))
        try:
            records = list(_STEPS[project.format](snapshot, project, on_progress))
        except DamagedIndexError:
            return  # Any use of the project reports this, and it must not stand in the way of a repair.
        for record in records:
            writer.put(record)
        writer.put(project_record(project._replace(format=project.format + 1)))
        writer.commit()


def _from_format_1(snapshot: Snapshot, project: Project, on_progress: Callable[[Progress], None]) -> Iterator[Record]:
    """Marks the rows of LFS pointers, and forgets the branches' tips, whose trees were listed without submodules.

    Files that were taken for damaged UTF-8 may be in the project's encoding, so the next update reads them again.
    All else that is new in format 2 is an addition, which the next update of the project writes.
    """
    from codeloupe.indexing.pipeline.records import LFS_POINTER_BYTES, is_lfs_pointer

    rows = read_manifest(snapshot, project.name)
    plan = every([tag("project", project.name), *(Term("words", word) for word in ("version", "spec", "oid", "size"))])
    files = [file for file in Reader(snapshot).find(plan, view=EVERYTHING).files if file.info.size < LFS_POINTER_BYTES]
    sizes, pointers = list(accumulate(file.info.size for file in files)), set()
    for done, (file, size) in enumerate(zip(files, sizes, strict=True), 1):
        if is_lfs_pointer(file.text()):
            pointers.add(file.info.key)
        counts = {"files_done": done, "files_total": len(files), "bytes_done": size, "bytes_total": sizes[-1]}
        on_progress(Progress(project=project.name, stage="migrating", **counts))
    plan = every([tag("project", project.name), Term("trigrams", trigram_term("\ufffd".encode()))])
    damaged = {file.info.key for file in Reader(snapshot).find(plan, view=EVERYTHING).files}

    def mended(rows: Mapping[_Key, Row]) -> dict[_Key, Row]:
        marked = {each: row._replace(problem=LFS_POINTER) for each, row in rows.items() if row.key in pointers}
        return marked | {each: row._replace(reading="") for each, row in rows.items() if row.key in damaged}

    changed = mended(rows)
    yield from manifest_records(project.name, rows | changed, rows)
    if project.branches:
        branches = read_whole_state(snapshot, project, rows)
        state = branches._replace(tips=[""] * len(branches.tips), apart=branches.apart | mended(branches.apart))
        yield table_record(project.name, state, rows)


_STEPS = {1: _from_format_1}
"""By the format that each starts from. A step gives the records that are to replace those of the same keys."""
