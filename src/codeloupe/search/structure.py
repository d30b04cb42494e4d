"""Terms that match the structure of code, not its text: `ir:`, `like:`, `expects:` and `ast:`."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from codeloupe.engine.plan import Plan
from codeloupe.errors import QueryError
from codeloupe.languages.model import Match
from codeloupe.query.tree import Shape
from codeloupe.search.matchers import Examination, TextMatcher
from codeloupe.search.terms import Setting
from codeloupe.store.files import StoredFile


class Structure(Protocol):
    """A compiled pattern."""

    @property
    def plan(self) -> Plan:
        """Offers every file in which `find` finds anything."""

    @property
    def notes(self) -> Sequence[str]:
        """What the user should know of how it was read or matched. Matching may add to them."""

    @property
    def has_gaps(self) -> bool:
        """Whether `find` has left out a file, which a note then names."""

    def find(self, file: StoredFile, timeout_s: float | None) -> Iterable[Match]:
        """The matches in any file, in any order. Raises `TimeoutError` when the time is up."""


class StructureMatcher(TextMatcher):
    has_details = True

    def __init__(self, structure: Structure) -> None:
        self._structure = structure

    def find(self, examination: Examination) -> Iterable[Match]:
        return self._structure.find(examination.file, examination.time_left_s())


def compile_structure(leaf: Shape, setting: Setting) -> Structure:
    """An error's span is moved from the pattern to the query."""
    try:
        if leaf.field == "ast":
            from codeloupe.search.syntax import compile_ast

            return compile_ast(leaf.pattern, setting.languages)
        from codeloupe.search.shapes import compile_shape

        return compile_shape(leaf.field, leaf.pattern, setting.ignore_case)
    except QueryError as error:
        message = f"{leaf.box}: {error.message}" if leaf.box else error.message
        raise QueryError(message, span=leaf.place(error.span), hint=error.hint) from None
