"""How OpenGrok writes paths, commits and kinds of definition."""

from datetime import datetime

from codeloupe.sources.vcs.protocol import Commit
from codeloupe.store.reader import Place

_CTAGS_KINDS = {"type": "typedef", "parameter": "argument"}


def rooted(project: str, path: str = "") -> str:
    return f"/{Place(project, path)}"


def short_id(commit_id: str) -> str:
    return commit_id[:8]


def author_of(commit: Commit) -> str:
    return f"{commit.author} <{commit.email}>"


def milliseconds(date: datetime) -> int:
    return round(1000 * date.timestamp())


def ctags_kind(kind: str) -> str:
    return _CTAGS_KINDS.get(kind, kind)
