"""What is stored of a TableGen file so that the names of its records can be worked out. `tablegen` writes it.

Each *entry* is the fact (`facts.model`) of the name that it is about, as `"v":[…]`. Its numbers are plain numbers.

    ["class", parameters, bases, fields]    parameters and fields are lists of [name, value]
    ["def", [], bases, fields]              a record whose name is written out, and which is in no multiclass
    ["def"]                                 the same, if it takes a dag: no name is made from an instruction's fields
    ["defvar", value]
    ["multiclass", parameters, makers]
    ["makes", stem, maker]                  outside any multiclass: a `defm`, or a `def` whose name is computed

A *value* is a number, a string, null if it cannot be part of a name, or one of these:

    ["name", "x"]                  a variable or a record
    ["word", "x"]                  a variable, or else the text `x`, as after `#`
    ["#", a, b, …]  ["list", …]  ["range", first, last]  ["field", a, "x"]  ["item", a, index]  ["!if", a, b, c]
    ["new", "Class", [values], {name: value}]      a base, or an instance without a name

`foreach i = 0...3 in def R#i` has the stem `^R`, the steps `[["foreach", "i", ["range", 0, 3]]]`, and the name
`["#", "R", ["word", "i"]]`.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from codeloupe.languages.model import Definition, Symbols

Value: TypeAlias = Any
Entry: TypeAlias = list[Any]

LONGEST_STEM = 12
_MAKES = re.compile(rb'"v":\["makes","([^"]*)"')
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Maker(NamedTuple):
    """A `def` or a `defm`, or what a multiclass inherits."""

    place: list[int] | None
    """The start and end of its name as it is written, and of the whole statement."""
    steps: list[list[Any]]
    """What lies around it, the outermost first: ["foreach", name, list], ["defvar", name, value], ["if", "", value]."""
    name: Value
    multiclasses: list[Value] | None
    """`None` for a `def`."""

    def definition(self) -> Definition | None:
        if self.place is None:
            return None
        start, end, first, last = self.place
        return Definition(start, end, "record", first, last, last, -1, False)


def pack(entry: Entry) -> str:
    return f'"v":{_encode(entry)}'


def unpack(fact: bytes) -> Entry:
    entry: Entry = json.loads(fact[len('"v":') :])
    return entry


def entry_at(symbols: Symbols, start: int) -> Entry | None:
    return next((unpack(fact) for _, fact in symbols.name_facts(start, start + 1)), None)


def stems(symbols: Symbols, size: int) -> Iterator[tuple[str, bytes]]:
    """The stem of each `makes` entry, with the entry still packed.

    A stem is a piece of every name that the entry makes. It has `^` in front if the names start with it.
    """
    return ((found[1].decode(), fact) for _, fact in symbols.name_facts(0, size) if (found := _MAKES.match(fact)))


def stems_fitting(name: str) -> set[str]:
    ends = range(1, LONGEST_STEM + 1)
    return {*(f"^{name[:end]}" for end in ends), *(name[at : at + end] for at in range(len(name)) for end in ends)}


def stem_term(stem: str) -> str:
    return f"makes={stem}"


def stem_terms(symbols: Symbols, size: int) -> bytes:
    """For `Analysis.shapes`."""
    return " ".join(sorted({stem_term(stem) for stem, _ in stems(symbols, size)})).encode()
