"""Compiles a pattern of LLVM instructions: `ir:`, `like:` and `expects:`."""

from collections.abc import Iterator

from codeloupe.engine.plan import Term, every, some
from codeloupe.errors import QueryError
from codeloupe.languages import IR_LANGUAGES
from codeloupe.languages.llvm import patterns
from codeloupe.languages.model import Match
from codeloupe.search.structure import Structure
from codeloupe.store.files import StoredFile


def compile_shape(field: str, pattern: str, ignore_case: bool) -> Structure:
    """The span of a `QueryError` lies in `pattern`."""
    if field != "ir":
        raise QueryError(f"'{field}:' is not supported", hint="Use ir:.")
    return _Shape(pattern, ignore_case)


class _Shape:
    def __init__(self, pattern: str, ignore_case: bool) -> None:
        self._pattern = patterns.compile_shape(pattern, ignore_case=ignore_case)
        self.plan = every(some(Term("shapes", term.decode()) for term in terms) for terms in self._pattern.need)

    def find(self, file: StoredFile, timeout_s: float | None) -> Iterator[Match]:
        if file.info.language in IR_LANGUAGES:
            yield from (Match(span, [span]) for span in self._pattern.find(file.symbols()))
