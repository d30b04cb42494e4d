"""From lines of a file to their HTML: colours, and links on names.

Three layers make a line. *Stretches* are comments, strings and the like; the code between them is read a word at a
time; and *inlays*, such as definitions and imports, take the place of whatever lies under them. No element crosses a
line's end, and the text of the markup is exactly the text of the line. Offsets here count bytes of the piece.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import itemgetter
from typing import TypeAlias

from markupsafe import Markup

from codeloupe.store.files import Piece, StoredFile
from codeloupe.text.quantities import size_text
from codeloupe.web.browsing import excerpts
from codeloupe.web.browsing.names import URL, Links, Names, Placed, url_link
from codeloupe.web.browsing.stretches import Stretch, stretches

Inlay: TypeAlias = tuple[int, int, bytes]

LONGEST_LINE_BYTES = 20_000
"""A line is cut here, and says so. Browsers lay out a longer one very slowly."""

_URL = re.compile(b"(%s)" % URL)


def coloured_lines(file: StoredFile, first_line: int, last_line: int) -> list[Markup]:
    """Lines in the colours of `code.css`, without links."""
    return list(map(Markup, Painter(file, excerpts.between(file, first_line, last_line), None).lines()))


class Painter:
    def __init__(self, file: StoredFile, piece: Piece, links: Links | None) -> None:
        self._file, self._piece, self._text = file, piece, piece.text
        self._starts = excerpts.line_starts(piece.text)
        self._is_ascii = piece.text.isascii()
        self._runs = list(self._shown_runs())
        offset, symbols = piece.offset, file.symbols()
        self._definitions = [
            (piece.text[each.start - offset : each.end - offset], each)
            for start, end, _ in self._runs
            for each in symbols.definitions(offset + start, offset + end)
        ]
        is_whole = piece.first_line == 1 and len(self._starts) > file.info.lines and len(self._runs) == 1
        self._names = Names(file.info.language, self._definitions, links, is_whole=is_whole)
        self._parts: list[bytes] = []
        self._stretches: list[Stretch] = []

    def lines(self, inlays: Iterable[Inlay] = ()) -> list[str]:
        """One string for each line. `inlays` count their offsets from the start of the file."""
        offset = self._piece.offset
        given = [(start - offset, end - offset, markup) for start, end, markup in inlays]
        laid = sorted([*given, *self._own_inlays()], key=itemgetter(0))
        for start, end, cut_bytes in self._runs:
            found = stretches(self._file, offset + start, self._text[start:end])
            if start:
                found = [each._replace(start=each.start + start, end=each.end + start) for each in found]
            self._stretches = found[::-1]
            self._paint_run(start, end, laid)
            if cut_bytes:
                self._parts.append(b'<span class="cut" data-size="%b"></span>' % size_text(cut_bytes).encode())
        # An HTML parser would end a line at a CR, and drop a NUL.
        markup = b"".join(self._parts).replace(b"\r", b"&#13;").decode(errors="replace").replace("\0", "\ufffd")
        lines = markup.split("\n")
        return lines if lines[-1] else lines[:-1]

    def _shown_runs(self) -> Iterator[tuple[int, int, int]]:
        """The text without the tails of overlong lines: start, end, and how much is cut after it."""
        at = 0
        for start, after in pairwise(self._starts):
            if after - 1 - start > LONGEST_LINE_BYTES:
                end = start + LONGEST_LINE_BYTES
                while self._text[end] & 0xC0 == 0x80:
                    end -= 1
                yield at, end, after - 1 - end
                at = after - 1
        yield at, len(self._text), 0

    def _own_inlays(self) -> Iterator[Inlay]:
        offset, names = self._piece.offset, self._names
        for start, end, _ in self._file.symbols().imports():
            start, end = start - offset, end - offset
            if 0 <= start < end <= len(self._text):
                markup = names.imported(self._text[start:end])
                yield start, end, markup if isinstance(markup, bytes) else self._placed(markup, start)
        for name, definition in self._definitions:
            yield definition.start - offset, definition.end - offset, names.definition(name, definition)

    def _paint_run(self, at: int, run_end: int, inlays: list[Inlay]) -> None:
        for start, end, markup in inlays:
            if at <= start and end <= run_end and b"\n" not in markup:
                self._paint(at, start)
                self._parts.append(markup)
                at = end
        self._paint(at, run_end)

    def _paint(self, at: int, end: int) -> None:
        pending, parts = self._stretches, self._parts
        while pending and pending[-1].start < end:
            start, stop, style, holds_names = pending[-1]
            if start > at:
                parts.append(self._code(at, start))
                at = start
            if at < (until := min(stop, end)):
                inner = self._code(at, until) if holds_names else _words(self._text[at:until])
                opening = b'<span class="%b">' % style
                parts += opening, inner.replace(b"\n", b"</span>\n" + opening), b"</span>"
                if inner.endswith(b"\n"):  # Or the last line of a text would seem to have one more after it.
                    parts[-2:] = [parts[-2].removesuffix(opening)]
                at = until
            if stop > end:
                break
            pending.pop()
        if at < end:
            parts.append(self._code(at, end))

    def _code(self, start: int, end: int) -> bytes:
        names = self._names

        def markup_of(token: re.Match[bytes]) -> bytes:
            markup = names[token[0]]
            return markup if isinstance(markup, bytes) else self._placed(markup, start + token.start())

        return names.pattern.sub(markup_of, self._text[start:end])

    def _placed(self, markup: Placed, offset: int) -> bytes:
        row = bisect_right(self._starts, offset) - 1
        start = self._starts[row]
        column = 1 + (offset - start if self._is_ascii else len(self._text[start:offset].decode(errors="replace")))
        return b"%bline=%d&amp;column=%d%b" % (markup.before, self._piece.first_line + row, column, markup.after)


def _words(text: bytes) -> bytes:
    """A comment or a string."""
    if b"://" not in text:
        return _escaped(text)
    return b"".join(url_link(part) if at % 2 else _escaped(part) for at, part in enumerate(_URL.split(text)))


def _escaped(text: bytes) -> bytes:
    return text.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;")
