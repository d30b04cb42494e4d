"""Finds the uses of a local in the text, from the stored stretch in which each local is visible.

A word belongs to the innermost visible local of its spelling, so no use need be stored.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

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


class Rivals:
    """The locals of one file that are spelt alike."""

    def __init__(self, text: bytes, alike: Iterable[Local], qualifier: bytes, may_be_local: Callable[[int], bool]):
        self._text, self._may_be_local = text, may_be_local
        self._qualifier = re.compile(b"(?:%b)\\Z" % qualifier) if qualifier else None
        self._by_reach = sorted(alike, key=lambda local: (local.visible_start, -local.visible_end, -local.start))
        self._starts = [local.visible_start for local in self._by_reach]
        self._furthest = list(accumulate((local.visible_end for local in self._by_reach), max))
        self._declared = {local.start: local for local in self._by_reach}

    def meant_at(self, offset: int) -> Local | None:
        """The local that the word which starts at `offset` means."""
        if offset in self._declared:
            return self._declared[offset]
        index = bisect_right(self._starts, offset) - 1
        if index < 0 or self._furthest[index] <= offset or not self._may_be_local(offset):
            return None
        before = self._text[max(0, offset - _LOOK_BACK_BYTES) : offset].rstrip()
        if self._qualifier and self._qualifier.search(before[-12:]):
            mark = self._text.rfind(before[-1:], 0, offset)
            if self._may_be_local(mark):  # not the full stop that ends a comment
                return None
        is_jump = re.search(rb"\bgoto\Z", before[-5:]) is not None
        while index >= 0 and self._furthest[index] > offset:
            local = self._by_reach[index]
            if offset < local.visible_end and (local.kind == "label") == is_jump:
                return local
            index -= 1
        return None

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
