"""Textual LLVM IR, in `.ll` files and inside `.mir` files. Text is bytes, and offsets count bytes from 0.

For indexing and searching, which never parse a file twice:

    analyse(text), load(packed)     as every language; see `symbols.IrSymbols` for how names resolve
    compile_shape(pattern)          an `ir:` pattern, with the terms that it needs and a matcher

For a page or a command about one file, which parse that file:

    control_flow(text, function)    a `Graph`, for `to_json` and `codeloupe.drawing`
    value_at(text, offset)          a `Value`, with its operands and users
    prefixes(text)                  a test's FileCheck prefixes

Each name is imported on first use, so that a search does not load the reader.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codeloupe.languages.llvm.analysis import analyse as analyse
    from codeloupe.languages.llvm.graph import Graph as Graph
    from codeloupe.languages.llvm.graph import control_flow as control_flow
    from codeloupe.languages.llvm.graph import to_json as to_json
    from codeloupe.languages.llvm.patterns import ShapePattern as ShapePattern
    from codeloupe.languages.llvm.patterns import compile_shape as compile_shape
    from codeloupe.languages.llvm.regions import Prefix as Prefix
    from codeloupe.languages.llvm.regions import prefixes as prefixes
    from codeloupe.languages.llvm.symbols import load as load
    from codeloupe.languages.llvm.values import Place as Place
    from codeloupe.languages.llvm.values import Value as Value
    from codeloupe.languages.llvm.values import value_at as value_at
    from codeloupe.languages.llvm.vocabulary import KEYWORDS as KEYWORDS

REVISION = 1
"""Raise it whenever the same text would get other symbols or shape terms."""

_EXPORTS = {
    "analysis": ("analyse",),
    "graph": ("Graph", "control_flow", "to_json"),
    "patterns": ("ShapePattern", "compile_shape"),
    "regions": ("Prefix", "prefixes"),
    "symbols": ("load",),
    "values": ("Place", "Value", "value_at"),
    "vocabulary": ("KEYWORDS",),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = found = getattr(import_module(f"{__name__}.{module}"), name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
