"""A project's commits: a record for the text of each, and for each repository a graph that ties them to files.

    commit    The head is key, id, author, email, date, message and then each path, with a NUL between them.
    page      Some of a graph's commits, each after its parents. Its one part is a list of `Step`s.
    account   One for each project. Its one part is `[{FOLDER: Graph or ""}, [KEY]]`, as `Account` describes.

Parts are compressed JSON, and paths are the project's. A commit's records do not depend on which branches reach it or
on what later became of its files, so an update writes only those of new commits.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from codeloupe._core import compress, decompress, word_terms
from codeloupe.engine.plan import Field, Term, some
from codeloupe.engine.protocol import Hit, Record, Snapshot
from codeloupe.errors import DamagedIndexError
from codeloupe.sources.vcs.lineage import Step
from codeloupe.store.terms import digest, tag

CURRENT_COMMIT = ""
"""Its name among a graph's tips."""


class StoredCommit(NamedTuple):
    key: str
    id: str
    author: str
    email: str
    date: str
    """In ISO 8601, with the author's time zone."""
    message: str
    paths: Sequence[str]
    """The files that it added, changed or deleted. For a merge, those that differ from every parent's."""

    @property
    def text(self) -> bytes:
        """What `hist:` looks at."""
        return f"{self.id}\n{self.author} <{self.email}>\n{self.message}".encode()


class Graph(NamedTuple):
    """All the commits that lead to `tips`."""

    stamp: str
    """Of all else that the records depend on. If it changes, they are read again."""
    restricted: Sequence[str]
    """The project's folders that belong to restricted projects, and so were left out."""
    tips: Mapping[str, str]
    """The commit of each indexed branch, and `CURRENT_COMMIT`."""
    pages: Sequence[str]
    """Their keys, oldest first."""


class Account(NamedTuple):
    graphs: dict[str, Graph | None]
    """For each repository, by its folder in the project. None while it is being read, and in format 1."""
    unmerged: Sequence[str] = ()
    """In format 1, the keys of the commits that only branches lead to."""


def commit_key(project: str, folder: str, commit_id: str) -> str:
    return digest("commit", project, folder, commit_id)


def commits_of(project: str, folder: str) -> Term:
    """The commits of a project's repository in `folder`."""
    return tag("is", f"commit-{digest(project, folder)}")


def commit_record(project: str, folder: str, commit: StoredCommit) -> Record:
    terms: dict[Field, bytes] = {"history": word_terms(commit.text), "tags": commits_of(project, folder).text.encode()}
    return Record(commit.key, project, terms, "\0".join([*commit[:6], *commit.paths]).encode())


def read_commit(hit: Hit) -> StoredCommit:
    key, commit_id, author, email, date, message, *paths = hit.head.decode().split("\0")
    return StoredCommit(key, commit_id, author, email, date, message, paths)


def pages_of(project: str, folder: str) -> Term:
    return tag("is", f"steps-{digest(project, folder)}")


def page_record(project: str, folder: str, steps: Sequence[Step]) -> Record:
    key = digest("steps", project, folder, steps[0].commit)
    return Record(key, project, {"tags": pages_of(project, folder).text.encode()}, key.encode(), [_packed(steps)])


def read_page(snapshot: Snapshot, key: str) -> list[Step]:
    if (hit := snapshot.get(key)) is None:
        raise DamagedIndexError("a part of a project's history is missing")
    return list(map(Step._make, _unpacked(hit)))


def read_steps(snapshot: Snapshot, graph: Graph) -> Iterator[Step]:
    """Each before its parents."""
    for key in reversed(graph.pages):
        yield from reversed(read_page(snapshot, key))


def stored_keys(snapshot: Snapshot, project: str, folder: str) -> Iterator[str]:
    """Of all the commits and pages of one repository. The head of either starts with its key."""
    for hit in snapshot.find(some([commits_of(project, folder), pages_of(project, folder)])).hits:
        yield hit.head.partition(b"\0")[0].decode()


def account_record(project: str, account: Account) -> Record:
    graphs = {folder: graph or "" for folder, graph in account.graphs.items()}
    return Record(_account_key(project), project, {}, b"", [_packed([graphs, account.unmerged])])


def read_account(snapshot: Snapshot, project: str) -> Account:
    hit = snapshot.get(_account_key(project))
    graphs, unmerged, *_ = _unpacked(hit) if hit else ({}, ())
    return Account(
        {folder: None if isinstance(each, str) else Graph(*each) for folder, each in graphs.items()}, unmerged
    )


def _account_key(project: str) -> str:
    return f"commits-{digest(project)}"


def _packed(value: object) -> bytes:
    return compress(json.dumps(value, separators=(",", ":")).encode())


def _unpacked(hit: Hit) -> Any:
    return json.loads(decompress(hit.parts([0])[0]))
