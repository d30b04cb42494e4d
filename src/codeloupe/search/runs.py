"""Offsets in UTF-8 text: of line ends, of code points, and of the runs of lines that are all ASCII."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from stringzilla import find, translate

from codeloupe.text import Span

_MARK_NON_ASCII = bytes(128) + b"\1" * 128
# Changing paths costs as much as this much text on the slow one.
_SHORTEST_ASCII_RUN = 1000

_Path: TypeAlias = Callable[[bytes, int], Iterable[Span]]
"""Takes whole lines and their offset."""


def line_ends_of(text: bytes, starts: Iterable[int]) -> list[int]:
    """Where the lines that hold these rising offsets end."""
    ends = []
    end = -1
    for start in starts:
        if start > end:
            end = text.find(b"\n", start)
            if end < 0:
                end = len(text)
            ends.append(end)
    return ends


def byte_spans(characters: str, spans: Iterable[Span], base: int) -> Iterator[Span]:
    """From code points to bytes, for spans whose starts rise."""
    at = 0
    for start, end in spans:
        base += len(characters[at:start].encode())
        at = start
        yield base, base + len(characters[start:end].encode())


def script_runs(text: bytes) -> Iterator[tuple[int, int, bool]]:
    """Cuts text into runs of whole lines, and says of each whether it is all ASCII."""
    marks, start = translate(text, _MARK_NON_ASCII), 0
    while (odd := find(marks, b"\1", start)) >= 0:
        first = max(start, text.rfind(b"\n", start, odd) + 1)
        if first > start:
            yield start, first, True
        while odd >= 0:
            start = text.find(b"\n", odd) + 1 or len(text)
            odd = marks.rfind(b"\1", start, start + _SHORTEST_ASCII_RUN)
        yield first, start, False
    if start < len(text):
        yield start, len(text), True


def by_script(text: bytes, base: int, in_ascii: _Path, in_characters: _Path) -> Iterator[Span]:
    for start, end, is_ascii in script_runs(text):
        yield from (in_ascii if is_ascii else in_characters)(text[start:end], base + start)
