"""Writing to the embedded index. One tantivy commit covers terms, text and catalog, so readers see all or nothing."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from codeloupe.engine.embedded.folder import IndexFolder, storage_errors
from codeloupe.engine.embedded.schema import create_index, documents, open_index
from codeloupe.engine.protocol import Record, Writer

_HEAP_BYTES_PER_THREAD = 400_000_000
# One of tantivy's threads keeps up with about three analysing processes.
_CORES_PER_THREAD = 4
_MOST_THREADS = 4

# Tantivy's merge policy, which its Python binding does not let us set: segments of up to 10,000 * 2**0.75 documents
# are all in the lowest tier, and a tier is merged once it has eight.
_LOWEST_TIER_DOCUMENTS = 16_818
_SEGMENTS_PER_MERGE = 8


@contextmanager
def open_writer(folder: IndexFolder, wait_s: float) -> Iterator[Writer]:
    folder.create()
    with folder.locked(wait_s):
        writer = _EmbeddedWriter(folder)
        try:
            yield writer
        except BaseException:
            writer.abandon()
            raise
        writer.close()


class _EmbeddedWriter:
    def __init__(self, folder: IndexFolder) -> None:
        self._folder = folder
        with storage_errors(folder.path, "write to"):
            if folder.commit_stamp() is None:
                create_index(folder.engine)
            self._index = open_index(folder.engine)
            self._open()

    def put(self, record: Record) -> None:
        with storage_errors(self._folder.path, "write to"):
            self._writer.delete_documents_by_term("owner", record.key)
            for document in documents(record):
                self._writer.add_document(document)

    def delete(self, key: str) -> None:
        with storage_errors(self._folder.path, "write to"):
            self._writer.delete_documents_by_term("owner", key)

    def delete_project(self, project: str) -> None:
        with storage_errors(self._folder.path, "write to"):
            self._writer.delete_documents_by_term("project", project)

    def commit(self) -> None:
        with storage_errors(self._folder.path, "write to"):
            self._writer.commit()

    def close(self) -> None:
        with storage_errors(self._folder.path, "write to"):
            self._writer.wait_merging_threads()
            self._merge_lowest_tier()

    def abandon(self) -> None:
        with suppress(ValueError, RuntimeError):  # The error that brought us here is the one to report.
            self._writer.rollback()
        del self._writer

    def _open(self) -> None:
        threads = min(_MOST_THREADS, 1 + (os.cpu_count() or 1) // _CORES_PER_THREAD)
        self._writer = self._index.writer(_HEAP_BYTES_PER_THREAD * threads, threads)

    def _merge_lowest_tier(self) -> None:
        """Merges the lowest tier now if that would lift it out of the way of small updates.

        Otherwise a few one-file updates would fill the tier, and the last of them would rewrite most of the index.
        """
        with open(self._folder.commit_file, "rb") as commit:
            segments = json.load(commit)["segments"]
        alive = [segment["max_doc"] - (segment["deletes"] or {}).get("num_deleted_docs", 0) for segment in segments]
        lowest = [count for count in alive if count <= _LOWEST_TIER_DOCUMENTS]
        if sum(lowest) <= _LOWEST_TIER_DOCUMENTS:
            return
        self._open()
        for number in range(_SEGMENTS_PER_MERGE - len(lowest)):
            self.put(Record(f"filler-{os.urandom(8).hex()}-{number}", "", {}, b""))
            self.commit()
        self._writer.wait_merging_threads()
