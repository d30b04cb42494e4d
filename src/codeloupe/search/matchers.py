"""Matchers decide whether a file matches, and where. They alone define what a query means."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from codeloupe._core import Finder, Marks, MatchingLines, Term
from codeloupe.languages.model import Match
from codeloupe.store.files import StoredFile
from codeloupe.text import Span

_T = TypeVar("_T")

Accept: TypeAlias = Callable[[StoredFile, int, bytes], bool]
"""Whether a match counts, given the file, the match's offset in it, and its text."""

Required: TypeAlias = Sequence[Sequence[Term]]
"""A file can match only if it has a term of each group. The kernel tests that for many files at a time."""


class Examination:
    """One file under one query. Each term is looked for once. Past `deadline`, looking raises `TimeoutError`."""

    __slots__ = ("_deadline", "_known", "_marks", "file", "wants_lines")

    def __init__(self, file: StoredFile, *, wants_lines: bool, deadline: float | None = None) -> None:
        self.file = file
        self.wants_lines = wants_lines
        self._deadline = deadline
        self._marks: dict[TextMatcher, Marks] = {}
        self._known: dict[object, Any] = {}

    def marks(self, matcher: "TextMatcher") -> Marks:
        if matcher not in self._marks:
            self._marks[matcher] = matcher.marks(self)
        return self._marks[matcher]

    def matches(self, matcher: "TextMatcher") -> list[Match]:
        if matcher not in self._known:
            self._known[matcher] = list(matcher.find(self)) if self.file.info.chunks else []
        return cast(list[Match], self._known[matcher])

    def derived(self, derive: Callable[["Examination"], _T]) -> _T:
        """What several terms need to know of the file, such as its functions, worked out once."""
        if derive not in self._known:
            self._known[derive] = derive(self)
        return cast(_T, self._known[derive])

    def time_left_s(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.perf_counter()

    def check_time(self) -> None:
        if self._deadline is not None and time.perf_counter() > self._deadline:
            raise TimeoutError


class Matcher(Protocol):
    @property
    def reads_text(self) -> bool: ...

    @property
    def required(self) -> Required: ...

    def holds(self, examination: Examination) -> bool: ...


@dataclass(frozen=True)
class AttributeMatcher:
    """Decides by what is known of a file without its text."""

    test: Callable[[StoredFile], bool]
    reads_text = False
    required = ()

    def holds(self, examination: Examination) -> bool:
        return self.test(examination.file)


class BooleanMatcher:
    def __init__(self, required: Sequence[Matcher], prohibited: Sequence[Matcher], choices: Sequence[Matcher]) -> None:
        """`choices` are the optional clauses, which matter only if none is required."""
        tests = [(matcher, True) for matcher in required] + [(matcher, False) for matcher in prohibited]
        self.tests = sorted(tests, key=lambda test: test[0].reads_text)
        self.choices = None if required else sorted(choices, key=lambda matcher: matcher.reads_text)
        self.reads_text = any(matcher.reads_text for matcher in (*required, *prohibited, *(self.choices or ())))
        self.required = [group for matcher in required for group in matcher.required]
        if self.choices and all(matcher.required for matcher in self.choices):
            self.required.append([term for matcher in self.choices for term in matcher.required[0]])

    def holds(self, examination: Examination) -> bool:
        return all(matcher.holds(examination) is wanted for matcher, wanted in self.tests) and (
            self.choices is None or any(matcher.holds(examination) for matcher in self.choices)
        )


class TextMatcher:
    """A term that has places in a file's text. Subclasses say where."""

    reads_text = True
    required: Required = ()
    is_listed = False
    """Whether its lines are shown, which those of a prohibited term are not."""
    has_details = False
    """Whether its matches may have parts and bindings."""
    is_about_file = False
    """Its places lie in no function, so that inside `function:` it still speaks of the whole file."""

    def find(self, examination: Examination) -> Iterable[Match]:
        """In any order. `Examination.matches` keeps them."""
        raise NotImplementedError

    def holds(self, examination: Examination) -> bool:
        if self.is_listed and examination.wants_lines:
            return bool(examination.marks(self))
        return examination.file.info.chunks > 0 and self.occurs(examination)

    def occurs(self, examination: Examination) -> bool:
        return next(iter(self.find(examination)), None) is not None

    def marks(self, examination: Examination) -> Marks:
        return examination.file.stored.marks_at([match.span for match in examination.matches(self)])


class PlainMatcher(TextMatcher):
    """A term whose matches are no more than spans, and depend on no other term."""

    def spans(self, file: StoredFile, timeout_s: float | None = None) -> Iterator[Span]:
        """Offsets in the file, in any order. No span crosses a line."""
        raise NotImplementedError

    def find(self, examination: Examination) -> Iterable[Match]:
        return map(Match, self.spans(examination.file, examination.time_left_s()))

    def marks(self, examination: Examination) -> Marks:
        file = examination.file
        return file.stored.marks_at(list(self.spans(file, examination.time_left_s())) if file.info.chunks else ())


class FinderMatcher(PlainMatcher):
    """The matches of a finder that pass every one of `accepts`."""

    def __init__(self, finder: Finder, accepts: Sequence[Accept] = ()) -> None:
        self._term = Term(finder)
        self._accepts = accepts
        self.required = [[self._term]]

    def spans(self, file: StoredFile, timeout_s: float | None = None) -> Iterator[Span]:
        deadline = math.inf if timeout_s is None else time.perf_counter() + timeout_s
        lines = MatchingLines(file.stored, [file.stored.marks(self._term, timeout_s)])
        for line_end in lines.ends(None):
            if (left_s := deadline - time.perf_counter()) < 0:
                raise TimeoutError
            for start, end, text in lines.matches(line_end, None, left_s):
                for accept in self._accepts:
                    if not accept(file, start, text):
                        break
                else:
                    yield start, end

    def occurs(self, examination: Examination) -> bool:
        if self._accepts:
            return super().occurs(examination)
        return examination.file.stored.occurs(self._term, examination.time_left_s())

    def marks(self, examination: Examination) -> Marks:
        if self._accepts:
            return super().marks(examination)
        return examination.file.stored.marks(self._term, examination.time_left_s())


class SpanMatcher(PlainMatcher):
    """Places that a function finds by other means than the text, such as the file's symbols."""

    def __init__(self, find: Callable[[StoredFile], Iterable[Span]]) -> None:
        self._find = find

    def spans(self, file: StoredFile, timeout_s: float | None = None) -> Iterator[Span]:
        return iter(self._find(file))
