"""The matches of the query in a page's address, and their marks in lines that are already HTML."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from html import escape, unescape
from typing import NamedTuple

from codeloupe.errors import QueryError
from codeloupe.query import Boxes
from codeloupe.search.compiler import compile_query
from codeloupe.search.matchers import Examination, Marks
from codeloupe.search.results import Line
from codeloupe.search.snippets import matching_line_ends, read_lines
from codeloupe.store.files import Piece, StoredFile
from codeloupe.store.reader import Reader
from codeloupe.web.browsing.excerpts import line_at

_TAG = re.compile("(<[^>]*>)")


class Matches(NamedTuple):
    """The matching lines of a file. Only those on the page are ever read: a header may have 200,000."""

    file: StoredFile
    marks: list[Marks]
    line_ends: list[int]

    def number(self, index: int) -> int:
        """The line of one match."""
        return line_at(self.file, self.line_ends[index])

    def within(self, piece: Piece) -> tuple[range, list[Line]]:
        """The indexes of those in `piece`, and their lines."""
        end = piece.offset + len(piece.text) + (not piece.text.endswith(b"\n"))
        start, stop = bisect_left(self.line_ends, piece.offset), bisect_left(self.line_ends, end)
        return range(start, stop), list(read_lines(self.file, self.marks, self.line_ends[start:stop], whole=True))


def matches_of(reader: Reader, boxes: Boxes, file: StoredFile) -> Matches | None:
    """`None` unless the query has terms that match lines. One that cannot be read is for the search page to explain."""
    try:
        listed = compile_query(boxes.query(), reader).listed if boxes.texts else []
    except QueryError:
        return None
    examination = Examination(file, wants_lines=True)
    marks = [found for matcher in listed if (found := examination.marks(matcher)).line_ends]
    return Matches(file, marks, matching_line_ends(marks)) if listed else None


def with_marks(markup: str, spans: Sequence[tuple[int, int]]) -> str:
    """`spans` count code points of the line's text. A match that crosses elements is a `mark`, then `mark.more`s."""
    parts, pending, at = _TAG.split(markup), list(reversed(spans)), 0
    for number in range(0, len(parts), 2):
        if not pending:
            break
        text = unescape(parts[number])
        pieces, done = list[str](), 0
        while pending and text and pending[-1][0] < at + len(text):
            start, end = (edge - at for edge in pending[-1])
            tag = '<mark class="more">' if start < 0 else "<mark>"
            start = max(start, 0)
            pieces += _escaped(text[done:start]), tag, _escaped(text[start:end]), "</mark>"
            done = end
            if end > len(text):
                break
            pending.pop()
        if pieces:
            parts[number] = "".join([*pieces, _escaped(text[done:])])
        at += len(text)
    return "".join(parts)


def _escaped(text: str) -> str:
    return escape(text, quote=False).replace("\r", "&#13;")
