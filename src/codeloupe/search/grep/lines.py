"""Which lines of one file does a grep give? The rules for inverting, limiting and context are ripgrep's.

Only the chunks that may hold a match are read, and those that context reaches into.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple, Protocol

from stringzilla import count

from codeloupe.patterns import Finder, Need
from codeloupe.store.files import Piece
from codeloupe.text import Span


class Text(Protocol):
    """A `StoredFile` or a `Stream`."""

    def pieces(self, need: Need = None) -> Iterator[Piece]: ...

    def piece_of_line(self, line: int) -> Piece: ...

    def text(self) -> bytes: ...


class GrepRequest(NamedTuple):
    pattern: Finder
    invert: bool = False
    """Select the lines that do not match."""
    max_count: int | None = None
    """Of selected lines in each file. Under a multiline pattern, adjacent ones count as one."""
    before: int = 0
    after: int = 0

    @property
    def need(self) -> Need:
        """What a text with a selected line contains."""
        return None if self.invert else self.pattern.need


class GrepLine(NamedTuple):
    number: int
    """From 1."""
    text: bytes
    """Without its LF."""
    selected: bool
    """False for context."""
    spans: Sequence[Span]
    """Of matches, in bytes of `text`. A match across lines reaches below 0 or past the end."""


class Selection(NamedTuple):
    """The selected lines of one piece, by their ends. Their numbers and texts cost time only if asked for."""

    piece: Piece
    ends: list[int]

    def numbers(self) -> list[int]:
        text = self.piece.text
        gaps = [count(text, b"\n", start, end) for start, end in zip([0, *self.ends], self.ends, strict=False)]
        gaps[0] += self.piece.first_line
        return list(accumulate(gaps))

    def texts(self) -> list[bytes]:
        text = self.piece.text
        rfind = text.rfind
        return [text[rfind(b"\n", 0, end) + 1 : end] for end in self.ends]


def selections(file: Text, request: GrepRequest) -> Iterator[Selection]:
    """The selected lines, piece by piece. No selection is empty."""
    return (selection for selection in _every_piece(file, request) if selection.ends)


def _every_piece(file: Text, request: GrepRequest) -> Iterator[Selection]:
    pattern, left = request.pattern, request.max_count
    if left == 0:
        return
    for piece in [Piece(0, 1, file.text())] if pattern.multiline else file.pieces(request.need):
        ends = pattern.line_ends(piece.text)
        if request.invert:
            ends = _other_ends(piece.text, ends)
        if left is None or not ends:
            yield Selection(piece, ends)
        elif pattern.multiline and not request.invert:
            yield _first_runs(Selection(piece, ends), left)
        else:
            yield Selection(piece, ends[:left])
            if (left := left - len(ends)) <= 0:
                return


def count_lines(file: Text, request: GrepRequest) -> int:
    return sum(len(selection.ends) for selection in selections(file, request))


def count_matches(file: Text, request: GrepRequest) -> int:
    """The number of matches that start in selected lines."""
    lines = (line for each in selections(file, request) for line in _selected_lines(each, request, with_spans=True))
    return sum(start >= 0 for line in lines for start, _ in line.spans)


def grep_lines(file: Text, request: GrepRequest, *, with_spans: bool = True) -> Iterator[GrepLine]:
    """The selected lines and their context, in order and each once."""
    if not (request.before or request.after):
        for selection in selections(file, request):
            yield from _selected_lines(selection, request, with_spans)
        return
    # Context holds matches only where the search is inverted, or has stopped at `max_count`.
    pattern = None if request.pattern.multiline else request.pattern
    context = _Context(file, pattern if request.invert and with_spans else None)

    def trailing(first: int, last: int) -> Iterator[GrepLine]:
        if request.max_count is None or pattern is None:
            return context.lines(first, last)
        lines = _Context(file, pattern).lines(first, last)
        return (line._replace(selected=bool(line.spans) != request.invert) for line in lines)

    last = after_until = 0
    for selection in _every_piece(file, request):
        for line in _selected_lines(selection, request, with_spans) if selection.ends else ():
            after_until = min(after_until, line.number - 1)
            yield from context.lines(last + 1, after_until)
            yield from context.lines(max(last + 1, after_until + 1, line.number - request.before), line.number - 1)
            yield line
            last, after_until = line.number, line.number + request.after
        if after_until > last:  # The next piece of a pipe may be long in coming.
            reached = min(after_until, selection.piece.first_line + selection.piece.text.count(b"\n") - 1)
            yield from trailing(last + 1, reached)
            last = max(last, reached)
    yield from trailing(last + 1, after_until)


class _Context:
    """Reads lines by number. With a pattern, they come with its spans."""

    def __init__(self, file: Text, pattern: Finder | None) -> None:
        self._file = file
        self._pattern = pattern
        self._first = 1
        self._texts: list[bytes] = []

    def lines(self, first: int, last: int) -> Iterator[GrepLine]:
        for number in range(first, last + 1):
            if not 0 <= number - self._first < len(self._texts):
                piece = self._file.piece_of_line(number)
                self._first, self._texts = piece.first_line, _split_lines(piece.text)
                if number - self._first >= len(self._texts):
                    return
            text = self._texts[number - self._first]
            yield GrepLine(number, text, False, list(self._pattern.spans(text)) if self._pattern else ())


def _selected_lines(selection: Selection, request: GrepRequest, with_spans: bool) -> Iterator[GrepLine]:
    pattern, texts = request.pattern, selection.texts()
    spans: Iterator[Sequence[Span]]
    if request.invert or not with_spans:
        spans = (() for _ in texts)
    elif pattern.multiline:
        spans = _spans_by_line(pattern.spans(selection.piece.text), selection.ends, texts)
    else:
        spans = (list(pattern.spans(text)) for text in texts)
    for number, text, line_spans in zip(selection.numbers(), texts, spans, strict=True):
        yield GrepLine(number, text, True, line_spans)


def _spans_by_line(matches: Iterator[Span], ends: list[int], texts: list[bytes]) -> Iterator[list[Span]]:
    match = next(matches, None)
    for end, text in zip(ends, texts, strict=True):
        start = end - len(text)
        spans = []
        while match and match[0] <= end:
            spans.append((match[0] - start, match[1] - start))
            if match[1] > end + 1:
                break
            match = next(matches, None)
        yield spans


def _split_lines(text: bytes) -> list[bytes]:
    return text.removesuffix(b"\n").split(b"\n") if text else []


def _other_ends(text: bytes, ends: list[int]) -> list[int]:
    all_ends = islice(accumulate([len(line) + 1 for line in _split_lines(text)], initial=-1), 1, None)
    taken = set(ends)
    return [end for end in all_ends if end not in taken]


def _first_runs(selection: Selection, runs: int) -> Selection:
    """The first `runs` groups of adjacent lines."""
    numbers = selection.numbers()
    run_starts = (at for at in range(1, len(numbers)) if numbers[at] > numbers[at - 1] + 1)
    return Selection(selection.piece, selection.ends[: next(islice(run_starts, runs - 1, None), None)])
