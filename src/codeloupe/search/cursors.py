"""Cursors: where in the ordered candidates the next page starts."""

from typing import NamedTuple

from codeloupe.errors import UsageError


class Cursor(NamedTuple):
    search: str
    """Stands for the query, its order and its scope."""
    revision: str
    candidates_passed: int = 0
    matches_passed: int = 0

    def __str__(self) -> str:
        return ".".join(map(str, self))


def read_cursor(text: str, search: str) -> Cursor:
    hint = "Pass `next_cursor` as it was given, with the same query and order."
    match text.split("."):
        case [owner, revision, *counts] if len(counts) == 2 and all(_is_count(count) for count in counts):
            if owner != search:
                raise UsageError("the cursor belongs to another search", hint=hint)
            return Cursor(owner, revision, *map(int, counts))
    raise UsageError("the cursor is not one that a search gave", hint=hint)


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 16
