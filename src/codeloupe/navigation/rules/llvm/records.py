"""Finds the TableGen record of a name, whether that is written out or made by `defm`, `foreach` and `#`.

For `ADD32rr`, the index offers the statements whose stem is a piece of the name, such as `defm ADD`. Each is expanded
through its multiclasses, and a branch is left as soon as its `NAME` is no piece of the name.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from codeloupe.engine.plan import EVERYTHING, Plan, Term, every, some
from codeloupe.languages.llvm.records import Entry, Maker, entry_at, stem_term, stems, stems_fitting, unpack
from codeloupe.navigation.resolver.program import Program
from codeloupe.navigation.resolver.units import Symbol, Unit
from codeloupe.navigation.rules.llvm.evaluation import GAP, Evaluator, ExhaustedError, Lazy, Scope, as_text
from codeloupe.navigation.rules.llvm.targets import TABLEGEN, Folder, home_of, is_test, target_of
from codeloupe.store.reader import Place, within

_STEPS_FOR_A_FILE = 300_000
_DEEPEST_MULTICLASS = 24
_LONGEST_NAME = 200
_MOST_GAPS = 4


class Found(NamedTuple):
    symbols: tuple[Symbol, ...]
    """The statement that is in no multiclass, and then the `def` in the multiclass, if there is one."""
    is_certain: bool = True
    """If not, a part of the name could not be worked out, and was taken to fit."""


class Records(NamedTuple):
    found: list[Found]
    unfinished: Sequence[str] = ()
    """The paths of the files that take too many steps to expand."""

    def notes(self) -> list[str]:
        return [f"{path} makes too many records to look through them all." for path in self.unfinished]


def has_tablegen(program: Program) -> bool:
    return program.count(TABLEGEN) > 0


def entry_of(program: Program, symbol: Symbol) -> Entry:
    """Empty for what is in a multiclass, a class or a record."""
    return program.cached(("entry", symbol), lambda: entry_at(symbol.unit.symbols, symbol.start) or [])


def written(program: Program, name: str, sorts: tuple[str, ...] = ("def",)) -> list[Symbol]:
    return [each for each in program.named(name, TABLEGEN) if (entry := entry_of(program, each)) and entry[0] in sorts]


def distance(origin: Unit, other: Unit) -> tuple[int, ...] | None:
    """How unlikely it is that TableGen reads the two files together. `None` for another target's or test's file.

    Most files do not include what they use: a target's main file includes them all.
    """
    here, there = origin.info, other.info
    is_at_home = home_of(here) == home_of(there)
    if origin != other and ((target_of(there) and not is_at_home) or (is_test(there) and not is_at_home)):
        return None
    shared = sum(takewhile(bool, map(str.__eq__, here.path.split("/"), there.path.split("/"))))
    return origin != other, not is_at_home, here.project != there.project, -shared


def records_named(program: Program, name: str, folders: frozenset[Folder] | None = None) -> Records:
    """In these folders, or anywhere. There, a record that is written out spares the search for made ones."""

    def is_wanted(unit: Unit) -> bool:
        return folders is None or home_of(unit.info) in folders

    found = [Found((each,)) for each in written(program, name) if is_wanted(each.unit)]
    if found and folders is not None:
        return Records(found)
    inside = EVERYTHING if folders is None else some(within(Place(*each)) for each in sorted(folders))
    made = made_records(program, name, inside, is_wanted)
    found += made.found
    return Records([each for each in found if each.is_certain] or found, made.unfinished)


def made_records(
    program: Program, name: str, among: Plan = EVERYTHING, is_wanted: Callable[[Unit], bool] = lambda _: True
) -> Records:
    if len(name) > _LONGEST_NAME or not re.fullmatch(r"\w+", name, re.ASCII):
        return Records([])
    fitting = stems_fitting(name)
    offered = every([some(Term("shapes", stem_term(stem)) for stem in sorted(fitting)), among])
    found, unfinished = list[Found](), list[str]()
    for unit in filter(is_wanted, program.find(offered)):
        each = program.cached(("made", unit, name), _Expansion(program, unit, name, fitting).records)
        found += each.found
        unfinished += each.unfinished
    return Records(found, unfinished)


class _Expansion:
    """The search for one name among what one file's statements make."""

    def __init__(self, program: Program, origin: Unit, name: str, fitting: set[str]) -> None:
        self._program, self._origin, self._name, self._fitting = program, origin, name, fitting
        self._evaluator = Evaluator(lambda *key: self._look_up(*key)[1], _STEPS_FOR_A_FILE)
        self._known: dict[tuple[str, tuple[str, ...]], tuple[Unit, Entry]] = {}

    def records(self) -> Records:
        origin, found, unfinished = self._origin, dict[Found, bool](), []
        try:
            for stem, fact in self._program.cached(
                ("stems", origin), lambda: [*stems(origin.symbols, origin.info.size)]
            ):
                if stem in self._fitting:
                    for each, is_reached in self._expand(origin, Maker(*unpack(fact)[2]), {}, (), 0):
                        found[each] = found.get(each) or is_reached
        except ExhaustedError:
            unfinished.append(origin.info.path)
        # One under an `if` or a `foreach` that could not be worked out counts only if there is no other.
        return Records([each for each in found if found[each] and each.is_certain] or [*found], unfinished)

    def _look_up(self, name: str, sorts: tuple[str, ...]) -> tuple[Unit, Entry]:
        if (name, sorts) not in self._known:
            program, origin = self._program, self._origin
            own = [each for each in origin.named(name) if (entry := entry_of(program, each)) and entry[0] in sorts]
            ranked = [
                (far, each) for each in own or written(program, name, sorts) if (far := distance(origin, each.unit))
            ]
            # Of a class that is declared and then defined, the later.
            nearest = min(ranked, key=lambda pair: (pair[0], -pair[1].start))[1] if ranked else None
            self._known[name, sorts] = (nearest.unit, entry_of(program, nearest)) if nearest else (origin, [])
        return self._known[name, sorts]

    def _expand(
        self, unit: Unit, maker: Maker, outer: Scope, first: tuple[Symbol, ...], depth: int
    ) -> Iterator[tuple[Found, bool]]:
        """Each record of the name that is asked for, and whether the steps to it are all known."""
        self._evaluator.step()
        parts = maker.name[1:] if isinstance(maker.name, list) and maker.name[0] == "#" else [maker.name]
        if depth > _DEEPEST_MULTICLASS or any(isinstance(part, str) and part not in self._name for part in parts):
            return
        for scope, is_reached in self._scopes(maker, outer):
            name = as_text(self._evaluator.evaluate(maker.name, scope))
            if not all(piece in self._name for piece in name.split(GAP)):
                continue
            if maker.multiclasses is None:
                if self._fits(name):
                    yield Found((*first, *self._symbols(unit, maker)), GAP not in name), is_reached
                continue
            outermost = first or self._symbols(unit, maker)
            for at, instance in enumerate(maker.multiclasses):
                home, entry = self._look_up(instance[1], ("multiclass",))
                if not entry:  # A class, or a multiclass that is not in the index.
                    if at == 0 and self._fits(name + GAP):
                        yield Found(outermost, is_certain=False), False
                    continue
                inner = self._evaluator.arguments(entry[1], instance, scope, {"NAME": Lazy(name)})
                for each in entry[2]:
                    for found, is_inner_reached in self._expand(home, Maker(*each), inner, outermost, depth + 1):
                        yield found, is_reached and is_inner_reached

    def _scopes(self, maker: Maker, outer: Scope) -> list[tuple[Scope, bool]]:
        """One for each time that the statement is reached, and whether it surely is."""
        scopes = [(outer, True)]
        for sort, variable, value in maker.steps:
            before, scopes = scopes, []
            for scope, is_reached in before:
                result = None if sort == "defvar" else self._evaluator.evaluate(value, scope)
                if sort == "defvar":
                    values = [Lazy(value, scope)]
                elif result is None:
                    values, is_reached = [Lazy(None)], False
                elif sort == "if":
                    values = [Lazy(None)] * bool(result)
                else:
                    values = [Lazy(item) for item in (result if isinstance(result, list) else [result])]
                for each in values:
                    self._evaluator.step()
                    scopes.append(({**scope, variable: each} if variable else scope, is_reached))
        return scopes

    def _fits(self, name: str) -> bool:
        """With gaps, at least half of the name must be known."""
        if GAP not in name:
            return name == self._name
        pieces = re.split(f"{GAP}+", name)
        if len(pieces) > _MOST_GAPS or 2 * sum(map(len, pieces)) < len(self._name):
            return False
        return bool(re.fullmatch(".*".join(map(re.escape, pieces)), self._name))

    def _symbols(self, unit: Unit, maker: Maker) -> tuple[Symbol, ...]:
        definition = maker.definition()
        return (Symbol(unit, definition, self._name),) if definition else ()
