"""One file's work: what a worker is asked, and what it answers."""

import os
from typing import TYPE_CHECKING, NamedTuple

from codeloupe.engine.protocol import Record
from codeloupe.sources.folder import Entry, open_file, read_link
from codeloupe.store.manifest import Row
from codeloupe.store.projects import Project
from codeloupe.text.decoding import BINARY_PROBE_BYTES, is_binary
from codeloupe.text.paths import path_bytes

if TYPE_CHECKING:
    from codeloupe.indexing.records import Content
    from codeloupe.languages import Analyser


class Task(NamedTuple):
    project: Project
    entry: Entry
    slot: int
    known: Row | None = None
    """The row in the index, if its record is still right for the same bytes and time."""
    plain: bool = False
    """Leave the parser out, since this file has defeated it."""


class Outcome(NamedTuple):
    row: Row
    record: Record | None = None
    """`None` if the file was left out, or if its record is right as it is."""
    retry: bool = False
    """Something went wrong that may not go wrong at the next update."""


def run_task(task: Task, analyser: "Analyser") -> Outcome:
    from codeloupe.indexing.records import build_record

    try:
        content = _read(task)
    except OSError as error:
        return Outcome(Row(slot=task.slot, problem=f"cannot be read: {error.strerror}"), retry=True)
    if task.known and (task.known.content_id, task.known.mtime_ns) == (content.content_id, content.mtime_ns):
        return Outcome(task.known)
    record, row = build_record(task.project, task.entry.path, task.slot, content, None if task.plain else analyser)
    if content.form == "oversize":
        limit = task.project.max_file_bytes
        row = row._replace(problem=f"found by path only: larger than the limit of {limit:,} bytes (--max-file-size)")
    return Outcome(row, record)


def _read(task: Task) -> "Content":
    from codeloupe.indexing.records import Content, content_id

    root, entry, limit = os.fsdecode(path_bytes(task.project.source)), task.entry, task.project.max_file_bytes
    if entry.is_link:
        target = path_bytes(read_link(root, entry.path))
        return Content("link", target, len(target), entry.mtime_ns, content_id(target))
    with open_file(root, entry.path) as file:
        size = os.fstat(file.fileno()).st_size
        raw = file.read(BINARY_PROBE_BYTES) if size > limit else file.read()
    if max(size, len(raw)) > limit:
        return Content("binary" if is_binary(raw) else "oversize", b"", size, entry.mtime_ns, f"size-{size}")
    return Content("binary" if is_binary(raw) else "text", raw, len(raw), entry.mtime_ns, content_id(raw))
