"""What rust-analyzer says of each name in a Cargo workspace, read from the SCIP index that it writes.

The reader shares no code with the product's. A symbol is `rust-analyzer cargo PACKAGE VERSION DESCRIPTORS`, or
`local N` within one file.
"""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.navigation.truth import DECLARATION, EXTERNAL, Occurrence, Sources

# Numbers of fields in scip.proto.
_DOCUMENTS = 2
_PATH, _OCCURRENCES = 1, 2
_RANGE, _SYMBOL, _ROLES = 1, 2, 3
_DEFINITION_ROLE = 1

_KEYWORDS = {"self", "Self", "super", "crate", "await", "_"}
_FIELD = re.compile(r"#\w+\.$")


def scip(tree: Path, arguments: list[str]) -> Iterator[Occurrence]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(arguments[0] if arguments else f"{scratch}/index.scip")
        if not arguments:
            subprocess.run(["rust-analyzer", "scip", tree, "--output", file], check=True)
        documents = _fields(file.read_bytes())[_DOCUMENTS]
    sources = Sources(tree)
    found = [occurrence for document in documents for occurrence in _occurrences(_fields(document), sources)]
    # What a macro or `derive` declares has no definition in the index, and is not external for that.
    packages = {_package(occurrence) for occurrence in found if occurrence.category == DECLARATION}
    for occurrence in found:
        yield occurrence if _package(occurrence) in packages else replace(occurrence, category=EXTERNAL)


def _package(occurrence: Occurrence) -> tuple[str, ...]:
    (symbol,) = occurrence.symbols
    return () if symbol.startswith("local ") else tuple(symbol.split()[2:4])


def _occurrences(document: dict[int, list], sources: Sources) -> Iterator[Occurrence]:
    path = document[_PATH][0].decode()
    for fields in map(_fields, document[_OCCURRENCES]):
        if not fields[_SYMBOL]:
            continue
        symbol = fields[_SYMBOL][0].decode()
        is_definition = any(roles & _DEFINITION_ROLE for roles in fields[_ROLES])
        line, start, *end = _numbers(fields[_RANGE][0])
        if is_definition and symbol.endswith("/") and (line, start) == (0, 0):
            yield Occurrence(path, 0, 1, "", DECLARATION, (symbol,))
            continue
        text = sources.line(path, line + 1).encode()
        before, name = text[:start].decode(errors="ignore"), text[start : end[-1]].decode(errors="ignore")
        if len(end) > 1 or name in _KEYWORDS:
            continue
        category = DECLARATION if is_definition else _category(symbol, before)
        symbol = f"{symbol} {path}" if symbol.startswith("local ") else symbol
        yield Occurrence(path, line + 1, len(before) + 1, name, category, (symbol,))


def _category(symbol: str, before: str) -> str:
    if re.search(r"\bmod $", before):
        return DECLARATION
    if before.endswith("::"):
        return "qualified"
    if (before.endswith(".") and not before.endswith("..")) or _FIELD.search(symbol):
        return "member"
    return "local" if symbol.startswith("local ") or symbol.endswith((")", "]")) else "global"


def _fields(message: bytes) -> dict[int, list]:
    """A protobuf message's values by field number. SCIP has only varints and length-delimited fields."""
    fields: dict[int, list] = defaultdict(list)
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        value, at = _varint(message, at)
        if key & 7:
            fields[key >> 3].append(message[at : at + value])
            at += value
        else:
            fields[key >> 3].append(value)
    return fields


def _numbers(packed: bytes) -> Iterator[int]:
    at = 0
    while at < len(packed):
        number, at = _varint(packed, at)
        yield number


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1
