"""Where repositories are, told from the file system alone: a folder with no repository never starts git."""

import os

from codeloupe.sources.git.command import Git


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
