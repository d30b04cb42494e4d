"""Globs with the meaning that they have in a `.gitignore` file."""

from collections.abc import Callable, Iterable

from codeloupe._core import Globs
from codeloupe.text.paths import path_bytes


def covers(globs: Globs, path: bytes, *, is_folder: bool = False) -> bool:
    """Whether `path` or a folder above it is excluded."""
    end = 0
    while (end := path.find(b"/", end + 1)) > 0:
        if globs.verdict(path[:end], is_folder=True):
            return True
    return bool(globs.verdict(path, is_folder=is_folder))


def name_matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test for whole names, such as those of branches. As in `git branch --list`, `*` matches `/` too."""
    # No name holds a control character, so one can stand in for the slash.
    rules = Globs([path_bytes(glob.replace("/", "\x01")) for glob in globs])
    return lambda name: bool(rules.verdict(path_bytes(name.replace("/", "\x01")), is_folder=False))
