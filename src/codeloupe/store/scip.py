"""What a compiler's SCIP index says of a project: one record for each file that it covers.

The head is the file's key and its path, with a NUL between them. The key names the content that the record is about,
so the record stops counting when the file is edited. The one part is compressed JSON: `[symbols, occurrences,
implementations]`, in which the last two are flat lists of the numbers that `Document` describes.

The tags are `scip=PROJECT`, and one for each symbol that the file uses, defines or implements.
"""

import json
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from codeloupe._core import compress, decompress
from codeloupe.engine.plan import Plan, Term, some
from codeloupe.engine.protocol import Hit, Record
from codeloupe.errors import DamagedIndexError
from codeloupe.store.terms import digest, tag

DEFINITION, FORWARD_DEFINITION = 0x1, 0x40
"""Bits of an occurrence's roles, as SCIP numbers them."""


class Document(NamedTuple):
    file_key: str
    path: str
    symbols: Sequence[str]
    """Those that mean nothing in another file start with `local `."""
    occurrences: Sequence[tuple[int, int, int, int]]
    """Start, end, the symbol's number, and the roles; in order."""
    implementations: Sequence[tuple[int, int]]
    """A symbol of this file, and one that it implements, extends or overrides."""


def is_local(symbol: str) -> bool:
    return symbol.startswith("local ")


def package_of(symbol: str) -> str:
    """`shapes 1.0` for `scip-java maven shapes 1.0 geo/Shape#`. An indexer that knows no package writes dots."""
    return " ".join(word for word in symbol.split(" ", 4)[2:4] if word not in (".", "$"))


def document_key(project: str, path: str) -> str:
    return f"scip-{digest(project, path)}"


def documents_of(project: str) -> Term:
    return tag("scip", project)


def documents_that(role: Literal["use", "define", "implement"], symbols: Collection[str]) -> Plan:
    """In any project. A record is not a file, so only what `Reader.find` gives for its `file_key` may be shown."""
    return some(Term("tags", _symbol_tag(role, each)) for each in sorted(symbols) if not is_local(each))


def _symbol_tag(role: str, symbol: str) -> str:
    return f"scip-{role}#{digest(symbol)[:16]}"


def document_record(project: str, document: Document) -> Record:
    key, path, symbols, occurrences, implementations = document
    defined = {number for _, _, number, roles in occurrences if roles & (DEFINITION | FORWARD_DEFINITION)}
    roles = {"use": range(len(symbols)), "define": defined, "implement": {base for _, base in implementations}}
    tags = [
        _symbol_tag(role, symbols[at]) for role, numbers in roles.items() for at in numbers if not is_local(symbols[at])
    ]
    flat = ([number for row in rows for number in row] for rows in (occurrences, implementations))
    part = compress(json.dumps([symbols, *flat], separators=(",", ":")).encode())
    terms = " ".join([documents_of(project).text, *tags]).encode()
    return Record(document_key(project, path), project, {"tags": terms}, f"{key}\0{path}".encode(), [part])


def head_of(hit: Hit) -> tuple[str, str]:
    """The file's key and path."""
    key, _, path = hit.head.decode(errors="replace").partition("\0")
    return key, path


def read_document(hit: Hit) -> Document:
    try:
        symbols, occurrences, pairs = json.loads(decompress(hit.parts([0])[0]))
        rows = list(zip(*(occurrences[at::4] for at in range(4)), strict=True))
        return Document(*head_of(hit), symbols, rows, list(zip(pairs[::2], pairs[1::2], strict=True)))
    except (ValueError, TypeError):
        raise DamagedIndexError("a record from a SCIP index cannot be read") from None
