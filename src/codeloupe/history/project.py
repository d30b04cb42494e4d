"""A project's history as its readers may see it: logs, commits, old files, diffs and blame, under the project's paths.

Paths and revisions come straight from requests. What does not exist and what may not be shown are the same
NotFoundError, and no result names a path that may not be shown. Where the project is only a part of its repository, no
result names a commit that is not in the project's own log.
"""

import posixpath
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

from cachetools import LRUCache, cachedmethod

from codeloupe.errors import NotFoundError, UsageError
from codeloupe.history.blame import Content, Origin, carried_over, origins
from codeloupe.history.changes import Change, Comparison, FileDiff, shown_changes
from codeloupe.history.diff import Hunk, TooLargeError, diff_texts, line_before, patch
from codeloupe.history.log import end_notes, folder_source, last_state, later_name, log_of
from codeloupe.sources.vcs.lineage import file_history
from codeloupe.sources.vcs.protocol import Commit, Scope, TreeEntry, Version
from codeloupe.sources.vcs.repositories import Mount, Repositories
from codeloupe.text.decoding import decode, is_binary
from codeloupe.text.quantities import size_text

# Of log entries, of lines of diffs and of lines of blame. Each cache is some 20 MB when full.
_CACHED_ITEMS = 100_000
MAX_COMPARED_BYTES = 64_000_000
"""Of a file that is compared or blamed: a request holds several copies of it."""

_LOCK = attrgetter("_lock")


class LogEntry(NamedTuple):
    commit: Commit
    path: str | None
    """The name that the file had in that commit; None if that name is ignored or excluded today."""
    changes: list[Change] | None


class LogPage(NamedTuple):
    entries: list[LogEntry]
    has_more: bool
    is_folder: bool
    came_from: Version | None
    """At the end of a folder's log, the folder that was moved to make it."""
    notes: list[str]
    """At the end of a log, why it may not be whole."""


class BlameLine(NamedTuple):
    commit: Commit | None
    """None for a line that is not committed yet."""
    path: str | None
    """The file's name in that commit; None if that name is ignored or excluded today."""
    line: int
    """The line's number in that commit."""
    before: Version | None
    """The file just before that commit; None if the commit added it."""


class _Side(NamedTuple):
    """A file at a commit, under the project's name. `entry` is None where there is no such file."""

    version: Version
    entry: TreeEntry | None
    raw: bytes


