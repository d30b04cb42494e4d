"""Which paths of a work tree are ignored? Git itself decides, so a tracked file never is."""

import os
from collections.abc import Collection

from codeloupe.sources.git.command import Git

# With more names than this, asking about the whole folder is as quick, and keeps the command line short.
_MAX_PATHSPECS = 64


def ignored_paths(git: Git, below: str = "", names: Collection[str] | None = None) -> set[str]:
    """The ignored files and folders under `below` (empty, or ending in `/`), relative to it.

    `names` are the only children of `below` that matter. If `below` is itself ignored then nothing in it is: whoever
    names such a folder wants it searched.
    """
    if below and is_ignored(git, below.removesuffix("/")):
        return set()
    wanted = [below + name for name in names] if names and len(names) <= _MAX_PATHSPECS else [below or "."]
    listed = git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", *wanted)
    return {path[len(below) :].removesuffix("/") for path in os.fsdecode(listed).split("\0") if len(path) > len(below)}


def is_ignored(git: Git, path: str) -> bool:
    """Whether an ignore rule covers `path`, and nothing at or under it is tracked."""
    return bool(matching_rules(git, [path])) and not git.run("ls-files", "-z", "--", path)


def matching_rules(git: Git, paths: Collection[str]) -> set[str]:
    """Those of `paths` that an ignore rule covers, tracked or not."""
    listed = git.run(
        *("check-ignore", "-z", "--stdin", "--no-index"),
        stdin=b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths),  # `./` keeps a leading `:` plain
        ok=(0, 1),
        environment={"GIT_LITERAL_PATHSPECS": "0"},
    )
    return {path[2:] for path in os.fsdecode(listed).split("\0") if path}
