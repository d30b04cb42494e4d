"""Where repositories are, told from the file system alone: a folder with no repository never starts git."""

import os
from contextlib import suppress

from codeloupe.sources.vcs.git.command import Git


def work_tree_at(folder: str) -> Git | None:
    """The repository whose work tree starts at `folder`. In a submodule or linked work tree, `.git` is a file."""
    marker = os.path.join(folder, ".git")
    if os.path.isfile(marker) or os.path.lexists(os.path.join(marker, "HEAD")):
        return Git(marker, folder)
    return None


def work_tree_around(folder: str) -> tuple[Git, str] | None:
    """The nearest work tree at or above the real path `folder`, and the way down from it: empty, or ending in `/`."""
    below = ""
    while (git := work_tree_at(folder)) is None:
        folder, name = os.path.split(folder)
        if not name:
            return None
        below = f"{name}/{below}"
    return git, below


def is_bare(folder: str) -> bool:
    """Whether `folder` is itself a git directory."""
    inside = os.path.join(folder, "")
    return os.path.isfile(inside + "HEAD") and os.path.isdir(inside + "objects") and os.path.isdir(inside + "refs")


def refs_stamp(git_dir: str) -> list[tuple[str, int, int]]:
    """Changes when HEAD, a branch or a tag does. Git renames a new ref into place, so its folder's time tells."""
    own = _pointed_at(git_dir, "gitdir: ") or git_dir
    common = _pointed_at(os.path.join(own, "commondir")) or own
    paths = [os.path.join(own, name) for name in ("HEAD", "reftable")]
    paths += [os.path.join(common, name) for name in ("packed-refs", "reftable", "shallow", "info/exclude")]
    paths += [folder for folder, _, _ in os.walk(os.path.join(common, "refs"))]
    stamp = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            stamp.append((path, status.st_ino, status.st_mtime_ns))
    return stamp


def _pointed_at(pointer: str, prefix: str = "") -> str | None:
    """The folder that a one-line file names, relative to that file."""
    if not os.path.isfile(pointer):
        return None
    try:
        with open(pointer, "rb") as file:
            target = os.fsdecode(file.readline(4096)).removeprefix(prefix).rstrip("\r\n")
    except OSError:
        return None
    return None if "\0" in target else os.path.join(os.path.dirname(pointer), target)
