"""How OpenGrok writes paths, commits and kinds of definition."""

from codeloupe.store.reader import Place

_CTAGS_KINDS = {"type": "typedef", "parameter": "argument"}


def rooted(project: str, path: str = "") -> str:
    return f"/{Place(project, path)}"


def short_id(commit_id: str) -> str:
    return commit_id[:8]


def ctags_kind(kind: str) -> str:
    return _CTAGS_KINDS.get(kind, kind)
