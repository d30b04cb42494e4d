"""Makes file records again from what an index stores of them, in worker processes if there are many.

No engine gives terms back, so they are derived anew: words and trigrams from the text, and the rest from the symbols.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from typing import NamedTuple

from codeloupe.engine.protocol import Hit, Record
from codeloupe.errors import CodeloupeError
from codeloupe.indexing.records import Reading, assemble_record
from codeloupe.languages import restore_analysis
from codeloupe.store.compression import decompress
from codeloupe.store.files import FIRST_CHUNK_PART, ORIGINAL_PART, SYMBOLS_PART, FileInfo, StoredFile
from codeloupe.store.projects import Project

_BATCH_BYTES = 1 << 20
_BATCH_FILES = 256


class Original(NamedTuple):
    info: FileInfo
    parts: list[bytes]
    slot: int
    is_current: bool

    @classmethod
    def read(cls, hit: Hit, slot: int, *, is_current: bool) -> "Original":
        info = StoredFile(hit).info
        return cls(info, hit.parts(range(FIRST_CHUNK_PART + info.chunks)), slot, is_current)


def copied_records(project: Project, originals: Iterable[Original], workers: int) -> Generator[Record, None, None]:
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


def _batches(originals: Iterable[Original]) -> Iterator[list[Original]]:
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


def _records(project: Project, batch: list[Original]) -> list[Record]:
    return [_record(project, original) for original in batch]


def _record(project: Project, original: Original) -> Record:
    info, parts, slot, is_current = original
    text = b"".join(map(decompress, parts[FIRST_CHUNK_PART:]))
    analysis = restore_analysis(info.language, text, decompress(parts[SYMBOLS_PART])) if info.form == "text" else None
    read = Reading(text, analysis, decompress(parts[ORIGINAL_PART]))
    return assemble_record(project, info, slot, read, is_current=is_current)
