"""What a page of results shows besides the first matching lines: definitions, and the lines around a match."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from codeloupe.engine.plan import Plan, every, some
from codeloupe.query import Query, respects_case
from codeloupe.query.tree import Word
from codeloupe.search.compiling import compile_query
from codeloupe.search.lines import WINDOW_CHARACTERS, matching_line_ends, read_lines
from codeloupe.search.matchers import Examination
from codeloupe.search.results import FileMatch, Line
from codeloupe.search.spelling import wanted_leaves
from codeloupe.store.files import StoredFile
from codeloupe.store.narrowing import plan_words
from codeloupe.store.reader import Place, Reader, within
from codeloupe.text.words import ASCII_WORD_BYTES, fold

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
