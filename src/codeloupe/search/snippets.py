"""From a file's matches to the lines that are shown. Spans are worked out for those lines only."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import chain, islice
from typing import NamedTuple

from stringzilla import count

from codeloupe.engine.plan import Plan, every, some
from codeloupe.query import Query, respects_case
from codeloupe.query.tree import Word, wanted_leaves
from codeloupe.search.compiler import compile_query
from codeloupe.search.matchers import Examination, Marks
from codeloupe.search.results import FileMatch, Line
from codeloupe.store.files import StoredFile
from codeloupe.store.narrowing import plan_words
from codeloupe.store.reader import Place, Reader, within
from codeloupe.text import Span
from codeloupe.text.clipping import clip
from codeloupe.text.words import ASCII_WORD_BYTES, fold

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


_MOST_WORDS = 4
# A longer file is generated, and reading all of it would cost more than the search did.
_MOST_LINES = 20_000
# A word that one file has more often than this is some local variable's name, like `dev`.
_MOST_OCCURRENCES = 150
_SPACED = bytes(byte if byte in ASCII_WORD_BYTES or byte > 127 else 32 for byte in range(256))
PRIVATE_KINDS = ("local", "parameter", "label", "block")


class DefiningLine(NamedTuple):
    number: int
    kind: str
    is_declaration: bool


def defining_lines(
    reader: Reader, query: Query, matches: Sequence[FileMatch]
) -> Iterator[tuple[StoredFile, list[DefiningLine]]]:
    """Those of `matches` that define a word of the query for others to use, with the lines where they do."""
    leaves = [leaf for leaf in wanted_leaves(query.root) if isinstance(leaf, Word)]
    words = [leaf for leaf in leaves if leaf.field in ("full", "defs", "refs")][:_MOST_WORDS]
    if not words or query.region not in (None, "code"):
        return
    exact = {leaf.text for leaf in words if respects_case(query.case, leaf)}
    folded = {fold(leaf.text) for leaf in words if leaf.text not in exact}
    plans: list[Plan] = [plan_words("principal", [word]) for word in folded]
    plans += [plan_words("defs", [leaf.text]) for leaf in words if leaf.field == "defs" or leaf.text in exact]
    places = some(within(Place(match.project, match.path)) for match in matches if match.is_current and match.lines)
    for file in reader.find(every([some(plans), places]), "rank", expect=len(matches)).files:
        if file.info.lines <= _MOST_LINES and (lines := list(_defining(file, exact, folded))):
            yield file, lines


def _defining(file: StoredFile, exact: set[str], folded: set[str]) -> Iterator[DefiningLine]:
    text, symbols = file.text(), file.symbols()
    spaced = b" %b " % text.translate(_SPACED)  # A word's offset in `text` is that of the space before it here.
    for word in exact | folded:
        haystack, needle = (spaced if word in exact else spaced.lower()), f" {word} ".encode()
        at, number, counted_to = -1, 1, 0
        for _ in range(_MOST_OCCURRENCES):
            if (at := haystack.find(needle, at + 1)) < 0:
                break
            found = symbols.definition_at(at)
            # The name is the whole word, after a sigil at most.
            is_whole = found and found.start >= at - 1 and found.end == at + len(needle) - 2
            if found and is_whole and found.kind not in PRIVATE_KINDS:
                number, counted_to = number + text.count(b"\n", counted_to, at), at
                yield DefiningLine(number, found.kind, found.is_declaration)


class MatchingLines:
    """What `searching.lines_matching` gives, but a line is read only when it is asked for."""

    def __init__(self, reader: Reader, query: Query, file: StoredFile) -> None:
        compiled, examination = compile_query(query, reader), Examination(file, wants_lines=True)
        self._file = file
        self._marks = [found for matcher in compiled.listed if (found := examination.marks(matcher)).line_ends]
        self._ends = matching_line_ends(self._marks)
        self.count = len(self._ends)
        self.notes = compiled.notes

    def read(self, start: int = 0, stop: int | None = None) -> list[Line]:
        """A slice of them, whole."""
        return read_lines(self._file, self._marks, self._ends[start:stop], whole=True, definitions=True)

    def near(self, numbers: Iterable[int]) -> list[Line]:
        """Those that share a chunk with any of these lines."""
        found = (self._file.piece_of_line(number) for number in numbers if 0 < number <= self._file.info.lines)
        bounds = sorted({(piece.offset, piece.offset + len(piece.text)) for piece in found})
        slices = ((bisect_left(self._ends, start), bisect_left(self._ends, stop)) for start, stop in bounds)
        return [line for start, stop in slices for line in self.read(start, stop)]


def lines_around(file: StoredFile, numbers: Iterable[int], reach: int, *, whole: bool) -> Iterator[Line]:
    """These rising lines and `reach` more on each side, once each and with no spans."""
    rows: list[bytes] = []
    first = done = 0
    for middle in numbers:
        for number in range(max(done + 1, middle - reach), min(middle + reach, file.info.lines) + 1):
            if not first <= number < first + len(rows):
                piece = file.piece_of_line(number)
                first, rows = piece.first_line, piece.text.removesuffix(b"\n").split(b"\n")
            text, done = rows[number - first].decode(), number
            shown = text if whole else text[:WINDOW_CHARACTERS]
            yield Line(number=number, text=shown, text_start=0, spans=[], continues=len(shown) < len(text))
