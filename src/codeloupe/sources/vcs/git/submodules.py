"""A commit's submodules, and the repositories on this machine that hold their commits."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from codeloupe.sources.vcs.git.command import Git
from codeloupe.sources.vcs.git.layout import is_bare
from codeloupe.sources.vcs.git.repository import GitHistory
from codeloupe.sources.vcs.protocol import History, Version
from codeloupe.text.paths import path_text

FAILURES_FILE = "codeloupe-submodules"
"""In a mirror: why submodules could not be fetched, as JSON."""


class Submodule(NamedTuple):
    name: str
    path: str
    url: str
    commit: str


def declared_submodules(git: Git, commit: str) -> list[Submodule]:
    """Those that the commit's `.gitmodules` describes and its tree has."""
    # Git ends with 1 or 128 if the file is absent or malformed. Each setting is `KEY`, a line break and `VALUE`.
    listed = git.run("config", "--null", "--list", "--no-includes", f"--blob={commit}:.gitmodules", ok=(0, 1, 128))
    settings = {key: value for key, _, value in (each.partition(b"\n") for each in listed.split(b"\0"))}
    found = []
    for key, value in settings.items():
        section, path = key.removesuffix(b".path"), path_text(value).rstrip("/")
        if section != key and {"", ".", ".."}.isdisjoint(path.split("/")):
            with closing(GitHistory(git)) as history:
                entry = history.entry(Version(commit, path))
            if entry and entry.kind == "submodule":
                name, url = section.removeprefix(b"submodule."), settings.get(section + b".url", b"")
                found.append(Submodule(os.fsdecode(name), path, os.fsdecode(url), entry.id))
    return found


def commits_in(git: Git, names: Collection[str]) -> set[str]:
    """The ids of those commits that the repository has."""
    replies = git.run("cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in names).encode())
    return {reply[0] for reply in map(str.split, replies.decode().splitlines()) if reply[1] == "commit"}


class SubmoduleStores:
    """Finds commits in the submodules of some repositories: git's own copies, and those given that lie in another.

    A commit's id fixes its content, so any of these that has it will do. An outermost repository is never searched, or
    naming one of its commits as a submodule would show a stash, or folders beside the project.
    """

    def __init__(self, locations: Sequence[str]) -> None:
        self._locations = locations

    @cached_property
    def _stores(self) -> list[Git]:
        folders: list[str] = []
        for location in self._locations:
            listed = _opened(location).run("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
            for folder in map(os.fsdecode, listed.splitlines()):
                folders += _repositories_in(os.path.join(folder, "modules"))
            top = os.path.dirname(location)
            if any(top.startswith(os.path.dirname(other) + os.sep) for other in self._locations):
                folders.append(location)
        return list(map(_opened, dict.fromkeys(folders)))

    def histories(self) -> Iterator[History]:
        yield from map(GitHistory, self._stores)

    def find(self, commits: Collection[str]) -> dict[str, History]:
        """A repository for each of `commits` that is on this machine."""
        found: dict[str, History] = {}
        for git in self._stores if commits else ():
            if wanted := set(commits) - found.keys():
                found |= dict.fromkeys(commits_in(git, wanted), GitHistory(git))
        return found

    def problem(self, commit: str) -> str:
        """Why the files of a commit that was not found are left out."""
        reason = "it is not on this machine; `git submodule update --init` fetches it"
        for location in self._locations:
            if (failures := Path(location, FAILURES_FILE)).is_file():
                reason = json.loads(failures.read_bytes()).get(commit, "`.gitmodules` gives no URL for it")
        return f"a submodule whose commit {commit[:12]} is missing: {reason}"


def _opened(location: str) -> Git:
    """Any folder will do as the work tree. Without one, git fails if the one that its configuration names is gone."""
    return Git(location, os.path.dirname(location))


def _repositories_in(modules: str) -> Iterator[str]:
    for folder, children, _ in os.walk(modules):
        if is_bare(folder):
            children[:] = {"modules"}.intersection(children)
            yield folder
