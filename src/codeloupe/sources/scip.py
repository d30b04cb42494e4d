"""Reads a SCIP index: the Protocol Buffers file in which a compiler's indexer says what each name means."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from codeloupe.errors import SourceError
from codeloupe.text.paths import shown_path

LARGEST_BYTES = 2**31 - 1
"""No message of Protocol Buffers is longer."""

# The fields that we read, by their numbers in SCIP's schema. A `*` marks a list. Documents stay bytes until they are
# wanted, since a whole index takes several times its size once it is parsed.
_SCHEMA = {
    "Index": "1 metadata Metadata, 2 documents bytes*",
    "Metadata": "3 project_root string",
    "Named": "1 relative_path string",
    "Document": "1 relative_path string, 2 occurrences Occurrence*, 3 symbols Symbol*, 5 text bytes, 6 encoding int32",
    "Occurrence": "1 range int32*, 2 symbol string, 3 roles int32, 8 in_line Range",
    "Range": "1 line int32, 2 start int32, 3 end int32",
    "Symbol": "1 symbol string, 4 relationships Relationship*",
    "Relationship": "1 symbol string, 3 is_implementation bool",
}
_UNITS = {1: "utf-8", 2: "utf-16-le", 3: "utf-32-le"}
_LAST_NAME = re.compile(r"(?:`((?:[^`]|``)+)`|([\w+$-]+))(?:\([^()]*\)\.|[#.!)\]])\Z")
_NAME_CHARACTERS = 400


class Occurrence(NamedTuple):
    line: int
    """From 0."""
    start: int
    end: int
    """In the code units of `Document.units`."""
    symbol: str
    roles: int


class Document(NamedTuple):
    occurrences: list[Occurrence]
    """Those that lie within one line. The others are no names."""
    implementations: list[tuple[str, str]]
    text: bytes
    """Few indexers store it."""
    units: str | None
    """The encoding whose units the columns count, if the indexer says."""


class ScipIndex:
    def __init__(self, path: str) -> None:
        self._name = shown_path(path)
        try:
            if os.path.getsize(path) > LARGEST_BYTES:
                raise SourceError(f"{self._name} is over 2 GiB, which no SCIP index can be")
            with open(path, "rb") as file:
                self._index = self._parse("Index", file.read())
        except OSError as error:
            raise SourceError(f"cannot read {self._name}: {error.strerror}") from None
        self.paths: list[str] = [self._parse("Named", each).relative_path for each in self._index.documents]
        if not self.paths:
            raise SourceError(f"{self._name} is not a SCIP index, or covers no file")
        self.root = unquote(urlsplit(self._index.metadata.project_root).path).rstrip("/")
        """The folder that `paths` start from, on the machine that made the index."""

    def _parse(self, name: str, data: bytes) -> Any:
        try:
            return _classes()[name].FromString(data)
        except message.DecodeError:
            raise SourceError(f"{self._name} is not a SCIP index, or is cut short") from None

    def document(self, number: int) -> Document:
        found = self._parse("Document", self._index.documents[number])
        related = ((each.symbol, other) for each in found.symbols for other in each.relationships)
        implementations = [(symbol, other.symbol) for symbol, other in related if other.is_implementation]
        return Document(list(_occurrences(found)), implementations, found.text, _UNITS.get(found.encoding))


def _occurrences(document: Any) -> Iterator[Occurrence]:
    for each in document.occurrences:
        match (each.in_line.line, each.in_line.start, each.in_line.end) if each.HasField("in_line") else [*each.range]:
            case line, start, end:
                pass
            case line, start, last_line, end if line == last_line:
                pass
            case _:
                continue
        if each.symbol and start < end:
            yield Occurrence(line, start, end, each.symbol, each.roles)


def last_name(symbol: str) -> str:
    """`area` for `scip-java maven shapes 1.0 geo/Shape#area(+1).`; empty for a local or a module."""
    found = _LAST_NAME.search(symbol[-_NAME_CHARACTERS:])
    return "" if found is None else found[2] or found[1].replace("``", "`")


@cache
def _classes() -> dict[str, type[message.Message]]:
    kinds, schema = (
        descriptor_pb2.FieldDescriptorProto,
        descriptor_pb2.FileDescriptorProto(name="scip", syntax="proto3"),
    )
    for name, fields in _SCHEMA.items():
        described = schema.message_type.add(name=name)
        for number, field, written in map(str.split, fields.split(",")):
            kind, label = written.rstrip("*"), kinds.LABEL_REPEATED if written.endswith("*") else kinds.LABEL_OPTIONAL
            added = described.field.add(name=field, number=int(number), label=label)
            if kind in _SCHEMA:
                added.type, added.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                added.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _SCHEMA}
