"""The rule of a file's history: the commits that made the file what it is, under all its names, along every parent.

Going back from a commit that has the file:

- If a parent has the same file (name, content and mode), the commit did nothing to it, and the history goes on in that
  parent alone. So a change that a merge discarded is not in it.
- Otherwise the commit is in the history, which goes on in every parent that has the file, under whatever name.
- Where no parent has it, the file begins. A copy, or a new file under an old one's name, inherits nothing.

`step_of` applies the rule to one commit, and `Trace` follows files through such steps. A log makes the steps for its
one file as it goes. `hist:` follows all files at once, through steps that the index has stored.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from codeloupe.cancellation import check_cancelled
from codeloupe.sources.vcs.protocol import Changeset, Delta, History, Scope, TreeEntry, Version

_Label = TypeVar("_Label")


class Step(NamedTuple):
    """What one commit means for the histories of files."""

    commit: str
    parents: Sequence[str]
    changed: Sequence[str]
    """The files whose history it is in."""
    sources: Mapping[str, Sequence[tuple[int, str]]]
    """Where a file's history goes on: a parent's number, and the file's name there. By default, `[(0, path)]`."""


class FileCommit(NamedTuple):
    """One entry of a file's history."""

    version: Version
    parents: Sequence[str]
    sources: list[Version]
    """The file in those parents that have it."""


def step_of(history: History, scope: Scope, changeset: Changeset, *, is_whole: bool) -> Step:
    """For the files among the changeset's deltas, which are all that it has in `scope` if `is_whole`.

    A file that was moved into `scope` begins there.
    """
    commit, parents, deltas = changeset
    if not deltas:
        return Step(commit, parents, (), {})

    @cache
    def renames(number: int) -> Mapping[str, str]:
        found = deltas if is_whole and number == 0 else history.compare(parents[number], commit, scope.path)
        return history.renames(parents[number], commit, [delta for delta in found if scope.holds(delta.path)])

    changed, sources = [], {}
    for delta in deltas:
        if scope.holds(delta.path):
            is_changed, found = _sources(history, scope, changeset, delta, renames)
            if is_changed:
                changed.append(delta.path)
            if found != [(0, delta.path)]:
                sources[delta.path] = found
    return Step(commit, parents, changed, sources)


def _sources(
    history: History, scope: Scope, changeset: Changeset, delta: Delta, renames: Callable[[int], Mapping[str, str]]
) -> tuple[bool, list[tuple[int, str]]]:
    """Whether the commit changed one file, and where that file's history goes on."""
    (commit, parents, _), (path, in_first, new) = changeset, delta
    if new is None:
        return False, []
    olds = [file_at(history, Version(parent, path)) if n else in_first for n, parent in enumerate(parents)]
    if new in olds:
        # Blame goes on in the first parent with the same content, even if its mode is another.
        same_content = [old and old.id for old in olds].index(new.id)
        return False, [(number, path) for number in sorted({same_content, olds.index(new)})]
    found = []
    for number, old in enumerate(olds):
        name = path if old else None
        if not name and number:
            name = _name_in_subtree(history, parents[number], Version(commit, path))
        if (name := name or renames(number).get(path)) and scope.holds(name):
            found.append((number, name))
    return True, found


def _name_in_subtree(history: History, parent: str, version: Version) -> str | None:
    """The file's name in a parent whose whole tree a merge put into a folder, as `git subtree` does.

    That is no rename where the merge has a file of the old name too, as it often has a `README`.
    """
    names = version.path.split("/")
    for depth in range(1, len(names)):
        folder, name = "/".join(names[:depth]), "/".join(names[depth:])
        if file_at(history, Version(parent, name)) and all(
            history.entry(Version(version.commit, f"{folder}/{entry.path}"))
            for entry in history.entries(Version(parent, ""), recursive=False)
        ):
            return name
    return None


def file_at(history: History, version: Version) -> TreeEntry | None:
    entry = history.entry(version)
    return None if entry is None or entry.kind == "folder" else entry


class Trace(Generic[_Label]):
    """Follows files back through commits. Each file carries labels, which say whose history it is part of."""

    def __init__(self) -> None:
        self.pending: dict[str, dict[str, frozenset[_Label]]] = {}
        """The commits that are still to be passed, each with the files that are followed there."""

    def add(self, commit: str, files: dict[str, frozenset[_Label]]) -> None:
        """Takes `files` over. The smaller table is merged into the larger, so a step costs only what it changed."""
        if files:
            fewer, more = sorted((self.pending.get(commit, {}), files), key=len)
            for path, labels in fewer.items():
                more[path] = more[path] | labels if path in more else labels
            self.pending[commit] = more

    def follow(self, step: Step) -> dict[str, frozenset[_Label]]:
        """Passes one commit, and gives the followed files that it changed."""
        files = self.pending.pop(step.commit, {})
        changed = {path: files[path] for path in step.changed if path in files}
        turning = [(files.pop(path), sources) for path, sources in step.sources.items() if path in files]
        if step.parents:
            self.add(step.parents[0], files)
        for labels, sources in turning:
            for number, path in sources:
                self.add(step.parents[number], {path: labels})
        return changed


def file_history(history: History, scope: Scope, version: Version) -> Generator[FileCommit, None, None]:
    """The history of one file, newest first. It reads only as far back as the caller does."""
    trace = Trace[None]()
    trace.add(version.commit, {version.path: frozenset()})
    seen: set[Version] = set()
    while trace.pending:
        names, passed = {path for files in trace.pending.values() for path in files}, set()
        with closing(history.walk(list(trace.pending), sorted(names))) as changesets:
            for changeset in changesets:
                check_cancelled()
                commit, parents, deltas = changeset
                passed.add(commit)
                if (files := trace.pending.get(commit)) is None:
                    continue
                followed = changeset._replace(deltas=[delta for delta in deltas if delta.path in files])
                step = step_of(history, scope, followed, is_whole=False)
                for path in trace.follow(step):
                    if (found := Version(commit, path)) not in seen:
                        seen.add(found)
                        sources = step.sources.get(path, [(0, path)])
                        yield FileCommit(found, parents, [Version(parents[n], name) for n, name in sources])
                # Walk anew for a new name, and for a parent that a wrong clock has put before its child.
                is_renamed = any(name not in names for sources in step.sources.values() for _, name in sources)
                if not trace.pending or is_renamed or any(each in passed and each in trace.pending for each in parents):
                    break
