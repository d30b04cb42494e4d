"""A project's history as its pages ask for it: logs, commits, old files, diffs and blame, under the project's paths.

Paths and revisions come straight from requests. What does not exist and what may not be shown are the same
NotFoundError, and no result names a path that may not be shown.
"""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import NamedTuple

from codeloupe.errors import NotFoundError, UsageError
from codeloupe.history.diff import Hunk, TooLargeError, diff_texts, patch
from codeloupe.sources.cache import Cache
from codeloupe.sources.vcs.protocol import BlameRun, Change, Commit, History, TreeEntry, Version
from codeloupe.sources.vcs.repositories import Mount, Repositories
from codeloupe.text.decoding import decode, is_binary
from codeloupe.text.quantities import size_text

# Each is some 20 MB when full.
_CACHED_LOG_ENTRIES = 100_000
_CACHED_DIFF_LINES = 100_000
MAX_COMPARED_BYTES = 64_000_000
"""Of a file that is compared or blamed: a request holds several copies of it."""

_SUBMODULE = "Subproject commit "

_Side = tuple[Version, bytes | None]


class LogEntry(NamedTuple):
    commit: Commit
    path: str
    """The name that the file had in that commit."""


class LogPage(NamedTuple):
    entries: list[LogEntry]
    has_more: bool
    is_folder: bool


@dataclass(frozen=True)
class FileDiff:
    """`old` or `new` is None where the file does not exist. Contents can differ with no hunks: in line ends, say."""

    old: Version | None
    new: Version | None
    is_binary: bool
    is_identical: bool
    hunks: tuple[Hunk, ...]

    @property
    def is_submodule(self) -> bool:
        lines = [line.text for hunk in self.hunks[:1] for line in hunk.lines[:3]]
        return bool(lines) and all(line.startswith(_SUBMODULE) for line in lines)


class BlameLine(NamedTuple):
    commit: Commit | None
    """None for a line that is not committed yet."""
    path: str | None
    """The file's name in that commit; None if it was then outside the project."""
    line: int
    """The line's number in that commit."""
    before: Version | None
    """The file just before that commit; None if the commit added it."""


