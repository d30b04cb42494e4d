"""Finds the uses of a local in the text, from the stored range in which each local is visible.

A word belongs to the innermost visible local of its spelling, so no use need be stored.
"""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from codeloupe._core import SymbolTables
from codeloupe.languages.model import Local
from codeloupe.text import Span
from codeloupe.text.words import word_spans

_WORD_BYTE = rb"[\w\x80-\xff]"
# How far a word, or the white space after a `.`, is followed back.
_LOOK_BACK_BYTES = 1024


def word_at(text: bytes, offset: int) -> Span | None:
    """The span of the word that covers `offset`."""
    run = re.compile(_WORD_BYTE + b"*")
    after = run.match(text, offset)
    if offset < 0 or not after or not after[0]:
        return None
    before = run.match(text[max(0, offset - _LOOK_BACK_BYTES) : offset][::-1])
    start = offset - (before.end() if before else 0)
    characters = text[start : after.end()].decode(errors="surrogateescape")
    for span in word_spans(characters):
        first, last = (start + len(characters[:edge].encode(errors="surrogateescape")) for edge in span)
        if first <= offset < last:
            return first, last
    return None


class _Visibility:
    """Which of some locals is the innermost visible one, at each offset."""

    def __init__(self, locals_: Iterable[Local]) -> None:
        self._edges: list[int] = [0]
        self._visible: list[Local | None] = [None]
        """The innermost visible local, from each edge to the next."""
        self._open: list[Local] = []
        for local in sorted(locals_, key=lambda local: (local.visible_start, -local.visible_end, -local.start)):
            self._close_until(local.visible_start)
            self._open.append(local)
            self._mark(local.visible_start)
        self._close_until(sys.maxsize)

    def _close_until(self, offset: int) -> None:
        while self._open and self._open[-1].visible_end <= offset:
            self._mark(max(self._open.pop().visible_end, self._edges[-1]))

    def _mark(self, edge: int) -> None:
        self._edges.append(edge)
        self._visible.append(self._open[-1] if self._open else None)

    def at(self, offset: int) -> Local | None:
        return self._visible[bisect_right(self._edges, offset) - 1]


class SameNameLocals:
    """The locals of one file that are spelt alike."""

    def __init__(self, text: bytes, alike: Sequence[Local], qualifier: bytes, tables: SymbolTables):
        self._text, self._tables = text, tables
        self._qualifier = re.compile(b"(?:%b)\\Z" % qualifier) if qualifier else None
        self._declared = {local.start: local for local in alike}
        self._labels = _Visibility(local for local in alike if local.kind == "label")
        self._variables = _Visibility(local for local in alike if local.kind != "label")

    def meant_at(self, offset: int) -> Local | None:
        """The local that the word which starts at `offset` means."""
        if offset in self._declared:
            return self._declared[offset]
        label, variable = self._labels.at(offset), self._variables.at(offset)
        if not (label or variable) or not self._tables.may_be_local(offset):
            return None
        before = self._text[max(0, offset - _LOOK_BACK_BYTES) : offset].rstrip()
        if self._qualifier and self._qualifier.search(before[-12:]):
            mark = self._text.rfind(before[-1:], 0, offset)
            if self._tables.may_be_local(mark):  # not the full stop that ends a comment
                return None
        return label if re.search(rb"\bgoto\Z", before[-5:]) else variable

    def places_of(self, local: Local) -> list[Span]:
        name = self._text[local.start : local.end]
        found = _occurrences(self._text, name, local.visible_start, local.visible_end)
        starts = {local.start, *(at for at in found if self.meant_at(at) == local)}
        return [(at, at + len(name)) for at in sorted(starts)]


def _occurrences(text: bytes, name: bytes, start: int, end: int) -> Iterator[int]:
    """Where `name` stands and is no part of a longer name."""
    edge = re.compile(_WORD_BYTE)
    at = text.find(name, start, end)
    while at >= 0:
        if not edge.match(text, at + len(name)) and not (at and edge.match(name) and edge.match(text, at - 1)):
            yield at
        at = text.find(name, at + len(name), end)
