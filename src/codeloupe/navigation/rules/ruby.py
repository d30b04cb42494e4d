"""Ruby's classes are open, its modules are classes too, and `new` makes an instance."""

from codeloupe.engine.plan import Plan
from codeloupe.languages.facts.model import Term
from codeloupe.navigation.occurrences import LOCAL_KINDS
from codeloupe.navigation.resolver.units import Symbol, Unit, Use
from codeloupe.navigation.resolver.values import Meaning, Value, instance
from codeloupe.navigation.rules import common


class Rules(common.Rules):
    def is_open(self, symbol: Symbol) -> bool:
        return symbol.kind in ("class", "module")

    def fits(self, symbol: Symbol, use: Use) -> bool:
        """A constant may hold a class."""
        return not (use.is_call and symbol.kind in LOCAL_KINDS)

    def evaluate(self, unit: Unit, at: int, term: Term) -> Value | None:
        if isinstance(term, int) and unit.word(term) == "new":
            made = self.evaluate(unit, term, unit.fact(term).receiver) if unit.fact(term).receiver else None
            return instance(made) if made and made.sort == "type" else None
        return super().evaluate(unit, at, term)

    def class_of_scope(self, scope: Symbol) -> Value | None:
        return Value(scope.name, scope) if self.is_open(scope) else None

    def in_module(self, module: Value, use: Use) -> Meaning | None:
        return self.in_class(module, use, is_implicit=True) if module.symbol else super().in_module(module, use)

    def in_scope(self, scope: Symbol, use: Use) -> Meaning | None:
        """Only constants are seen from an inner class."""
        is_inner = self.is_open(scope) and scope != next(filter(self.is_open, use.unit.around(use.at)))
        is_in_head = self.is_open(scope) and use.at < scope.definition.signature_end
        return None if is_in_head or (is_inner and not use.name[:1].isupper()) else super().in_scope(scope, use)

    def in_package(self, use: Use) -> Meaning | None:
        return self.at_path([], use) if use.name[:1].isupper() else None

    def undeclared(self, use: Use) -> Meaning | None:
        return None

    def reach(self, symbol: Symbol) -> Plan | None:
        return None if symbol.kind in LOCAL_KINDS else self.kin