class ProjectHistory:
    """A `revision` is a commit id, a branch or a tag, perhaps followed by `^` or `~N`; None is the current commit."""

    def __init__(self, repositories: Repositories, *, encoding: str | None = None) -> None:
        self._repositories = repositories
        self._encoding = encoding
        self._logs: Cache[tuple[list[Version], bool]] = Cache(_CACHED_LOG_ENTRIES)
        self._diffs: Cache[tuple[Hunk, ...]] = Cache(_CACHED_DIFF_LINES)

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

    def log(
        self, path: str, revision: str | None = None, *, start: int = 0, limit: int | None = 25, changes: bool = False
    ) -> LogPage:
        """The commits that touched a folder, or a file under any of its names, newest first."""
        start = max(start, 0)
        stop = None if limit is None else start + max(limit, 0)
        mount, versions, is_folder = self._shown_log(path, revision, None if stop is None else stop + 1)
        page = versions[start:stop]
        commits = mount.history.commits([found.commit for found in page], changes=changes)
        commits = self._with_shown_changes(mount, commits)
        entries = [LogEntry(commit, found.path) for commit, found in zip(commits, page, strict=True)]
        return LogPage(entries, stop is not None and len(versions) > stop, is_folder)

    def versions(self, path: str, revision: str | None = None) -> list[str]:
        """The ids of all the commits of `log`. The first call walks the repository's whole history."""
        return [found.commit for found in self._shown_log(path, revision, None)[1]]

    def count(self, path: str, revision: str | None = None) -> int:
        return len(self.versions(path, revision))

    def _shown_log(self, path: str, revision: str | None, count: int | None) -> tuple[Mount, list[Version], bool]:
        """A log under the project's names, up to the first name that may not be shown; and whether it is a folder's."""
        mount, version = self._locate(path, revision)
        entry = mount.history.entry(version) or _last_entry(mount.history, version)
        if entry is None:
            raise NotFoundError(f"{path or 'the project'} has no history", hint="It has never been committed.")
        versions = self._versions(mount, version, entry.kind != "folder", count)
        names = self._repositories.shown(mount, {found.path for found in versions} - {version.path})
        names[version.path] = path
        shown = takewhile(lambda found: found.path in names, versions)
        return mount, [Version(found.commit, names[found.path]) for found in shown], entry.kind == "folder"

    def _versions(self, mount: Mount, version: Version, follow: bool, count: int | None) -> list[Version]:
        """At least the first `count` of a log: reading all of it would walk the repository's whole history."""
        versions, complete = self._logs.get((mount.folder, version)) or ([], False)
        if not complete and (count is None or len(versions) < count):
            with closing(mount.history.log(version, follow=follow)) as found:
                versions = list(islice(found, None if count is None else min(count, 1 << 31)))
            complete = count is None or len(versions) < count
            # A log that ends at a commit with no parents may yet grow: a shallow clone can be deepened.
            may_grow = complete and versions and not mount.history.commits([versions[-1].commit])[0].parents
            known = (versions[:-1], False) if may_grow else (versions, complete)
            self._logs.put((mount.folder, version), known, len(versions))
        return versions

    def commit(self, path: str, revision: str | None = None) -> Commit:
        """One commit of the repository that holds `path`, with all that it changed in the project."""
        mount, version = self._locate(path, revision)
        [commit] = self._with_shown_changes(mount, mount.history.commits([version.commit], changes=True))
        if mount.below and not commit.changes:
            raise NotFoundError(f"commit {commit.id[:12]} changes nothing in this project")
        return commit

    def describe(self, path: str, revision: str | None = None) -> Commit:
        """As `commit`, without the changes, which can take seconds to find."""
        mount, version = self._locate(path, revision)
        if not mount.below:
            return mount.history.commits([version.commit])[0]
        # The project is a folder of a larger repository, whose other commits are none of its readers' business.
        return self.log(mount.folder.removesuffix("/"), version.commit, limit=1).entries[0].commit

    def parents(self, path: str, commit: Commit) -> list[str]:
        """In a folder of a larger repository, each parent gives way to its last commit that touched the project."""
        if not self._locate(path, commit.id)[0].below:
            return list(commit.parents)
        found = []
        for parent in commit.parents:
            with suppress(NotFoundError):
                found.append(self.describe(path, parent).id)
        return list(dict.fromkeys(found))

    def _with_shown_changes(self, mount: Mount, commits: list[Commit]) -> list[Commit]:
        paths = {path for commit in commits for change in commit.changes for path in change[1:] if path}
        names = self._repositories.shown(mount, paths)

        def shown(changes: Sequence[Change]) -> Iterator[Change]:
            for kind, path, old_path in changes:
                new, old = names.get(path), names.get(old_path or "")
                if new:
                    yield Change("added" if old_path and not old else kind, new, old)
                elif old:
                    yield Change("deleted", old)

        return [replace(commit, changes=tuple(shown(commit.changes))) for commit in commits]

    def entry(self, path: str, revision: str | None = None) -> TreeEntry:
        """Whether `path` was a file, link, folder or submodule at a revision."""
        mount, version = self._locate(path, revision)
        entry = mount.history.entry(version)
        if entry is None:
            raise _absent(path, version)
        return entry._replace(path=path)

    def nearest_entry(self, path: str, revision: str | None = None) -> TreeEntry:
        """As `entry`, but where the revision lacks `path`, the deepest folder above it that it has."""
        mount, version = self._locate(path, revision)
        if entry := mount.history.entry(version):
            return entry._replace(path=path)
        # From the top down, so that git is asked as often as the tree is deep, however long the path.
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
        names = self._repositories.shown(mount, [entry.path for entry in entries if entry.kind != "folder"])
        folders = [entry.path for entry in entries if entry.kind == "folder"]
        names |= self._repositories.shown(mount, folders, are_folders=True)
        return [entry._replace(path=names[entry.path]) for entry in entries if entry.path in names]

    def read(self, path: str, revision: str | None = None, *, max_bytes: int | None = None) -> bytes:
        """A file's bytes at a revision, or the first `max_bytes` of them. A link's are the path it points to."""
        mount, version = self._locate(path, revision)
        raw = _content(mount.history, version, max_bytes)
        if raw is None:
            raise _absent(path, version)
        return raw

    def diff(
        self, path: str, old: str | None, new: str | None, *, old_path: str | None = None, context: int | None = 3
    ) -> FileDiff:
        """How a file differs between two revisions. With `old` None, what commit `new` did to it.

        `old_path` is its name at `old`, if another. `context` None keeps every unchanged line.
        """
        return self._compare(*self._sides(path, old, new, old_path), context)

    def diffs_of(self, path: str, commit: Commit) -> Callable[[Change], FileDiff]:
        """Gives the difference for each change of a commit that `self.commit(path, ...)` returned."""
        mount, _ = self._locate(path, commit.id)

        def side(commit_id: str, name: str) -> _Side:
            return Version(commit_id, name), _compared(mount.history, Version(commit_id, mount.inner(name)))

        def diff(change: Change) -> FileDiff:
            after = side(commit.id, change.path)
            before = side(commit.parents[0], change.old_path or change.path) if commit.parents else (after[0], None)
            return self._compare(before, after, 3)

        return diff

    def _compare(self, old: _Side, new: _Side, context: int | None) -> FileDiff:
        (before, old_raw), (after, new_raw) = old, new
        binary = is_binary(old_raw or b"") or is_binary(new_raw or b"")
        hunks = () if binary else self._diffs.get((before, after, context))
        if hunks is None:
            hunks = diff_texts(self._text(old_raw), self._text(new_raw), context=context)
            weight = sum(1 + len(line.text) // 100 for hunk in hunks for line in hunk.lines)
            self._diffs.put((before, after, context), hunks, weight)
        return FileDiff(
            None if old_raw is None else before, None if new_raw is None else after, binary, old_raw == new_raw, hunks
        )

    def patch(self, path: str, old: str | None, new: str | None, *, old_path: str | None = None) -> bytes:
        """The same difference as `diff`, as a patch of the original bytes."""
        (before, old_raw), (after, new_raw) = self._sides(path, old, new, old_path)
        return patch(before.path, old_raw, after.path, new_raw)

    def _sides(self, path: str, old: str | None, new: str | None, old_path: str | None) -> tuple[_Side, _Side]:
        after = self._side(path, new)
        if old is None:
            commit = self.commit(path, after[0].commit)
            old = commit.parents[0] if commit.parents else None
            old_path = next((change.old_path for change in commit.changes if change.path == path), None)
        before = (after[0], None) if old is None else self._side(old_path or path, old)
        if before[1] is None and after[1] is None:
            raise _absent(path, after[0])
        return before, after

    def blame(self, path: str, revision: str | None = None, *, text: bytes | None = None) -> list[BlameLine]:
        """Who wrote each line of a file.

        `text` is the decoded text being shown, if it may differ from the revision's, as a work tree's file may.
        The result then has one item for each line of `text`.
        """
        mount, version = self._locate(path, revision)
        raw = _compared(mount.history, version)
        if raw is None:
            raise _absent(path, version)
        if is_binary(raw):
            raise UsageError(f"{path} is binary, so it has no lines to blame")
        runs = mount.history.blame(version, raw)
        commits = {commit.id: commit for commit in mount.history.commits(list({run.origin.commit for run in runs}))}
        paths = {found.path for run in runs for found in (run.origin, run.before) if found}
        names = self._repositories.shown(mount, paths)

        def described(run: BlameRun, offset: int) -> BlameLine:
            name = run.before and names.get(run.before.path)
            before = Version(run.before.commit, name) if run.before and name else None
            return BlameLine(commits[run.origin.commit], names.get(run.origin.path), run.origin_line + offset, before)

        committed = self._text(raw)
        lines = [described(run, offset) for run in runs for offset in range(run.length)][: _count_lines(committed)]
        if text is None or text == committed:
            return lines
        head = Version(version.commit, path)
        for hunk in reversed(diff_texts(committed, text, context=0)):
            at = hunk.old_start - bool(hunk.old_count)
            added = range(hunk.new_start, hunk.new_start + hunk.new_count)
            lines[at : at + hunk.old_count] = [BlameLine(None, path, number, head) for number in added]
        return lines

    def close(self) -> None:
        self._repositories.close()

    def _locate(self, path: str, revision: str | None) -> tuple[Mount, Version]:
        """The repository that holds `path`, and that repository's names for the revision and the path."""
        mount = self._repositories.holding(path)
        if mount is None:
            raise NotFoundError(f"{path or 'the project'} has no history", hint="It is not in a git repository.")
        commit = mount.history.resolve(revision)
        if commit is None:
            raise NotFoundError("the repository has no commits" if revision is None else f"no revision {revision!r}")
        return mount, Version(commit, mount.inner(path))

    def _side(self, path: str, revision: str | None) -> _Side:
        mount, version = self._locate(path, revision)
        return Version(version.commit, path), _compared(mount.history, version)

    def _text(self, raw: bytes | None) -> bytes:
        return decode(raw or b"", self._encoding).text


def _content(history: History, version: Version, max_bytes: int | None) -> bytes | None:
    entry = history.entry(version)
    if entry is None or entry.kind == "folder":
        return None
    if entry.kind == "submodule":
        return f"{_SUBMODULE}{entry.id}\n".encode()  # as git shows it in a diff
    return history.read(entry.id, max_bytes=max_bytes)


def _compared(history: History, version: Version) -> bytes | None:
    raw = _content(history, version, MAX_COMPARED_BYTES + 1)
    if raw and len(raw) > MAX_COMPARED_BYTES:
        raise TooLargeError(f"the file is over {size_text(MAX_COMPARED_BYTES)}, too large to compare or blame")
    return raw


def _last_entry(history: History, version: Version) -> TreeEntry | None:
    """What was at a path before it was deleted."""
    with closing(history.log(version, follow=False)) as log:
        deletion = next(log, None)
    parents = history.commits([deletion.commit])[0].parents if deletion else ()
    return next(filter(None, (history.entry(Version(parent, version.path)) for parent in parents)), None)


def _count_lines(text: bytes) -> int:
    return text.count(b"\n") + (text[-1:] not in b"\n")


def _absent(path: str, version: Version) -> NotFoundError:
    return NotFoundError(f"no {path} at revision {version.commit[:12]}")
