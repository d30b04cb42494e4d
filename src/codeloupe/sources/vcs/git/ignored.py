"""Which paths of a work tree are ignored? Git itself decides, so a tracked file never is."""

import os
from collections.abc import Collection
from itertools import zip_longest

from codeloupe.sources.vcs.git.command import Git

# With more names than this, asking about the whole folder is as quick, and keeps the command line short.
_MAX_PATHSPECS = 64


def tracked_files(git: Git, below: str, paths: Collection[str] | None) -> bytes:
    """At least those at or under `paths`, which are relative to `below`, as git lists them: each ends in a NUL."""
    return git.run("ls-files", "-z", "--", *_pathspecs(below, paths))


def ignored_paths(git: Git, below: str, untracked: Collection[str]) -> set[str]:
    """At least the ignored files and folders at or under `untracked`. All paths are relative to `below`.

    Each of `untracked` must lie directly in `below`, or in a folder with a tracked file: git refuses to look for a
    path inside a folder that is ignored as a whole.
    """
    wanted = _pathspecs(below, untracked)
    listed = git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", *wanted)
    paths = sorted(path[len(below) :] for path in os.fsdecode(listed).split("\0") if len(path) > len(below))
    # A folder that merely holds only ignored files is listed before them. It is not ignored, and must be watched.
    return {
        path.removesuffix("/")
        for path, after in zip_longest(paths, paths[1:], fillvalue="")
        if not (path.endswith("/") and after.startswith(path))
    }


def ignored_replacements(git: Git, below: str, folders: Collection[str]) -> set[str]:
    """The ignored ones among `folders`, which git's index holds as files or submodules. `ignored_paths` lists none.

    A submodule is tracked, and so is never ignored. All paths are relative to `below`.
    """
    covered = {path[len(below) :] for path in _matching_rules(git, [below + folder for folder in folders])}
    staged = git.run("ls-files", "-z", "--stage", "--", *_pathspecs(below, covered)) if covered else b""
    submodules = (entry for entry in os.fsdecode(staged).split("\0") if entry.startswith("160000 "))
    return covered.difference(entry.partition("\t")[2][len(below) :] for entry in submodules)


def _pathspecs(below: str, paths: Collection[str] | None) -> list[str]:
    """`below` is empty or ends in `/`."""
    if paths and len(paths) > _MAX_PATHSPECS:
        paths = {path.partition("/")[0] for path in paths}
    return [below + path for path in paths] if paths and len(paths) <= _MAX_PATHSPECS else [below or "."]


def ignored_among(git: Git, paths: Collection[str]) -> set[str]:
    """Those of `paths` that an ignore rule covers, with nothing tracked at or under them. They need not exist."""
    covered = _matching_rules(git, paths)
    if covered:
        tracked = git.run("ls-files", "-z", "--", *(covered if len(covered) <= _MAX_PATHSPECS else ()))
        for path in os.fsdecode(tracked).split("\0"):
            while path:
                covered.discard(path)
                path = path.rpartition("/")[0]
    return covered


def _matching_rules(git: Git, paths: Collection[str]) -> set[str]:
    # Git refuses a path that today leads through a link, as an old one may: the link is asked about in its place.
    links: dict[str, bool] = {}
    asked = {path: _up_to_link(git.work_tree or "", path, links) for path in paths}
    listed = git.run(
        *("check-ignore", "-z", "--stdin", "--no-index"),
        stdin=b"".join(b"./" + os.fsencode(path) + b"\0" for path in asked.values()),  # `./` keeps a first `:` plain
        ok=(0, 1),
        environment={"GIT_LITERAL_PATHSPECS": "0"},
    )
    matching = {path[2:] for path in os.fsdecode(listed).split("\0")}
    return {path for path in paths if asked[path] in matching}


def _up_to_link(root: str, path: str, links: dict[str, bool]) -> str:
    end = 0
    while (end := path.find("/", end + 1)) > 0:
        folder = path[:end]
        if folder not in links:
            links[folder] = os.path.islink(os.path.join(root, folder))
        if links[folder]:
            return folder
    return path
