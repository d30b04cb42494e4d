"""What a version-control system must answer, and the plain values it answers with.

Paths use `/` and are escaped by `path_text`; the empty path is the top folder. Lines count from 1.
"""

from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol


class Change(NamedTuple):
    """One file that a commit touched. `old_path` is set for a rename only."""

    kind: Literal["added", "modified", "deleted", "renamed"]
    path: str
    old_path: str | None = None


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: str
    email: str
    date: datetime
    """When it was written, in its author's time zone."""
    message: str
    tags: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    """Against the first parent. Filled only where asked for."""

    @property
    def summary(self) -> str:
        return self.message.partition("\n")[0]


class Version(NamedTuple):
    """A file or folder as one commit has it."""

    commit: str
    path: str


class TreeEntry(NamedTuple):
    path: str
    kind: Literal["file", "link", "folder", "submodule"]
    id: str
    """Equal ids mean equal content."""


class Ref(NamedTuple):
    name: str
    commit: str
    is_tag: bool
    time_s: int
    """When that commit was made."""


class BlameRun(NamedTuple):
    """`length` lines from `line` on, which `origin` wrote at its `origin_line`. `before` is the file just before."""

    line: int
    length: int
    origin: Version
    origin_line: int
    before: Version | None


class CommitDelta(NamedTuple):
    """How the commits under some tips differ from those that an earlier `marker` stood for."""

    marker: str
    restart: bool
    """Nothing read earlier can be trusted: forget it all. `added` is then everything."""
    removed: Sequence[str]
    added: Iterable[Commit]
    """With their changes, a rename being a deletion and an addition. A merge has none."""


class History(Protocol):
    """One repository. Only `resolve` takes text from a request; every other `commit` is an id that it returned."""

    @property
    def location(self) -> str:
        """Where the repository's own files are: what another process needs to read its contents."""

    def resolve(self, revision: str | None) -> str | None:
        """The id of the commit so named (by default the current one), or None if there is none."""

    def branch(self) -> str | None:
        """The name of the current branch, if there is one."""

    def refs(self) -> list[Ref]:
        """Branches, then tags, each under one name."""

    def log(self, version: Version, *, follow: bool) -> Generator[Version, None, None]:
        """The commits that touched a path, newest first, each with the name it had there."""

    def commits(self, ids: Sequence[str], *, changes: bool = False) -> list[Commit]:
        """Those commits, in that order."""

    def commits_since(self, marker: str | None, tips: Sequence[str], folder: str) -> CommitDelta:
        """What changed among the commits that lead to `tips` and touch `folder`."""

    def commits_between(self, tips: Sequence[str], without: Sequence[str]) -> list[str]:
        """The commits that lead to one of `tips` and to none of `without`."""

    def entry(self, version: Version) -> TreeEntry | None:
        """What is at a path, if anything."""

    def entries(self, folder: Version, *, recursive: bool) -> list[TreeEntry]:
        """A folder's children; or, if `recursive`, everything under it except folders."""

    def sizes(self, content_ids: Collection[str]) -> dict[str, int]:
        """The sizes in bytes of those contents that the repository has."""

    def read(self, content_id: str, *, max_bytes: int | None = None) -> bytes:
        """The bytes of a file or link, or the first `max_bytes` of them."""

    def blame(self, version: Version, raw: bytes) -> Sequence[BlameRun]:
        """Who wrote each line of the text file `raw`, in order. Lines are those of `text.decoding`."""

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that the work tree ignores today."""

    def close(self) -> None:
        """Ends any helper process. The object can still be used."""
