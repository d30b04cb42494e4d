"""Joins Kconfig's `config SMP` to the `CONFIG_SMP` and `CONFIG_SMP_MODULE` of every other language."""

from collections.abc import Hashable, Iterable

from codeloupe.engine.plan import Plan, every, some
from codeloupe.languages.spelling import OPTION_PREFIX
from codeloupe.navigation.occurrences import having
from codeloupe.navigation.resolver.program import Program
from codeloupe.navigation.resolver.relations import Resolver
from codeloupe.navigation.resolver.units import Symbol, Unit
from codeloupe.navigation.visibility import written_in
from codeloupe.store.terms import tag

_KCONFIG = tag("lang", "kconfig")
_PROSE = ("asciidoc", "diff", "markdown", "rst", "tex", "troff")


def options_meant(program: Program, name: str, origin: Unit | None) -> list[Symbol]:
    """Each `config` entry for what `origin` calls `name`. Those of its own project hide all others."""
    is_bare = origin is not None and origin.info.language == "kconfig"
    if not (is_bare or name.startswith(OPTION_PREFIX)):
        return []
    name = name if is_bare else name.removeprefix(OPTION_PREFIX)
    found = program.named(name, _KCONFIG) or program.named(name.removesuffix("_MODULE"), _KCONFIG)
    found = [each for each in found if is_option(each)]
    near = [each for each in found if origin and each.unit.info.project == origin.info.project]
    return sorted(near or found, key=lambda each: each.unit != origin)


def is_option(symbol: Symbol) -> bool:
    return symbol.unit.info.language == "kconfig" and symbol.kind == "constant"


class Rules(Resolver):
    is_thorough = False

    def identity(self, symbol: Symbol) -> Hashable:
        return symbol.unit.info.project, symbol.name

    def reach(self, symbol: Symbol) -> Plan:
        return every([], [written_in(_PROSE)])

    def mentioning(self, symbol: Symbol) -> Plan:
        elsewhere = (having("refs", name) for name in _prefixed(symbol))
        return some([every([_KCONFIG, having("refs", symbol.name)]), *elsewhere])

    def spellings(self, symbol: Symbol, unit: Unit) -> Iterable[str]:
        if unit.info.language == "text" and "config" not in unit.info.path:  # Prose, and no `x86_defconfig`.
            return ()
        return [symbol.name] if unit.info.language == "kconfig" else _prefixed(symbol)


def _prefixed(symbol: Symbol) -> list[str]:
    return [f"{OPTION_PREFIX}{symbol.name}", f"{OPTION_PREFIX}{symbol.name}_MODULE"]
