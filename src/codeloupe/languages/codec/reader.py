"""A file's stored symbols: the kernel's tables, and the questions that need the text as well."""

from collections.abc import Sequence
from typing import Self

from codeloupe._core import Keywords, Packed, SymbolTables
from codeloupe.languages.codec.bindings import SameNameLocals, word_at
from codeloupe.languages.model import Binding
from codeloupe.text import Span


class PackedSymbols(SymbolTables):
    """`Symbols` over what `_core.encode_symbols` packed.

    `keywords` must be those that it was given. `qualifier` is a regex for what ends the text before a name that
    cannot be a local, such as `.` or `->`.
    """

    _qualifier: bytes

    def __new__(cls, packed: Packed | bytes, keywords: Keywords | None = None, qualifier: bytes = b"") -> Self:
        self = super().__new__(cls, Packed(packed) if isinstance(packed, bytes) else packed, keywords)
        self._qualifier = qualifier
        return self

    def name_at(self, text: bytes, offset: int) -> Span | None:
        if span := self.marked_name_at(offset):
            return span
        span = word_at(text, offset)
        return span if span and self.is_reference(text[span[0] : span[1]], span[0]) else None

    def _alike(self, text: bytes, name: bytes) -> SameNameLocals | None:
        alike = self.locals_named(text, name)
        return SameNameLocals(text, alike, self._qualifier, self.may_be_local) if alike else None

    def binding_at(self, text: bytes, offset: int) -> Binding | None:
        if not (span := self.name_at(text, offset)) or not (alike := self._alike(text, text[span[0] : span[1]])):
            return None
        local = alike.meant_at(span[0])
        definition = local and self.definition_at(local.start)
        return Binding(definition, alike.places_of(local)) if local and definition else None

    def locals_among(self, text: bytes, name: bytes, offsets: Sequence[int]) -> set[int]:
        alike = self._alike(text, name)
        return set(filter(alike.meant_at, offsets)) if alike else set()
