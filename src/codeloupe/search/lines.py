"""From a file's marks to the lines that are shown. Spans are worked out for those lines only."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge

from codeloupe.search.matchers import Marks
from codeloupe.search.results import Line, Span
from codeloupe.store.files import StoredFile
from codeloupe.text.clipping import clip

WINDOW_CHARACTERS = 2000
_CHARACTERS_BEFORE_MATCH = 200


def matching_line_ends(marks: Sequence[Marks]) -> list[int]:
    return marks[0].line_ends if len(marks) == 1 else sorted({end for each in marks for end in each.line_ends})


def read_lines(file: StoredFile, marks: Sequence[Marks], line_ends: Iterable[int], *, whole: bool) -> Iterator[Line]:
    """The lines that end at these rising offsets. Unless `whole`, a very long one is cut to a window."""
    piece, number, counted_to = None, 0, 0
    for line_end in line_ends:
        if piece is None or line_end >= piece.offset + len(piece.text):
            piece = file.piece_at(line_end)
            number, counted_to = piece.first_line, 0
        text, end = piece.text, line_end - piece.offset
        start = text.rfind(b"\n", 0, end) + 1
        number += text.count(b"\n", counted_to, start)
        counted_to = start

        if len(marks) == 1:
            spans = marks[0].spans(piece, start, end)
        else:
            spans = merge(*(each.spans(piece, start, end) for each in marks))
        raw = text[start:end]
        line = _line(number, raw, _in_code_points(spans, start, raw), whole)
        inside = piece.offset + start + (line.spans[0][0] if line.spans else 0)
        if scope := file.symbols().scope_at(inside):
            line.scope = scope.name
        yield line


def clipped(line: Line) -> Line:
    """A whole line cut by the 100-column rule. `text_start` and `continues` say which ends get a `…`."""
    return _cut(line.number, line.text, line.spans, *clip(line.text, line.spans), line.scope)


def _in_code_points(spans: Iterable[Span], base: int, raw: bytes) -> Iterator[Span]:
    """From bytes in the piece to code points in the line, lazily."""
    if raw.isascii():
        yield from ((start - base, end - base) for start, end in spans)
        return
    at = characters = 0
    for start, end in spans:
        characters += len(raw[at : start - base].decode())
        at = start - base
        yield characters, characters + len(raw[at : end - base].decode())


def _line(number: int, raw: bytes, spans: Iterable[Span], whole: bool) -> Line:
    text = raw.decode()
    left, right = 0, len(text)
    is_cut = not whole and right > WINDOW_CHARACTERS
    joined: list[Span] = []
    for start, end in spans:
        if is_cut and not joined:
            left = max(0, min(start - _CHARACTERS_BEFORE_MATCH, len(text) - WINDOW_CHARACTERS))
            right = left + WINDOW_CHARACTERS
        if start >= right:
            break
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
        if is_cut and end >= right:
            break
    joined = [span for span in joined if span[0] < span[1]]
    if is_cut:
        return _cut(number, text, joined, left, left + WINDOW_CHARACTERS)
    return Line(number=number, text=text, text_start=0, spans=joined)


def _cut(number: int, text: str, spans: list[Span], left: int, right: int, scope: str | None = None) -> Line:
    inside = [(max(start, left) - left, min(end, right) - left) for start, end in spans if start < right and end > left]
    return Line(
        number=number, text=text[left:right], text_start=left, spans=inside, continues=right < len(text), scope=scope
    )
