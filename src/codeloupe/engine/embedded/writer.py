"""Writing to the embedded index. One tantivy commit covers terms, text and catalog, so readers see all or nothing."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import tantivy

from codeloupe.engine.embedded import merging
from codeloupe.engine.embedded.folder import IndexFolder, storage_errors
from codeloupe.engine.embedded.schema import build_schema, documents
from codeloupe.engine.permissions import follow_mark
from codeloupe.engine.protocol import Record
from codeloupe.errors import StorageError

_HEAP_BYTES_PER_THREAD = 400_000_000
# One of tantivy's threads keeps up with about three analysing processes.
_CORES_PER_THREAD = 4
_MOST_THREADS = 4
_PERMISSIONS_POLL_S = 0.05
_ROLLBACK_WAIT_S = 2.0
# Two merges always empty the lowest tier (see `merging.filler_segments`), unless they fail, as on a full disk.
_MOST_LIFTING_MERGES = 2
_PURGE_ATTEMPTS = 4


@contextmanager
def open_writer(folder: IndexFolder, wait_s: float) -> Iterator["_EmbeddedWriter"]:
    folder.create()
    with folder.locked(wait_s), _following_mark(folder):
        writer = _EmbeddedWriter(folder)
        try:
            yield writer
            writer.close()
        except BaseException:
            writer.abandon()
            folder.release_reserve()
            raise
        folder.keep_reserve()


@contextmanager
def _following_mark(folder: IndexFolder) -> Iterator[None]:
    """Keeps correcting the permissions of tantivy's files, which its background merges create at any time."""
    done = threading.Event()

    def keep() -> None:
        while not done.wait(_PERMISSIONS_POLL_S):
            follow_mark(folder.path, "engine")

    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        follow_mark(folder.path, skip="mirrors")


class _EmbeddedWriter:
    def __init__(self, folder: IndexFolder) -> None:
        self._folder = folder
        self._idle = threading.Event()
        """Unset while a call runs in another thread. `Thread.is_alive` is wrong once a `join` was interrupted."""
        self._idle.set()
        self._keys: set[str] = set()
        self._pending_documents = self._pending_bytes = 0
        with storage_errors(folder.path, "write to"):
            if folder.commit_stamp() is None:
                tantivy.Index(build_schema(), folder.engine)
                folder.keep_reserve()
            self._index = folder.open()
            self._open()
            self._before = self._index.searcher()
            folder.remove_leftovers()

    def lease(self, project: str, *, wait_s: float = 0) -> AbstractContextManager[None]:
        return nullcontext()  # The folder's lock covers every project.

    def put(self, record: Record) -> None:
        with self._writing():
            # Delete only if the key exists: tantivy applies each deletion to every later segment, which is slow.
            if record.key in self._keys or self._before.doc_freq("owner", record.key):
                self._writer.delete_documents_by_term("owner", record.key)
            self._keys.add(record.key)
            for document in documents(record):
                self._writer.add_document(document)
                self._pending_documents += 1
            self._pending_bytes += sum(map(len, record.terms.values()))

    def delete(self, key: str) -> None:
        with self._writing():
            self._writer.delete_documents_by_term("owner", key)

    def delete_project(self, project: str) -> None:
        with self._writing():
            self._writer.delete_documents_by_term("project", project)

    def commit(self) -> None:
        with self._writing():
            is_building = merging.is_large(self._pending_bytes)
            if is_building and merging.is_past_first_commits(segments := self._segments()):
                self._add_fillers(merging.fillers_for(self._pending_documents, segments))
            self._commit()
            if is_building and merging.is_due_during_a_build(segments := self._segments()):
                self._start_merge(segments)

    def purge(self) -> None:
        """Has every segment that holds deleted documents merged, which alone takes them out of its files."""
        with self._writing():
            for attempts_left in reversed(range(_PURGE_ATTEMPTS)):
                self._interruptibly(self._writer.wait_merging_threads)
                self._open(threads=1)  # Each thread makes a segment of its own.
                if not (size := merging.ballast_size(self._segments())):
                    return
                if not attempts_left:
                    raise StorageError(f"cannot purge the index in {self._folder.path}", hint="Its disk may be full.")
                self._add_fillers(size, merging.BALLAST)
                self.delete(merging.BALLAST)
                for _ in range(merging.SEGMENTS_PER_MERGE - 1):
                    self._add_fillers(1)
                    self._commit()

    def close(self) -> None:
        with self._writing():
            self._interruptibly(self._writer.wait_merging_threads)
            if self._can_purge_much():
                self._open()
                self.delete(merging.FILLER)
                self._commit()
                self._interruptibly(self._writer.wait_merging_threads)
            for _ in range(_MOST_LIFTING_MERGES):
                if merging.is_heavy(merging.lowest_tier(segments := self._segments())):
                    self._open()
                    self._start_merge(segments)
                    self._interruptibly(self._writer.wait_merging_threads)
            self._folder.remove_leftovers()  # A merge that failed may have left files.

    def abandon(self) -> None:
        """Drops what is not committed. If that takes long it is left to finish alone, or to the next writer."""

        def roll_back() -> None:
            try:
                self._writer.rollback()
            finally:
                self._writer.wait_merging_threads()  # This alone gives up tantivy's own lock.

        if self._idle.is_set():
            with suppress(StorageError, RuntimeError), self._writing():
                self._interruptibly(roll_back, _ROLLBACK_WAIT_S)
        if self._idle.is_set():
            with suppress(StorageError), self._writing():
                self._folder.remove_leftovers()

    def _writing(self) -> AbstractContextManager[None]:
        return storage_errors(self._folder.path, "write to")

    def _open(self, threads: int = 0) -> None:
        threads = threads or min(_MOST_THREADS, 1 + (os.cpu_count() or 1) // _CORES_PER_THREAD)
        self._writer = self._index.writer(_HEAP_BYTES_PER_THREAD * threads, threads)

    def _segments(self) -> list[merging.Segment]:
        return merging.list_segments(self._folder.commit_file)

    def _can_purge_much(self) -> bool:
        self._index.reload()
        searcher, segments = self._index.searcher(), self._segments()
        count = searcher.doc_freq("owner", merging.FILLER)
        if not (count and merging.is_much_dead(sum(segment.dead for segment in segments), segments, count)):
            return False
        found = searcher.search(tantivy.Query.term_query(self._index.schema, "owner", merging.FILLER), count)
        fillers = Counter(address.segment_ord for _, address in found.hits)
        return merging.is_much_dead(merging.dead_held_up(segments, fillers), segments, fillers.total())

    def _commit(self) -> None:
        self._pending_documents = self._pending_bytes = 0
        with self._folder.upgrading_format():
            self._interruptibly(self._writer.commit)
        follow_mark(self._folder.path, "engine")

    def _start_merge(self, segments: list[merging.Segment]) -> None:
        for count in merging.filler_segments(segments):
            self._add_fillers(count)
            self._commit()

    def _add_fillers(self, count: int, owner: str = merging.FILLER) -> None:
        for _ in range(count):
            self._writer.add_document(tantivy.Document(owner=owner))

    def _interruptibly(self, call: Callable[[], object], timeout_s: float | None = None) -> None:
        """Runs a long native call in another thread, so that this one can still handle Ctrl-C."""
        failures: list[BaseException] = []

        def run() -> None:
            try:
                call()
            except BaseException as error:
                failures.append(error)
            self._idle.set()

        self._idle.clear()
        threading.Thread(target=run, daemon=True).start()
        self._idle.wait(timeout_s)
        if failures:
            raise failures[0]
