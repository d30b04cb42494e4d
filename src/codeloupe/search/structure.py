"""Terms that match the structure of code, not its text: `ir:`, `like:`, `expects:` and `ast:`."""

from collections.abc import Iterable
from typing import Protocol

from codeloupe.engine.plan import Plan
from codeloupe.errors import QueryError
from codeloupe.languages.model import Match
from codeloupe.query.tree import Shape
from codeloupe.store.files import StoredFile


class Structure(Protocol):
    """A compiled pattern."""

    @property
    def plan(self) -> Plan:
        """Offers every file in which `find` finds anything."""

    def find(self, file: StoredFile, timeout_s: float | None) -> Iterable[Match]:
        """The matches in any file, in any order. Raises `TimeoutError` when the time is up."""


def compile_structure(leaf: Shape, *, ignore_case: bool) -> Structure:
    """An error's span is moved from the pattern to the query."""
    from codeloupe.search.shapes import compile_shape

    try:
        return compile_shape(leaf.field, leaf.pattern, ignore_case)
    except QueryError as error:
        error.span = leaf.place(error.span)
        raise
