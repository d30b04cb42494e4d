"""A commit's record, and a project's account of which commits it holds.

A commit's text is stored once, with the paths that it touched: the head is key, id, author, email, date, message and
then each path, with a NUL between them. The account is a record whose one part is compressed JSON, as `Account` lists.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from codeloupe.engine.plan import Term
from codeloupe.engine.protocol import Hit, Record, Snapshot
from codeloupe.store.compression import compress, decompress
from codeloupe.store.terms import digest, tag, word_term
from codeloupe.text.words import spaced_words


class StoredCommit(NamedTuple):
    key: str
    id: str
    author: str
    email: str
    date: str
    """In ISO 8601, with the author's time zone."""
    message: str
    paths: Sequence[str]

    @property
    def text(self) -> bytes:
        """What `hist:` looks at."""
        return f"{self.id}\n{self.author} <{self.email}>\n{self.message}".encode()


class Account(NamedTuple):
    markers: dict[str, str]
    """For each repository, by its folder in the project: what `History.commits_since` last returned."""
    unmerged: list[str]
    """The keys of the commits that only branches lead to."""


def commit_key(project: str, folder: str, commit_id: str) -> str:
    return digest("commit", project, folder, commit_id)


def commits_of(project: str, folder: str | None = None) -> Term:
    """The commits of a project, or of its repository in `folder`."""
    return tag("is", f"commit-{digest(project) if folder is None else digest(project, folder)}")


def commit_record(project: str, folder: str, commit: StoredCommit) -> Record:
    words = b" ".join(map(word_term, spaced_words(commit.text, folded=True).split()))
    tags = f"{commits_of(project).text} {commits_of(project, folder).text}".encode()
    return Record(
        commit.key, project, {"history": words, "tags": tags}, "\0".join([*commit[:6], *commit.paths]).encode()
    )


def read_commit(hit: Hit) -> StoredCommit:
    key, commit_id, author, email, date, message, *paths = hit.head.decode().split("\0")
    return StoredCommit(key, commit_id, author, email, date, message, paths)


def account_record(project: str, account: Account) -> Record:
    return Record(_account_key(project), project, {}, b"", [compress(json.dumps(account).encode())])


def read_account(snapshot: Snapshot, project: str) -> Account:
    hit = snapshot.get(_account_key(project))
    return Account(*json.loads(decompress(hit.parts([0])[0]))[:2]) if hit else Account({}, [])


def _account_key(project: str) -> str:
    return f"commits-{digest(project)}"