class ProjectHistory:
    """A `revision` is a commit id, a branch or a tag, perhaps followed by `^` or `~N`; None is the current commit."""

    def __init__(self, repositories: Repositories, *, encoding: str | None = None) -> None:
        self._repositories = repositories
        self._encoding = encoding
        self._lock = threading.Lock()
        self._logs: LRUCache[object, list[Version]] = LRUCache(_CACHED_ITEMS, lambda log: len(log) + 1)
        self._blames: LRUCache[object, list[Origin]] = LRUCache(_CACHED_ITEMS, lambda lines: len(lines) + 1)
        self._diffs: LRUCache[object, tuple[Hunk, ...]] = LRUCache(_CACHED_ITEMS, _weight)

    def is_versioned(self, path: str) -> bool:
        """Whether it is worth offering the history of `path`. Quick enough for every page."""
        return self._repositories.is_versioned(path)

    def top(self, path: str) -> str:
        """The folder within which the revisions of `path` mean something: empty, unless its repository is nested."""
        return self._repositories.top(path)

    def resolve(self, path: str, revision: str | None = None) -> str:
        """The id of a commit of the repository that holds `path`: what a permanent link carries."""
        return self._locate(path, revision)[1].commit

    def branch(self, path: str) -> str | None:
        """The branch that is checked out in the repository that holds `path`, if one is."""
        return self._locate(path, None)[0].history.branch()

    def describe(self, path: str, revision: str | None = None) -> Commit:
        mount, version = self._locate(path, revision)
        return _commits(mount, [version.commit])[0]

    def log(
        self,
        path: str,
        revision: str | None = None,
        *,
        start: int = 0,
        limit: int | None = 25,
        changes: bool = False,
        among: Collection[str] | None = None,
    ) -> LogPage:
        """The history of a file or folder, newest first; or those of its commits whose ids are `among` these."""
        start = max(start, 0)
        stop = None if limit is None else start + max(limit, 0)
        mount, versions, is_folder = self._log(path, revision, None if stop is None or among is not None else stop + 1)
        listed = versions if among is None else [found for found in versions if found.commit in among]
        page, has_more = listed[start:stop], stop is not None and len(listed) > stop
        ids, own = [found.commit for found in page], mount.inner(path)
        names = self._repositories.shown(mount, {found.path for found in page} - {own}) | {own: path}
        changed = [found for found, _ in self._changes(mount, ids)] if changes else [None] * len(ids)
        entries = list(map(LogEntry, _commits(mount, ids), [names.get(found.path) for found in page], changed))
        first = versions[-1] if versions and not has_more else None
        source = folder_source(mount, first) if first and is_folder else None
        notes = end_notes(mount, first, is_folder=is_folder) if first else []
        return LogPage(entries, has_more, is_folder, source and self._outer(mount, source, is_folder=True), notes)

    def versions(self, path: str, revision: str | None = None) -> list[str]:
        """The ids of all the commits of `log`."""
        return [found.commit for found in self._log(path, revision, None)[1]]

    def _log(self, path: str, revision: str | None, count: int | None) -> tuple[Mount, list[Version], bool]:
        """At least the first `count` entries of a log, and whether it is a folder's."""
        mount, version = self._locate(path, revision)
        last = last_state(mount, version)
        if last is None or (entry := self._entry(mount, last)) is None:
            raise NotFoundError(f"{path or 'the project'} has no history", hint="It has never been committed.")
        # The pages after the first share a few longer readings.
        count = count if count is None or count <= 64 else min(1 << count.bit_length(), 1 << 31)
        is_folder = entry.kind == "folder"
        return mount, self._read_log(mount, version, is_folder, count, mount.history.stamp()), is_folder

    @cachedmethod(attrgetter("_logs"), lock=_LOCK)
    def _read_log(
        self, mount: Mount, version: Version, is_folder: bool, count: int | None, stamp: str
    ) -> list[Version]:
        with closing(log_of(mount, version, is_folder=is_folder)) as log:
            return list(islice(log, count))

    def latest(self, path: str, revision: str, tip: str | None = None) -> str | None:
        """What `tip` calls the file or folder that was `path` at `revision`; None if it has no such thing."""
        (mount, version), (_, now) = self._locate(path, revision), self._locate(path, tip)
        name = later_name(mount, version, now.commit) if version.path != mount.scope.path else version.path
        entry = None if name is None else self._entry(mount, Version(now.commit, name))
        found = entry and self._outer(mount, Version(now.commit, entry.path), is_folder=entry.kind == "folder")
        return found.path if found else None

    def commit(self, path: str, revision: str | None = None) -> Comparison:
        """All that one commit of the repository that holds `path` changed in the project, against its first parent."""
        mount, version = self._locate(path, revision, exactly=True)
        top = mount.folder.removesuffix("/")
        [(changes, hidden)], parent = self._changes(mount, [version.commit]), _first_parent(mount, version.commit)
        return Comparison(Version(parent, top) if parent else None, Version(version.commit, top), changes, hidden)

    def _changes(self, mount: Mount, ids: Sequence[str]) -> list[tuple[list[Change], int]]:
        changesets = mount.history.changesets(ids, mount.scope.path)
        pairs = [(next(iter(parents), None), commit, deltas) for commit, parents, deltas in changesets]
        return shown_changes(self._repositories, mount, pairs)

    def compare(self, path: str, old: str | None, new: str | None, *, old_path: str | None = None) -> Comparison:
        """The files that differ between two revisions of a folder. The arguments are those of `diff`."""
        mount, after = self._locate(path, new, exactly=old is None)
        old_path = path if old_path is None else old_path
        old_mount, before = self._locate(old_path, old) if old else (mount, None)
        if old_mount != mount:
            raise UsageError(f"cannot compare {old_path} with {path}: they are in different repositories")
        parent = before.commit if before else _first_parent(mount, after.commit)
        if parent is None:
            deltas = next(mount.history.changesets([after.commit], after.path)).deltas
        else:
            deltas = mount.history.compare(parent, after.commit, after.path if path == old_path else mount.scope.path)
        old_folder, new_folder = (Scope(mount.inner(name)) for name in (old_path, path))
        deltas = [each for each in deltas if (new_folder if each.new else old_folder).holds(each.path)]
        [(changes, hidden)] = shown_changes(self._repositories, mount, [(parent, after.commit, deltas)])
        return Comparison(Version(parent, old_path) if parent else None, Version(after.commit, path), changes, hidden)

    def entry(self, path: str, revision: str | None = None) -> TreeEntry:
        """Whether `path` was a file, link, folder or submodule at a revision."""
        mount, version = self._locate(path, revision)
        if (entry := self._entry(mount, version)) is None:
            raise _absent(path, version)
        return entry._replace(path=path)

    def nearest_entry(self, path: str, revision: str | None = None) -> TreeEntry:
        """As `entry`, but where the revision lacks `path`, the deepest folder above it that it has."""
        mount, version = self._locate(path, revision)
        if entry := self._entry(mount, version):
            return entry._replace(path=path)
        # From the top down, so that the work is bounded by the tree's depth, however long the path.
        nearest = TreeEntry(mount.folder.removesuffix("/"), "folder", version.commit)
        for name in path[len(mount.folder) :].split("/")[:-1]:
            folder = posixpath.join(nearest.path, name)
            entry = mount.history.entry(Version(version.commit, mount.inner(folder)))
            if entry is None or entry.kind != "folder":
                break
            nearest = entry._replace(path=folder)
        return nearest

    def list_folder(self, path: str, revision: str | None = None) -> list[TreeEntry]:
        """A folder's children at a revision."""
        mount, version = self._locate(path, revision)
        entries = mount.history.entries(version, recursive=False)
        if not entries and version.path:
            raise _absent(path, version)
        entries = [entry for entry in entries if not self._repositories.folder.is_secret(entry.id)]
        names = self._repositories.shown(mount, [entry.path for entry in entries if entry.kind != "folder"])
        folders = [entry.path for entry in entries if entry.kind == "folder"]
        names |= self._repositories.shown(mount, folders, are_folders=True)
        return [entry._replace(path=names[entry.path]) for entry in entries if entry.path in names]

    def read(self, path: str, revision: str | None = None, *, max_bytes: int | None = None) -> bytes:
        """A file's bytes at a revision, or the first `max_bytes` of them. A link's are the path it points to."""
        mount, version = self._locate(path, revision)
        if (entry := self._entry(mount, version)) is None or entry.kind == "folder":
            raise _absent(path, version)
        return _content(mount, entry, max_bytes)

    def diff(
        self, path: str, old: str | None, new: str | None, *, old_path: str | None = None, context: int | None = 3
    ) -> FileDiff:
        """How a file differs between two revisions. With `old` None, what commit `new` did to it.

        `old_path` is its name at `old`, if another. `context` None keeps every unchanged line.
        """
        return self._diff(*self._sides(path, old, new, old_path), context)

    def diffs_of(self, comparison: Comparison) -> Callable[[Change], FileDiff]:
        """Gives the difference for each change of a comparison that this object made."""
        mount, _ = self._locate(comparison.new.path, comparison.new.commit)
        return lambda change: self._diff(*self._sides_of(mount, comparison, change), 3)

    def patch(self, path: str, old: str | None, new: str | None, *, old_path: str | None = None) -> bytes:
        """The same difference as `diff` or, for a folder, as `compare`, as a patch of the original bytes."""
        if self.is_folder(path, old, new, old_path=old_path):
            comparison, (mount, _) = self.compare(path, old, new, old_path=old_path), self._locate(path, new)
            pairs = (self._sides_of(mount, comparison, change) for change in comparison.changes)
            return _joined(patch(*before[1:], *after[1:]) for before, after in pairs)
        before, after = self._sides(path, old, new, old_path)
        return patch(*before[1:], *after[1:])

    def is_folder(self, path: str, old: str | None, new: str | None, *, old_path: str | None = None) -> bool:
        """Whether these arguments are for `compare`, and not for `diff`."""
        mount, after = self._locate(path, new)
        entry = mount.history.entry(after)
        if entry is None and old:
            mount, before = self._locate(old_path or path, old)
            entry = mount.history.entry(before)
        elif entry is None and (parent := _first_parent(mount, after.commit)):
            entry = mount.history.entry(Version(parent, after.path))
        return entry is not None and entry.kind == "folder"

    def _sides(self, path: str, old: str | None, new: str | None, old_path: str | None) -> tuple[_Side, _Side]:
        mount, version = self._locate(path, new)
        if old is None:
            commit = self.commit(path, new)
            change = next((each for each in commit.changes if each.path == path), Change("modified", path))
            before, after = self._sides_of(mount, commit, change)
        else:
            old_mount, earlier = self._locate(old_path or path, old)
            before, after = (
                self._side(old_mount, earlier.commit, old_path or path),
                self._side(mount, version.commit, path),
            )
        if before.entry is None and after.entry is None:
            raise _absent(path, version)
        return before, after

    def _sides_of(self, mount: Mount, comparison: Comparison, change: Change) -> tuple[_Side, _Side]:
        after = self._side(mount, comparison.new.commit, change.path)
        if comparison.old is None:
            return _Side(after.version, None, b""), after
        return self._side(mount, comparison.old.commit, change.old_path or change.path), after

    def _side(self, mount: Mount, commit: str, path: str) -> _Side:
        entry = self._entry(mount, Version(commit, mount.inner(path)))
        if entry is None or entry.kind == "folder":
            return _Side(Version(commit, path), None, b"")
        return _Side(Version(commit, path), entry._replace(path=path), _compared(mount, entry))

    def _diff(self, before: _Side, after: _Side, context: int | None) -> FileDiff:
        old, new = before.entry, after.entry
        binary = is_binary(before.raw) or is_binary(after.raw)
        old_text, new_text = (b"", b"") if binary else (self._text(before.raw), self._text(after.raw))
        return FileDiff(
            before.version if old else None,
            after.version if new else None,
            is_binary=binary,
            is_identical=bool(old and new and old.id == new.id),
            is_submodule=all(entry.kind == "submodule" for entry in (old, new) if entry),
            modes=(old.mode, new.mode) if old and new and old.mode != new.mode else None,
            hunks=self._hunks((old, new), old_text, new_text, context),
            old_text=old_text,
            new_text=new_text,
        )

    @cachedmethod(attrgetter("_diffs"), lambda _, entries, old, new, context: (entries, context), _LOCK)
    def _hunks(self, entries: object, old: bytes, new: bytes, context: int | None) -> tuple[Hunk, ...]:
        """`entries` stand for the two texts in the cache."""
        return diff_texts(old, new, context=context)

    def blame(self, path: str, revision: str | None = None, *, text: bytes | None = None) -> list[BlameLine]:
        """Who wrote each line of a file.

        `text` is the decoded text being shown, if it may differ from the revision's, as a work tree's file may.
        The result then has one item for each line of `text`.
        """
        mount, version = self._locate(path, revision)
        _, entry, raw = self._side(mount, version.commit, path)
        if entry is None:
            raise _absent(path, version)
        if is_binary(raw):
            raise UsageError(f"{path} is binary, so it has no lines to blame")
        known, committed = self._origins(mount, version, mount.history.blame_stamp()), self._text(raw)
        lines: Sequence[Origin | None] = known
        if text is not None and text != committed:
            is_converted = mount.history.is_converted(entry._replace(path=version.path))
            text, committed = (mount.history.as_committed(version.path, each) for each in (text, committed))
            lines = carried_over(known, committed, text, is_converted=is_converted)

        commits = {each.id: each for each in _commits(mount, list({line.version.commit for line in known}))}
        befores = {line.before for line in known if line.before}
        names = self._repositories.shown(
            mount, {each.path for each in chain(befores, (line.version for line in known))}
        )
        earlier = {
            each: Version(commit, names[each.path])
            for each in befores
            if each.path in names and (commit := mount.last_commit(each.commit))
        }
        return [
            BlameLine(
                commits[line.version.commit],
                names.get(line.version.path),
                line.line,
                line.before and earlier.get(line.before),
            )
            if line
            else BlameLine(None, path, number, Version(version.commit, path))
            for number, line in enumerate(lines, 1)
        ]

    def is_edited(self, path: str, revision: str | None, text: bytes) -> bool:
        """Whether a work tree's `text` differs from a revision's by more than a checkout's conversions."""
        mount, version = self._locate(path, revision)
        entry, history = self.entry(path, version.commit)._replace(path=version.path), mount.history
        committed = self._text(history.read(entry.id))
        if text == committed or history.is_converted(entry):
            return False
        return history.as_committed(entry.path, text) != history.as_committed(entry.path, committed)

    @cachedmethod(attrgetter("_blames"), lock=_LOCK)
    def _origins(self, mount: Mount, version: Version, stamp: str) -> list[Origin]:
        return origins(mount, version, lambda each: self._read(mount, each))

    def _read(self, mount: Mount, version: Version) -> Content:
        entry = mount.history.entry(version)
        raw = _compared(mount, entry) if entry else b""
        return Content(raw, self._text(raw))

    def before(self, path: str, revision: str | None, line: int) -> tuple[Version, int]:
        """The file just before a commit, and the place there where the commit's `line` came to be."""
        mount, version = self._locate(path, revision, exactly=True)
        if self._entry(mount, version) is None:
            raise _absent(path, version)
        with closing(file_history(mount.history, mount.scope, version)) as entries:
            last = next(entries, None)
        sources = [last.version] if last and last.version != version else last.sources if last else []
        if not sources or (source := self._outer(mount, sources[0])) is None:
            raise NotFoundError(f"that commit added {path}, so there is nothing before it")
        hunks = self.diff(path, source.commit, version.commit, old_path=source.path, context=0).hunks
        return source, line_before(hunks, max(line, 1))

    def _text(self, raw: bytes) -> bytes:
        return decode(raw, self._encoding).text

    def close(self) -> None:
        self._repositories.close()

    def _locate(self, path: str, revision: str | None, *, exactly: bool = False) -> tuple[Mount, Version]:
        """The repository that holds `path`, and that repository's names for the revision and the path.

        A commit that did nothing to the project gives way to the last one that did. With `exactly`, not if it was
        given by its id.
        """
        mount = self._repositories.holding(path)
        if mount is None:
            raise NotFoundError(f"{path or 'the project'} has no history", hint="It is not in a git repository.")
        named = self._repositories.resolve(mount, revision)
        commit = named and mount.last_commit(named)
        if not commit or (exactly and commit != named and revision and str(named).startswith(revision.lower())):
            raise NotFoundError("the repository has no commits" if revision is None else f"no revision {revision!r}")
        return mount, Version(commit, mount.inner(path))

    def _outer(self, mount: Mount, version: Version, *, is_folder: bool = False) -> Version | None:
        """A version as the project names it, if it may be shown."""
        name: str | None = mount.folder.removesuffix("/")
        if version.path != mount.scope.path:
            name = self._repositories.shown(mount, [version.path], are_folders=is_folder).get(version.path)
        commit = mount.last_commit(version.commit)
        return None if name is None or commit is None else Version(commit, name)

    def _entry(self, mount: Mount, version: Version) -> TreeEntry | None:
        entry = mount.history.entry(version)
        return None if entry and self._repositories.folder.is_secret(entry.id) else entry


