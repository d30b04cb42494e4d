"""The commits of a file or folder, where it came from and where it went. Paths here are the repository's."""

from collections import Counter
from collections.abc import Generator, Mapping
from contextlib import closing

from codeloupe.sources.vcs.lineage import file_at, file_history
from codeloupe.sources.vcs.protocol import History, Version
from codeloupe.sources.vcs.repositories import Mount


def last_state(mount: Mount, version: Version) -> Version | None:
    """`version` or, if its path is gone, the last that had it."""
    if mount.history.entry(version):
        return version
    deletion = _last_change(mount, version)
    parents = mount.history.commits([deletion])[0].parents if deletion else ()
    return next(filter(mount.history.entry, (Version(parent, version.path) for parent in parents)), None)


def _last_change(mount: Mount, version: Version) -> str | None:
    return mount.history.last_in_log(version.commit, mount.scope._replace(path=version.path))


def log_of(mount: Mount, version: Version, *, is_folder: bool) -> Generator[Version, None, None]:
    """Newest first, each commit with the name that the path had there. A folder's log keeps to one name."""
    if not is_folder:
        commits = set[str]()  # A merge can join two files that one commit changed.
        with closing(file_history(mount.history, mount.scope, version)) as entries:
            for entry in entries:
                if entry.version.commit not in commits:
                    commits.add(entry.version.commit)
                    yield entry.version
    else:
        with closing(mount.history.log(version.commit, mount.scope._replace(path=version.path))) as log:
            yield from (Version(commit, version.path) for commit in log)


def end_notes(mount: Mount, first: Version, *, is_folder: bool) -> list[str]:
    """Why a log that ends at `first` may not be whole."""
    if mount.history.is_cut_off(first.commit):
        return ["The history may go further back: this shallow clone lacks the earlier commits."]
    if not is_folder and _may_be_renamed(mount, first):
        return [
            "The history may go further back: this partial clone lacks the content to tell if the file was renamed."
        ]
    return []


def _may_be_renamed(mount: Mount, first: Version) -> bool:
    """Whether a file that seems to begin at `first` could be one that the same commit seems to delete."""
    if not mount.history.may_lack_content():
        return False
    [(commit, parents, deltas)] = mount.history.changesets([first.commit], mount.scope.path)
    deleted = {delta.path for delta in deltas if not delta.new and mount.scope.holds(delta.path)}
    return bool(deleted and deleted.difference(renames(mount, parents[0], commit).values()))


def folder_source(mount: Mount, first: Version) -> Version | None:
    """The folder that became `first`, a folder as the commit that made it has it."""
    for parent in mount.history.commits([first.commit])[0].parents if first.path != mount.scope.path else ():
        if (folder := _counterpart(first.path, renames(mount, parent, first.commit))) is not None:
            return Version(parent, folder)
    return None


def renames(mount: Mount, old: str, new: str) -> Mapping[str, str]:
    """The old path of each file that was moved within the project."""
    deltas = [delta for delta in mount.history.compare(old, new, mount.scope.path) if mount.scope.holds(delta.path)]
    return mount.history.renames(old, new, deltas)


def _counterpart(folder: str, names: Mapping[str, str]) -> str | None:
    """The folder that most of the files in `folder` are in under their other `names`."""
    votes = Counter(
        f"/{other}".removesuffix(path[len(folder) :])[1:]
        for path, other in sorted(names.items())
        if path.startswith(f"{folder}/") and f"/{other}".endswith(path[len(folder) :])
    )
    return next((name for name, _ in votes.most_common(1)), None)


def later_name(mount: Mount, version: Version, tip: str) -> str | None:
    """What `tip` calls the file or folder `version`. If it has been deleted, a namesake will do."""
    history, is_folder = mount.history, not file_at(mount.history, version)
    origin = Version(_last_change(mount, version) or "", version.path)
    names = [version.path]
    for name in names:  # The list grows as moves are found.
        if _has(history, Version(tip, name), is_folder):
            with closing(log_of(mount, Version(tip, name), is_folder=is_folder)) as log:
                if is_folder or origin in log:
                    return name
        moves = _new_names(mount, Version(version.commit, name), tip, is_folder)
        names += [each for each in dict.fromkeys(moves) if each not in names]
    return next((name for name in names if history.entry(Version(tip, name))), None)


def _has(history: History, version: Version, is_folder: bool) -> bool:
    """A folder that has taken a file's name does not count as that file, nor the other way round."""
    entry = history.entry(version)
    return entry is not None and (entry.kind == "folder") == is_folder


def _new_names(mount: Mount, version: Version, tip: str, is_folder: bool) -> Generator[str, None, None]:
    """The names to which the commits between `version` and `tip` moved its path."""
    history, (since, path) = mount.history, version
    later, found = set(history.commits_between([tip], [since])), set[str]()
    with closing(history.walk([tip], [path])) as changesets:
        while later and (changeset := next(changesets, None)):
            commit, parents, deltas = changeset
            if commit not in later:
                continue
            later.remove(commit)
            if _has(history, Version(commit, path), is_folder):
                continue
            # Deltas are against the first parent. With none, the path may still have left another parent, as in a
            # `git subtree` merge. Comparing a merge's parents is slow, so that is tried only until a name is found.
            losers = parents[:1] if any(not delta.new for delta in deltas) else () if found else parents[1:]
            for parent in losers:
                if _has(history, Version(parent, path), is_folder):
                    moved = renames(mount, parent, commit)
                    new = [name for name, old in moved.items() if old == path]
                    new += filter(None, [_counterpart(path, {old: name for name, old in moved.items()})])
                    found.update(new)
                    yield from new
