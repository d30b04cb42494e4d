"""A file's stored symbols: the kernel's tables, and the questions that need the text as well."""

from collections.abc import Sequence
from typing import Self
from weakref import proxy

from codeloupe._core import Keywords, Packed, SymbolTables
from codeloupe.languages.codec.bindings import SameNameLocals, word_at
from codeloupe.languages.model import Binding, Definition
from codeloupe.text import Span


class PackedSymbols(SymbolTables):
    """`Symbols` over what `_core.encode_symbols` packed.

    `keywords` must be those that it was given. `qualifier` is a regex for what ends the text before a name that
    cannot be a local, such as `.` or `->`.
    """

    _qualifier: bytes
    _locals: dict[bytes, SameNameLocals | None]

    def __new__(cls, packed: Packed | bytes, keywords: Keywords | None = None, qualifier: bytes = b"") -> Self:
        self = super().__new__(cls, Packed(packed) if isinstance(packed, bytes) else packed, keywords)
        self._qualifier, self._locals = qualifier, {}
        return self

    def name_at(self, text: bytes, offset: int) -> Span | None:
        if span := self.marked_name_at(offset):
            return span
        span = word_at(text, offset)
        return span if span and self.is_reference(text[span[0] : span[1]], span[0]) else None

    def _alike(self, text: bytes, name: bytes) -> SameNameLocals | None:
        if name not in self._locals:
            alike = self.locals_named(text, name)
            # A plain reference would make a cycle, and keep the file's text until the next collection.
            self._locals[name] = SameNameLocals(text, alike, self._qualifier, proxy(self)) if alike else None
        return self._locals[name]

    def local_at(self, text: bytes, name: bytes, offset: int) -> Definition | None:
        local = (alike := self._alike(text, name)) and alike.meant_at(offset)
        return self.definition_at(local.start) if local else None

    def binding_at(self, text: bytes, offset: int) -> Binding | None:
        if not (span := self.name_at(text, offset)) or not (alike := self._alike(text, text[span[0] : span[1]])):
            return None
        local = alike.meant_at(span[0])
        definition = local and self.definition_at(local.start)
        return Binding(definition, alike.places_of(local)) if local and definition else None

    def locals_among(self, text: bytes, name: bytes, offsets: Sequence[int]) -> set[int]:
        alike = self._alike(text, name)
        return set(filter(alike.meant_at, offsets)) if alike else set()