def _commits(mount: Mount, ids: Sequence[str]) -> list[Commit]:
    """In a part of a repository, each parent gives way to the last commit that changed the project."""
    commits = mount.history.commits(ids)
    if not mount.is_partial:
        return commits
    parents = mount.history.parents_in_log(ids, mount.scope)
    return [replace(commit, parents=parents.get(commit.id, ())) for commit in commits]


def _first_parent(mount: Mount, commit: str) -> str | None:
    parents = mount.history.commits([commit])[0].parents
    return mount.last_commit(parents[0]) if parents else None


def _content(mount: Mount, entry: TreeEntry, max_bytes: int | None) -> bytes:
    if entry.kind == "submodule":
        return f"Subproject commit {entry.id}\n".encode()  # as git shows it in a diff
    return mount.history.read(entry.id, max_bytes=max_bytes)


def _compared(mount: Mount, entry: TreeEntry) -> bytes:
    raw = _content(mount, entry, MAX_COMPARED_BYTES + 1)
    if len(raw) > MAX_COMPARED_BYTES:
        raise TooLargeError(f"the file is over {size_text(MAX_COMPARED_BYTES)}, too large to compare or blame")
    return raw


def _joined(patches: Iterable[bytes]) -> bytes:
    whole = bytearray()
    for each in patches:
        whole += each
        if len(whole) > MAX_COMPARED_BYTES:
            raise TooLargeError(
                f"the patch is over {size_text(MAX_COMPARED_BYTES)}", hint="Ask for a smaller folder's."
            )
    return bytes(whole)


def _weight(hunks: Sequence[Hunk]) -> int:
    return 1 + sum(1 + len(line.text) // 100 for hunk in hunks for line in hunk.lines)


def _absent(path: str, version: Version) -> NotFoundError:
    return NotFoundError(f"no {path} at revision {version.commit[:12]}")
