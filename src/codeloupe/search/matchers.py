"""Matchers decide whether a file matches, and where. They alone define what a query means."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from codeloupe.search.finders import Finder, line_ends_of
from codeloupe.store.files import Piece, StoredFile
from codeloupe.text import Span

Accept: TypeAlias = Callable[[StoredFile, int, bytes], bool]
"""Whether a match counts, given the file, the match's offset in it, and its text."""


class Marks(NamedTuple):
    """One term's matches in one file."""

    line_ends: list[int]
    """The offset in the file of each matching line's end, in order."""
    spans: Callable[[Piece, int, int], Iterable[Span]]
    """In order, the matches in the line `piece.text[start:end]`, as offsets in the piece. Asked only of lines shown."""


@dataclass(slots=True)
class Examination:
    """One file under one query. Each term is looked for once."""

    file: StoredFile
    wants_lines: bool
    _marks: dict["TextMatcher", Marks] = field(default_factory=dict)

    def marks(self, matcher: "TextMatcher") -> Marks:
        if matcher not in self._marks:
            self._marks[matcher] = matcher.marks(self.file)
        return self._marks[matcher]


class Matcher(Protocol):
    @property
    def reads_text(self) -> bool: ...

    def holds(self, examination: Examination) -> bool: ...


@dataclass(frozen=True)
class AttributeMatcher:
    """Decides by what is known of a file without its text."""

    test: Callable[[StoredFile], bool]
    reads_text = False

    def holds(self, examination: Examination) -> bool:
        return self.test(examination.file)


class BooleanMatcher:
    def __init__(self, required: Sequence[Matcher], prohibited: Sequence[Matcher], choices: Sequence[Matcher]) -> None:
        """`choices` are the optional clauses, which matter only if none is required."""
        tests = [(matcher, True) for matcher in required] + [(matcher, False) for matcher in prohibited]
        self._tests = sorted(tests, key=lambda test: test[0].reads_text)
        self._choices = None if required else sorted(choices, key=lambda matcher: matcher.reads_text)
        self.reads_text = any(matcher.reads_text for matcher in (*required, *prohibited, *(self._choices or ())))

    def holds(self, examination: Examination) -> bool:
        return all(matcher.holds(examination) is wanted for matcher, wanted in self._tests) and (
            self._choices is None or any(matcher.holds(examination) for matcher in self._choices)
        )


class TextMatcher:
    """A term that has places in a file's text. Subclasses say where."""

    reads_text = True
    is_listed = False
    """Whether its lines are shown, which those of a prohibited term are not."""

    def spans(self, file: StoredFile) -> Iterator[Span]:
        """Offsets in the file, in any order. No span crosses a line."""
        raise NotImplementedError

    def holds(self, examination: Examination) -> bool:
        if self.is_listed and examination.wants_lines:
            return bool(examination.marks(self).line_ends)
        return examination.file.info.chunks > 0 and self.occurs(examination.file)

    def occurs(self, file: StoredFile) -> bool:
        return next(self.spans(file), None) is not None

    def marks(self, file: StoredFile) -> Marks:
        spans = sorted(self.spans(file)) if file.info.chunks else []
        starts = [start for start, _ in spans]
        line_ends: list[int] = []
        at = 0
        while at < len(starts):
            offset, _, text = file.piece_at(starts[at])
            stop = max(bisect_left(starts, offset + len(text)), at + 1)
            line_ends += [offset + end for end in line_ends_of(text, [start - offset for start in starts[at:stop]])]
            at = stop

        def in_line(piece: Piece, start: int, end: int) -> Iterable[Span]:
            offset = piece.offset
            inside = range(bisect_left(starts, offset + start), bisect_left(starts, offset + end + 1))
            return ((spans[at][0] - offset, spans[at][1] - offset) for at in inside)

        return Marks(line_ends, in_line)


class FinderMatcher(TextMatcher):
    """The matches of a finder that pass every one of `accepts`."""

    def __init__(self, finder: Finder, accepts: Sequence[Accept] = ()) -> None:
        self._finder = finder
        self._accepts = accepts
        self._by_lines = not accepts and not finder.multiline

    def spans(self, file: StoredFile) -> Iterator[Span]:
        finder = self._finder
        for offset, _, text in [Piece(0, 1, file.text())] if finder.multiline else file.pieces(finder.need):
            spans = finder.spans(text) if text else iter(())
            for start, end in _by_line(text, spans) if finder.multiline else spans:
                for accept in self._accepts:
                    if not accept(file, offset + start, text[start:end]):
                        break
                else:
                    yield offset + start, offset + end

    def occurs(self, file: StoredFile) -> bool:
        if not self._by_lines:
            return super().occurs(file)
        return any(self._finder.line_ends(piece.text) for piece in file.pieces(self._finder.need))

    def marks(self, file: StoredFile) -> Marks:
        if not self._by_lines:
            return super().marks(file)
        finder = self._finder
        line_ends: list[int] = []
        for offset, _, text in file.pieces(finder.need):
            ends = finder.line_ends(text)
            line_ends += [offset + end for end in ends] if offset else ends
        return Marks(line_ends, lambda piece, start, end: finder.spans(piece.text, start, end))


class SpanMatcher(TextMatcher):
    """Places that a function finds by other means than the text, such as the file's symbols."""

    def __init__(self, find: Callable[[StoredFile], Iterable[Span]]) -> None:
        self._find = find

    def spans(self, file: StoredFile) -> Iterator[Span]:
        return iter(self._find(file))


def _by_line(text: bytes, spans: Iterable[Span]) -> Iterator[Span]:
    for start, end in spans:
        while (line_end := text.find(b"\n", start, end)) >= 0:
            yield start, line_end
            start = line_end + 1
        if start < end:
            yield start, end
