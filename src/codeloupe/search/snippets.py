"""From a file's matches to the lines that are shown: the first, the best, or those around a match.

A line is named by the offset of its end. Its text and spans are worked out only if it is shown.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import merge
from itertools import accumulate, chain, islice
from typing import Literal, TypeAlias

from stringzilla import count

from codeloupe.search.matchers import Examination, Marks, TextMatcher
from codeloupe.search.results import Line
from codeloupe.store.files import StoredFile
from codeloupe.text import Span
from codeloupe.text.clipping import clip

Definitions: TypeAlias = Literal["all", "shared"] | None
"""Which fill in `Line.defines`. `shared` leaves out locals, and gives a prototype the kind `declaration`."""

WINDOW_CHARACTERS = 2000
_CHARACTERS_BEFORE_MATCH = 200
# Weighing a definition takes about 2 µs and a line 10, so these bound the time for choosing a page's lines.
_MOST_WEIGHED_DEFINITIONS = 2000
_MOST_WEIGHED_LINES = 60
_PRIVATE_KINDS = ("local", "parameter", "label", "block")


class MatchingLines:
    """The lines of one file that hold a match of any of `terms`."""

    def __init__(self, terms: Iterable[TextMatcher], examination: Examination) -> None:
        self.file = examination.file
        self._marks = [found for term in terms if (found := examination.marks(term)).line_ends]
        self.ends = matching_line_ends(self._marks)

    def read(self, ends: Sequence[int], *, whole: bool = False, definitions: Definitions = None) -> list[Line]:
        """The lines with these rising ends, which need not match."""
        return read_lines(self.file, self._marks, ends, whole=whole, definitions=definitions)

    def best(self, limit: int) -> list[int]:
        """The ends of the `limit` lines that say most, in the file's order.

        Definitions come first, up to half of the lines. Then each term gets a line. The rest go to the lines with the
        most terms, and among those to code before comments and imports.
        """
        if len(self.ends) <= limit:
            return self.ends
        chosen = dict.fromkeys(self._defining_lines(limit // 2))
        candidates, imports = self.ends, sorted(each.start for each in self.file.symbols().imports())

        def code_first(ends: list[int]) -> Iterator[int]:
            return chain((end for end in ends[:_MOST_WEIGHED_LINES] if self._is_in_code(end, imports)), ends)

        if len(self._marks) > 1:
            terms = Counter(end for marks in self._marks for end in marks.line_ends)
            candidates = sorted(self.ends, key=terms.__getitem__, reverse=True)
            for ends, _ in self._marks:
                if chosen.keys().isdisjoint(ends):
                    chosen[next(code_first(sorted(ends, key=terms.__getitem__, reverse=True)))] = None
            chosen |= dict.fromkeys(end for end in candidates[:limit] if terms[end] > 1)
        for end in code_first(candidates):
            if len(chosen) >= limit:
                break
            chosen[end] = None
        return sorted(islice(chosen, limit))

    def offset(self, end: int, column: int = 0) -> int:
        """Where a line's code point, counted from 0, lies in the file."""
        offset, _, text = self.file.piece_at(end)
        start = text.rfind(b"\n", 0, end - offset) + 1
        return offset + start + (column and len(text[start : end - offset].decode()[:column].encode()))

    def _defining_lines(self, limit: int) -> list[int]:
        """Bodies before declarations."""
        bodies, declarations = dict[int, None](), dict[int, None]()
        line_start, end = self.offset(self.ends[0]), self.ends[0]
        for each in islice(
            self.file.symbols().shared_definitions(line_start, self.ends[-1]), _MOST_WEIGHED_DEFINITIONS
        ):
            if each.start > end:
                end = self.ends[bisect_left(self.ends, each.start)]
                line_start = self.offset(end)
            if each.start < line_start or each.kind in _PRIVATE_KINDS:
                continue
            if any(each.start <= start < each.end for start in self._starts(end)):
                (declarations if each.is_declaration else bodies)[end] = None
                if len(bodies) == limit:
                    break
        return [*bodies, *declarations][:limit]

    def _is_in_code(self, end: int, imports: list[int]) -> bool:
        """Whether a line has a match outside comments and strings, and is no import."""
        is_import = bisect_left(imports, self.offset(end)) < bisect_left(imports, end)
        return not is_import and None in map(self.file.symbols().region_at, self._starts(end))

    def _starts(self, end: int) -> Iterator[int]:
        """Of each term's matches in a line, the first few: a minified line may have thousands."""
        piece, line_start = self.file.piece_at(end), self.offset(end)
        for marks in self._marks:
            for start, _ in islice(marks.spans(piece, line_start - piece.offset, end - piece.offset), 8):
                yield piece.offset + start


def ends_around(file: StoredFile, numbers: Iterable[int], reach: int) -> list[int]:
    """The ends of the lines with these rising numbers, and of `reach` more on each side."""
    ends: list[int] = []
    piece_ends: list[int] = []
    first = done = 0
    for middle in numbers:
        for number in range(max(done + 1, middle - reach), min(middle + reach, file.info.lines) + 1):
            if not first <= number < first + len(piece_ends):
                offset, first, text = file.piece_of_line(number)
                sizes = (len(line) + 1 for line in text.removesuffix(b"\n").split(b"\n"))
                piece_ends = list(accumulate(sizes, initial=offset - 1))[1:]
            ends.append(piece_ends[number - first])
            done = number
    return ends


def matching_line_ends(marks: Sequence[Marks]) -> list[int]:
    return marks[0].line_ends if len(marks) == 1 else sorted({end for each in marks for end in each.line_ends})


def read_lines(
    file: StoredFile, marks: Sequence[Marks], line_ends: Sequence[int], *, whole: bool, definitions: Definitions = None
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
        if definitions == "shared":
            shared = filter(None, (symbols.shared_definition_at(offset + at) for at, _ in starts))
            if found := next((each for each in shared if each.kind not in _PRIVATE_KINDS), None):
                line.defines = "declaration" if found.is_declaration else found.kind
        elif definitions:
            defined = filter(None, (symbols.definition_at(offset + at) for at, _ in starts))
            line.defines = next((definition.kind for definition in defined), None)
        lines.append(line)
    return lines


def clipped(line: Line) -> Line:
    """A line, or a window on one, cut by the 100-column rule. `text_start` and `continues` say which ends get a `…`."""
    left, right = clip(line.text, line.spans)
    if (left, right) == (0, len(line.text)):
        return line
    cut = _cut(line.number, line.text, line.spans, left, right)
    start, continues = line.text_start + left, line.continues or cut.continues
    return replace(line, text=cut.text, spans=cut.spans, text_start=start, continues=continues)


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
