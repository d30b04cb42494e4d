"""Finds the uses of a local in the text, from the stored stretch in which each local is visible.

A word belongs to the innermost visible local of its spelling, so no use need be stored.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from codeloupe.languages.model import Local
from codeloupe.text.words import word_spans

_Span = tuple[int, int]
_WORD_BYTE = rb"[\w\x80-\xff]"
# How far a word, or the white space after a `.`, is followed back.
_LOOK_BACK_BYTES = 1024


def word_at(text: bytes, offset: int) -> _Span | None:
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


def find_binding(
    text: bytes, span: _Span, all_locals: Iterable[Local], qualifier: bytes, may_be_local: Callable[[int], bool]
) -> tuple[Local, list[_Span]] | None:
    """The local that the name at `span` means, with every place where it stands."""
    name = text[span[0] : span[1]]
    rivals = [local for local in all_locals if text[local.start : local.end] == name]
    declared = {local.start: local for local in rivals}

    def meant_at(offset: int) -> Local | None:
        if offset in declared:
            return declared[offset]
        if not may_be_local(offset):
            return None
        before = text[max(0, offset - _LOOK_BACK_BYTES) : offset].rstrip()
        is_jump = re.search(rb"\bgoto\Z", before[-5:]) is not None
        if qualifier and re.search(b"(?:%b)\\Z" % qualifier, before[-12:]):
            mark = text.rfind(before[-1:], 0, offset)
            if may_be_local(mark):  # not the full stop that ends a comment
                return None
        visible = (
            local
            for local in rivals
            if local.visible_start <= offset < local.visible_end and (local.kind == "label") == is_jump
        )
        return max(visible, key=lambda local: (local.visible_start, -local.visible_end), default=None)

    if not (local := meant_at(span[0])):
        return None
    rivals = [rival for rival in rivals if rival.visible_start < local.visible_end]
    rivals = [rival for rival in rivals if rival.visible_end > local.visible_start]
    uses = {at for at in _occurrences(text, name, local.visible_start, local.visible_end) if meant_at(at) == local}
    return local, [(at, at + len(name)) for at in sorted(uses | {local.start})]


def _occurrences(text: bytes, name: bytes, start: int, end: int) -> Iterator[int]:
    """Where `name` stands and is no part of a longer name."""
    edge = re.compile(_WORD_BYTE)
    at = text.find(name, start, end)
    while at >= 0:
        if not edge.match(text, at + len(name)) and not (at and edge.match(name) and edge.match(text, at - 1)):
            yield at
        at = text.find(name, at + len(name), end)
