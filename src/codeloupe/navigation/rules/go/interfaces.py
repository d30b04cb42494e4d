"""What implements what. Go does not say, so method sets are compared, with a pointer's and promoted methods."""

from collections.abc import Iterable, Iterator, Sequence

from codeloupe.cancellation import check_cancelled
from codeloupe.engine.plan import every
from codeloupe.navigation.occurrences import having, occurrences
from codeloupe.navigation.resolver.program import prelude
from codeloupe.navigation.resolver.units import TYPE_KINDS, Symbol, Use
from codeloupe.navigation.resolver.values import Meaning, Value
from codeloupe.navigation.rules.go.names import Names
from codeloupe.navigation.rules.go.packages import are_together, plan_package
from codeloupe.navigation.rules.go.types import is_interface

_SYNONYMS = {"byte": "uint8", "rune": "int32"}


class Rules(Names):
    def above(self, symbol: Symbol) -> Iterable[Symbol]:
        """The interfaces that a type implements, or their methods that a method does."""
        if symbol.kind in TYPE_KINDS:
            names = dict.fromkeys(each.name for each in self._methods_in_reach(symbol))
            interfaces = dict.fromkeys(each for name in names for each in self._types_with(name, interfaces_only=True))
            return [each for each in interfaces if each != symbol and self._implements(symbol, each)]
        if symbol.kind != "method" or not (owner := self.owner(symbol)):
            return ()
        holders = [each for each in self._with_embedders([owner]) if symbol in self._selected(each, symbol)]
        interfaces = self._types_with(symbol.name, interfaces_only=True)
        met = (each for each in interfaces if any(self._implements(holder, each) for holder in holders))
        return dict.fromkeys(method for each in met for method in self._selected(each, symbol) if method != symbol)

    def below(self, symbol: Symbol) -> Iterable[Symbol]:
        interface = self.owner(symbol) if symbol.kind == "method" else symbol
        if interface is None or not self._is_interface(interface):
            return ()
        names = [each.symbols[0].name for each in self._required(interface)]
        rarest = min(names, key=lambda name: self.program.count(every([having("defs", name), self.kin])), default=None)
        candidates = self._types_with(rarest) if rarest else ()
        candidates = dict.fromkeys([*candidates, *self._with_embedders([interface])])
        found = [each for each in candidates if each != interface and self._implements(each, interface)]
        if symbol.kind != "method":
            return found
        return dict.fromkeys(method for each in found for method in self._selected(each, symbol) if method != symbol)

    def _is_interface(self, symbol: Symbol) -> bool:
        value = self.underlying(Value(symbol.name, symbol))
        return value is not None and is_interface(value.symbol)

    def _selection(self, holder: Symbol, method: Symbol) -> Meaning | None:
        """The method of a type that has this one's name."""
        found = self.member(Value(holder.name, holder), Use(method.unit, method.start, method.name))
        return found if found and all(each.kind == "method" for each in found.symbols) else None

    def _selected(self, holder: Symbol, method: Symbol) -> Sequence[Symbol]:
        found = self._selection(holder, method)
        return found.symbols if found else ()

    def _required(self, interface: Symbol) -> list[Meaning]:
        """Without those of an outside interface that it embeds, unless the prelude has that."""

        def work() -> list[Meaning]:
            parts = (each for each, _ in self.embedding(Value(interface.name, interface)) if each and each.symbol)
            return [
                Meaning((method,), each)
                for each in parts
                if each.symbol
                for method in each.symbol.children()
                if method.kind == "method"
            ]

        return self.once(("required", interface), work) or []

    def _implements(self, holder: Symbol, interface: Symbol) -> bool:
        check_cancelled()
        required = self._required(interface)
        return bool(required) and all(
            self._satisfies(self._selection(holder, each.symbols[0]), each) for each in required
        )

    def _satisfies(self, found: Meaning | None, required: Meaning) -> bool:
        """A method that only an embedded outside type could have is not counted."""
        if found is None or not found.symbols:
            return False
        is_as_variadic = ("variadic" in found.symbols[0].marks) == ("variadic" in required.symbols[0].marks)
        return is_as_variadic and self._is_identical(self.value_of(found), self.value_of(required))

    def _is_identical(self, one: Value | None, other: Value | None) -> bool:
        """What is not known, or is a type parameter, may be anything."""
        if (
            one is None
            or other is None
            or any(each.symbol and self.is_type_parameter(each.symbol) for each in (one, other))
        ):
            return True
        if one.symbol and other.symbol and one.name:
            is_same = self.identity(one.symbol) == self.identity(other.symbol)
        else:
            is_same = _SYNONYMS.get(one.name, one.name) == _SYNONYMS.get(other.name, other.name)
            is_same = is_same and bool(one.symbol) == bool(other.symbol)
        pairs = map(self._is_identical, one.arguments, other.arguments)
        return is_same and len(one.arguments) == len(other.arguments) and all(pairs)

    # Candidates

    def _methods_in_reach(self, holder: Symbol) -> Iterator[Symbol]:
        for each, has_methods in self.embedding(Value(holder.name, holder)):
            if each is None or (owner := each.symbol) is None:
                continue
            if is_interface(owner):
                yield from (method for method in owner.children() if method.kind == "method")
            elif has_methods and owner.name:
                plan = every([plan_package(owner.unit), having("refs", owner.name)])
                units = [owner.unit] if owner.unit.is_prelude else self.program.find(plan)
                symbols = (
                    symbol
                    for unit in units
                    if are_together(unit, owner.unit)
                    for symbol in unit.symbols_in(0, len(unit.file.text()))
                )
                yield from (method for method in symbols if self.is_method_of(method, owner))

    def _types_with(self, name: str, *, interfaces_only: bool = False) -> list[Symbol]:
        """The named types that may have a method of this name."""
        methods = [each for each in self.program.named(name, self.kin, is_principal=False) if each.kind == "method"]
        methods += [each for each in prelude(self.prelude_name).named(name) if each.kind == "method"]
        owners = (self.owner(each) for each in methods if each.definition.is_declaration or not interfaces_only)
        found = self._with_embedders([each for each in owners if each and each.name])
        return [
            each for each in found if not each.unit.is_prelude and (not interfaces_only or self._is_interface(each))
        ]

    def _with_embedders(self, types: Sequence[Symbol]) -> list[Symbol]:
        """And the named types that embed them or are defined as them, at any depth."""
        found, seen = list(dict.fromkeys(types)), set(types)
        for each in found:
            new = [other for other in self._embedders(each) if other not in seen]
            found += new
            seen.update(new)
        return [each for each in found if "alias" not in each.marks]

    def _embedders(self, inner: Symbol) -> list[Symbol]:
        name = inner.name.rpartition("_")[2] if inner.unit.is_prelude else inner.name
        reach = None if inner.unit.is_prelude else self.reach(inner)

        def spelling() -> list[Symbol]:
            found = []
            for unit in self.program.find(every([having("refs", name), reach or self.kin])):
                check_cancelled()
                for place in occurrences(unit.file, name):
                    around = unit.around(place.start)[:1]
                    found += [each for each in around if each.name and each.kind in TYPE_KINDS and each != inner]
            return list(dict.fromkeys(found))

        def holds(outer: Symbol) -> bool:
            parts = self.bases(Value(outer.name, outer))
            return any(each and each.symbol == inner for each in parts)

        own = (
            [each for each in prelude(self.prelude_name).symbols_in(0, 1 << 30) if each.kind in TYPE_KINDS]
            if inner.unit.is_prelude
            else []
        )
        return [each for each in (*own, *self.program.cached(("go embedders", inner), spelling)) if holds(each)]
