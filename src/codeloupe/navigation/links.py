"""A link between languages: one thing that each of them spells in its own way, so that no resolver sees all of it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from codeloupe.engine.plan import Plan
from codeloupe.navigation.occurrences import Occurrence
from codeloupe.navigation.resolver.units import Symbol
from codeloupe.navigation.results import Basis
from codeloupe.store.files import StoredFile


class Uses(NamedTuple):
    plan: Plan
    """The files that may have some."""
    places_in: Callable[[StoredFile], Iterable[tuple[Occurrence, Basis]]]


class Link(NamedTuple):
    symbols: Sequence[Symbol]
    """Where it is defined, the best first."""
    best: int
    """As `Definitions.best`."""
    uses: Uses | None = None
    """All of them. `None` if the best symbols are their own language's, and are asked for their uses as any others."""
    notes: Sequence[str] = ()
