"""Which files differ between two commits of a project, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from codeloupe.history.diff import Hunk
from codeloupe.sources.vcs.protocol import Delta, Version
from codeloupe.sources.vcs.repositories import Mount, Repositories


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "modified", "deleted", "renamed"]
    path: str
    old_path: str | None = None
    """Set for a rename only."""


@dataclass(frozen=True)
class Comparison:
    """The files that differ between two versions of a folder. `old` is None before the project's first commit."""

    old: Version | None
    new: Version
    changes: list[Change]
    hidden: int
    """How many more files of the project differ that are ignored or excluded today."""


@dataclass(frozen=True)
class FileDiff:
    """`old` or `new` is None where the file does not exist. Contents can differ with no hunks: in line ends, say."""

    old: Version | None
    new: Version | None
    is_binary: bool
    is_identical: bool
    is_submodule: bool
    modes: tuple[str, str] | None
    """The old and the new, if they differ: `100644` is a plain file, `100755` an executable, `120000` a link."""
    hunks: tuple[Hunk, ...]
    old_text: bytes
    new_text: bytes
    """Decoded, and empty for a binary file."""


def shown_changes(
    repositories: Repositories, mount: Mount, pairs: Sequence[tuple[str | None, str, Sequence[Delta]]]
) -> list[tuple[list[Change], int]]:
    """For each old commit, new commit and their deltas: the changes that are shown, and how many are not."""
    names = repositories.shown(mount, {delta.path for _, _, deltas in pairs for delta in deltas})
    results = []
    for old, new, everywhere in pairs:
        deltas = [delta for delta in everywhere if mount.scope.holds(delta.path)]
        shown = {
            path: Change("modified" if before and after else "added" if after else "deleted", names[path])
            for path, before, after in deltas
            if path in names and not any(each and repositories.folder.is_secret(each.id) for each in (before, after))
        }
        hidden = len(deltas) - len(shown)
        # Of several files that come from one, the first is its new name and the others are additions.
        for path, source in mount.history.renames(old, new, deltas).items() if old else ():
            if path in shown and source in shown:
                del shown[source]
                shown[path] = Change("renamed", names[path], names[source])
        results.append((list(shown.values()), hidden))
    return results
