"""Makes a project's file records anew from what they store. No source is read, and no parser runs.

An engine cannot return a record's terms, so they are derived again: words and trigrams from the text, and the rest
from the stored symbols.
"""

from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from codeloupe._core import decompress
from codeloupe.engine.protocol import Record, Snapshot
from codeloupe.errors import DamagedIndexError
from codeloupe.indexing.pipeline.records import FileData, assemble_record
from codeloupe.languages import restore_analysis
from codeloupe.store.branches import FileVersion
from codeloupe.store.files import FIRST_CHUNK_PART, ORIGINAL_PART, SYMBOLS_PART, FileInfo, StoredFile
from codeloupe.store.manifest import Row
from codeloupe.store.projects import Project
from codeloupe.store.reader import Place, within
from codeloupe.text.quantities import counted

_BATCH_BYTES = 1 << 20
_BATCH_FILES = 256


class ListedFile(NamedTuple):
    path: str
    row: Row
    is_current: bool
    """The work tree has it, and not just branches."""


def listed_files(rows: Mapping[str, Row], apart: Mapping[FileVersion, Row]) -> dict[str, ListedFile]:
    """By key, the files of a manifest and of the branches that have records."""
    return {
        **{row.key: ListedFile(path, row, False) for (path, _), row in apart.items() if row.key},
        **{row.key: ListedFile(path, row, True) for path, row in rows.items() if row.key},
    }


_Batch = list[tuple[FileInfo, list[bytes], ListedFile]]


def rewritten_records(
    snapshot: Snapshot, project: Project, files: Mapping[str, ListedFile], workers: int
) -> Generator[Record, None, None]:
    """One for each of `files`. Memory is bounded, since no more than two batches for each worker are under way."""
    under_way: deque[Future[list[Record]]] = deque()
    pool = ThreadPoolExecutor(workers or 1)
    try:
        for batch in _batches(snapshot, project, files):
            under_way.append(pool.submit(_records, project, batch))
            if len(under_way) > 2 * workers:
                yield from under_way.popleft().result()
        while under_way:
            yield from under_way.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(snapshot: Snapshot, project: Project, files: Mapping[str, ListedFile]) -> Iterator[_Batch]:
    batch: _Batch = []
    waiting, size = dict(files), 0
    for hit in snapshot.find(within(Place(project.name, ""))).hits:
        info = StoredFile(hit).info
        if listed := waiting.pop(info.key, None):
            batch.append((info, hit.parts(range(FIRST_CHUNK_PART + info.chunks)), listed))
            size += info.size
        if size >= _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch, size = [], 0
    yield batch
    if waiting:
        raise DamagedIndexError(f"{project.name} has lost {counted(len(waiting), 'file')}")


def _records(project: Project, batch: _Batch) -> list[Record]:
    records = []
    for info, parts, listed in batch:
        text, symbols = b"".join(map(decompress, parts[FIRST_CHUNK_PART:])), decompress(parts[SYMBOLS_PART])
        analysis = restore_analysis(info.language, text, symbols) if info.form == "text" else None
        data = FileData(text, analysis, decompress(parts[ORIGINAL_PART]))
        records.append(assemble_record(project, info, listed.row.slot, data, is_current=listed.is_current))
    return records
