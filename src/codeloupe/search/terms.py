"""What a query's term compiles to, and what surrounds it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from codeloupe.engine.plan import Plan
from codeloupe.patterns import compile_pattern
from codeloupe.query.tree import Region
from codeloupe.search.matchers import Matcher
from codeloupe.search.word_sets import wildcard_regex
from codeloupe.store.terms import EXACT_TERM_BYTES


class Compiled(NamedTuple):
    plan: Plan
    """Offers every file that the matcher accepts."""
    is_exact: bool
    """It offers no others."""
    matcher: Matcher


@dataclass(frozen=True)
class Setting:
    """All that bears on a term from outside it."""

    ignore_case: bool = True
    weight: float = 1.0
    region: Region | None = None
    kinds: frozenset[str] | None = None
    """The kinds of definition that count, if not all."""


def are_whole_terms(*words: str | None) -> bool:
    """Whether the index holds such words uncut."""
    return all(len(word.encode()) <= EXACT_TERM_BYTES for word in words if word)


def glob_test(glob: str, *, ignore_case: bool) -> Callable[[str], bool]:
    pattern = compile_pattern([wildcard_regex(glob)], ignore_case=ignore_case)
    return lambda name: pattern.matches_whole(name.encode())
