"""From a file's marks to the lines that are shown. Spans are worked out for those lines only."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import chain, islice

from stringzilla import count

from codeloupe.search.matchers import Marks
from codeloupe.search.results import Line
from codeloupe.store.files import StoredFile
from codeloupe.text import Span
from codeloupe.text.clipping import clip

WINDOW_CHARACTERS = 2000
_CHARACTERS_BEFORE_MATCH = 200


def matching_line_ends(marks: Sequence[Marks]) -> list[int]:
    return marks[0].line_ends if len(marks) == 1 else sorted({end for each in marks for end in each.line_ends})


def read_lines(
    file: StoredFile, marks: Sequence[Marks], line_ends: Sequence[int], *, whole: bool, definitions: bool = False
) -> list[Line]:
    """The lines that end at these rising offsets. Unless `whole`, a very long one is cut to a window."""
    if not line_ends:
        return []
    lines, symbols = [], file.symbols()
    piece, number, counted_to = file.piece_at(line_ends[0]), 0, 0
    for line_end in line_ends:
        if line_end >= piece.offset + len(piece.text):
            piece, number, counted_to = file.piece_at(line_end), 0, 0
        offset, first_line, text = piece
        end = line_end - offset
        start = text.rfind(b"\n", 0, end) + 1
        number += count(text, b"\n", counted_to, start)
        counted_to = start

        spans: Iterable[Span]
        if len(marks) == 1:
            spans = marks[0].spans(piece, start, end)
        else:
            spans = merge(*(each.spans(piece, start, end) for each in marks))
        if end - start <= WINDOW_CHARACTERS or whole:
            spans = starts = list(spans)
        else:  # A huge line may have very many, and only those in the window are wanted.
            rest = iter(spans)
            starts = list(islice(rest, 1))
            spans = chain(starts, rest)
        raw = text[start:end]
        if len(starts) == 1 and spans is starts and raw.isascii() and starts[0][0] < starts[0][1]:
            span = starts[0][0] - start, starts[0][1] - start
            line = Line(number=first_line + number, text=raw.decode(), text_start=0, spans=[span])
        else:
            line = _line(first_line + number, raw, _in_code_points(spans, start, raw), whole)
        if scope := symbols.scope_at(offset + (starts[0][0] if starts else start)):
            line.scope = scope.name
        if definitions:
            defined = filter(None, (symbols.definition_at(offset + at) for at, _ in starts))
            line.defines = next((definition.kind for definition in defined), None)
        lines.append(line)
    return lines


def clipped(line: Line) -> Line:
    """A whole line cut by the 100-column rule. `text_start` and `continues` say which ends get a `…`."""
    cut = _cut(line.number, line.text, line.spans, *clip(line.text, line.spans))
    cut.scope, cut.defines = line.scope, line.defines
    return cut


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


def _cut(number: int, text: str, spans: list[Span], left: int, right: int) -> Line:
    inside = [(max(start, left) - left, min(end, right) - left) for start, end in spans if start < right and end > left]
    return Line(number=number, text=text[left:right], text_start=left, spans=inside, continues=right < len(text))
