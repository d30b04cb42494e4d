"""Asks an index about uses drawn at random, and compares its answers with a compiler's."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.navigation.truth import EXTERNAL, INTERNAL, Occurrence, Position, Truth
from codeloupe import CodeloupeError, Index, Location


@dataclass(frozen=True)
class DefinitionTrial:
    use: Occurrence
    got: list[Location]
    best: int
    is_external: bool
    is_right: bool
    """The first location is one of the compiler's; or, for an external name, none is offered as the answer."""
    error: str | None
    cpu_s: float


@dataclass(frozen=True)
class Overlap:
    """How a list of references agrees with the compiler's."""

    right: int
    wrong: list[Position]
    wanted: int
    missed: list[Position]

    @property
    def precision(self) -> float | None:
        return self.right / (self.right + len(self.wrong)) if self.right or self.wrong else None

    @property
    def recall(self) -> float:
        return 1 - len(self.missed) / self.wanted


@dataclass(frozen=True)
class ReferenceTrial:
    use: Occurrence
    sure: Overlap
    """Of the locations whose basis is not `name`."""
    listed: Overlap
    error: str | None
    cpu_s: float


def position_of(location: Location) -> Position:
    return location.path, location.line, location.column


def draw_uses(shuffled: list[Occurrence], count: int) -> Iterator[Occurrence]:
    """`count` uses of the tree's own names, and as many of external ones."""
    yield from islice((use for use in shuffled if use.category in INTERNAL), count)
    yield from islice((use for use in shuffled if use.category == EXTERNAL), count)


def draw_symbols(shuffled: list[Occurrence], count: int) -> Iterator[Occurrence]:
    """A use of each of `count` symbols in each category. The first `count` are a fair draw from all categories."""
    seen: set[tuple[str, ...]] = set()
    drawn: Counter[str] = Counter()
    for use in shuffled:
        if len(use.symbols) == 1 and use.is_complete and use.symbols not in seen and drawn[use.category] < count:
            seen.add(use.symbols)
            drawn[use.category] += 1
            yield use


@dataclass(frozen=True)
class Examiner:
    index: Index
    tree: Path
    truth: Truth

    def definition(self, use: Occurrence) -> DefinitionTrial:
        got, best, is_external, error = [], 0, False, None
        began = time.process_time()
        try:
            answer = self.index.definitions(self.tree / use.path, use.line, use.column, fresh=False)
            got, best, is_external = answer.locations, answer.best, answer.is_external
        except CodeloupeError as refusal:
            error = str(refusal)
        cpu_s = time.process_time() - began
        if use.category == EXTERNAL:
            is_right = best == 0
        else:
            is_right = bool(got) and not is_external and self.truth.leads_to(use, position_of(got[0]))
        return DefinitionTrial(use, got, best, is_external, is_right, error, cpu_s)

    def references(self, use: Occurrence) -> ReferenceTrial:
        got, error = [], None
        began = time.process_time()
        try:
            got = self.index.references(self.tree / use.path, use.line, use.column, fresh=False).locations
        except CodeloupeError as refusal:
            error = str(refusal)
        cpu_s = time.process_time() - began
        sure = self._overlap(use, (location for location in got if location.basis != "name"))
        return ReferenceTrial(use, sure, self._overlap(use, got), error, cpu_s)

    def _overlap(self, use: Occurrence, locations: Iterable[Location]) -> Overlap:
        """A place of which the compiler said nothing, such as one under a false `#if`, is neither right nor wrong.

        The symbol's declarations, and its uses under another name, are right if listed and not missed if left out.
        """
        (symbol,) = use.symbols
        got = set(map(position_of, locations)) & self.truth.symbols_at.keys()
        wrong = sorted(position for position in got if symbol not in self.truth.symbols_at[position])
        wanted = {other.position for other in self.truth.uses_of[symbol] if other.name == use.name}
        return Overlap(len(got) - len(wrong), wrong, len(wanted), sorted(wanted - got))
