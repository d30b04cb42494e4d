"""Runs a query: takes the plan's candidates in order, and has the matcher examine them until a page is full."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

from codeloupe.cancellation import check_cancelled
from codeloupe.engine.plan import Plan, every, is_scored, some
from codeloupe.engine.protocol import Order
from codeloupe.errors import UsageError
from codeloupe.query import Query, format_query
from codeloupe.search.compiler import CompiledQuery, compile_query
from codeloupe.search.matchers import Examination
from codeloupe.search.results import CommitMatch, FileMatch, Line, LinesResult, SearchResult, Work
from codeloupe.search.snippets import Definitions, MatchingLines
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place, Reader, within
from codeloupe.store.terms import digest

Sort: TypeAlias = Literal["relevancy", "lastmodtime", "fullpath"]

PAGE_FILES = 25
PAGE_LINES = 10
_ORDERS: dict[Sort, Order] = {"relevancy": "score", "lastmodtime": "age", "fullpath": "place"}
_CURSOR_HINT = "Pass `next_cursor` as it was given, with the same query and order."


@dataclass(frozen=True, kw_only=True)
class Options:
    limit: int | None = PAGE_FILES
    """Files; `None` is all."""
    lines: int | None = PAGE_LINES
    """For each file; `None` is all. With 0, lines are not even counted, and an exact plan reads no text."""
    whole_lines: bool = False
    definitions: Definitions = None
    choose_lines: Callable[[MatchingLines], list[Line]] | None = None
    """Reads the lines to report of each file, in place of the first `lines`."""
    sort: Sort = "relevancy"
    cursor: str | None = None
    skip: int = 0
    """Matching files to pass over first, for callers that page by number."""
    count_all: bool = False
    """Examine the candidates beyond the page too, so that the total is exact."""
    places: Sequence[Place] | None = None
    """Search only in these projects, folders or files."""
    timeout_s: float | None = None

    def __post_init__(self) -> None:
        if self.sort not in _ORDERS:
            raise UsageError(f"unknown sort order '{self.sort}'", hint=f"Use one of {', '.join(_ORDERS)}.")
        if min(self.limit or 0, self.lines or 0, self.skip) < 0:
            raise UsageError("a number of files or lines cannot be negative")

    def first_lines(self, matching: MatchingLines) -> list[Line]:
        return matching.read(matching.ends[: self.lines], whole=self.whole_lines, definitions=self.definitions)


class Cursor(NamedTuple):
    search: str
    """Stands for the query, its order and its scope."""
    revision: str
    candidates_passed: int = 0
    matches_passed: int = 0

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        match text.split("."):
            case [search, revision, candidates, matches] if _is_count(candidates) and _is_count(matches):
                return cls(search, revision, int(candidates), int(matches))
        raise UsageError("the cursor is not one that a search gave", hint=_CURSOR_HINT)


def read_cursor(text: str, search: str) -> Cursor:
    if (cursor := Cursor.parse(text)).search != search:
        raise UsageError("the cursor belongs to another search", hint=_CURSOR_HINT)
    return cursor


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 16


def search(reader: Reader, query: Query, options: Options) -> SearchResult:
    started = time.perf_counter()
    compiled, printed = compile_query(query, reader), format_query(query)
    here = Cursor(digest(printed, options.sort, repr(options.places), reader.branch or "")[:8], reader.revision[:8])
    cursor = read_cursor(options.cursor, here.search) if options.cursor else here
    if cursor.revision != here.revision:
        compiled.notes.append("The index has changed since the page before, so files may be repeated or missed.")

    page = _Page(compiled, options, cursor._replace(revision=here.revision), started)
    page.fill(compiled.reader)
    return SearchResult(
        query=printed,
        total=page.total,
        total_is_exact=page.total_is_exact and (compiled.is_exact or cursor.revision == here.revision),
        next_cursor=str(page.next) if page.next else None,
        stopped_by=page.stopped_by,
        notes=compiled.notes,
        took_ms=round(1000 * (time.perf_counter() - started), 2),
        files=page.files,
        work=page.work,
    )


def lines_matching(reader: Reader, query: Query, file: StoredFile) -> LinesResult:
    """Every line of `file` with a term that is not prohibited, whole, whether or not the file matches the query."""
    compiled = compile_query(query, reader)
    matching, info = MatchingLines(compiled.listed, Examination(file, wants_lines=True)), file.info
    lines = matching.read(matching.ends, whole=True)
    return LinesResult(
        query=format_query(query), project=info.project, path=info.path, notes=compiled.notes, lines=lines
    )


def describe(compiled: CompiledQuery, examination: Examination, options: Options) -> FileMatch:
    """A file that matches, as it is reported."""
    count, lines = 0, list[Line]()
    if examination.wants_lines:
        matching = MatchingLines(compiled.listed, examination)
        count, lines = len(matching.ends), (options.choose_lines or options.first_lines)(matching)
    info = examination.file.info
    shown_branches = {*compiled.reader.project(info.project).listed_branches, *compiled.branches}
    commit_count, commits = 0, list[CommitMatch]()
    if history := compiled.history:
        # A searched branch with the same file but none of the commits is no hit. The first of the rest is shown.
        if with_commits := history.matching_branches(info, compiled.branches):
            shown_branches -= set(compiled.branches).difference(with_commits)
        commit_count, commits = history.commits(info, next(iter(with_commits), None), options.lines)
    return FileMatch(
        project=info.project,
        path=info.path,
        branches=[name for name in compiled.reader.branches_of(info) if name in shown_branches],
        is_current=compiled.reader.is_current(info),
        language=info.language,
        matching_lines=count,
        lines=lines,
        matching_commits=commit_count,
        commits=commits,
    )


class _Page:
    def __init__(self, compiled: CompiledQuery, options: Options, cursor: Cursor, started: float) -> None:
        self.files: list[FileMatch] = []
        self.work = Work()
        self.total = 0
        self.total_is_exact = True
        self.next: Cursor | None = None
        self.stopped_by: str | None = None
        self._compiled = compiled
        self._options = options
        self._cursor = cursor
        self._deadline = None if options.timeout_s is None else started + options.timeout_s

    def fill(self, reader: Reader) -> None:
        compiled, options, work = self._compiled, self._options, self.work
        jump = options.skip if compiled.is_exact else 0
        passed, matches = self._cursor.candidates_passed + jump, self._cursor.matches_passed + jump
        first_shown = self._cursor.matches_passed + options.skip
        for file in self._candidates(reader, passed):
            is_full = len(self.files) == options.limit
            if (is_full and compiled.is_exact) or self._must_stop():
                self._go_on_from(passed, matches)
                break
            is_shown = not is_full and matches >= first_shown
            examination = Examination(file, wants_lines=is_shown and options.lines != 0)
            holds = compiled.is_exact or compiled.matcher.holds(examination)
            if holds and is_shown:
                self.files.append(describe(compiled, examination, options))
            work.examined += 1
            work.bytes_read += file.bytes_read
            if holds and is_full:  # One match past the page proves that there is a next one.
                self._go_on_from(passed, matches)
            passed, matches = passed + 1, matches + holds
            if self.next and not options.count_all:
                break
        self.total = work.candidates if compiled.is_exact else matches
        self.total_is_exact = compiled.is_exact or passed >= work.candidates

    def _go_on_from(self, passed: int, matches: int) -> None:
        self.next = self.next or self._cursor._replace(candidates_passed=passed, matches_passed=matches)

    def _must_stop(self) -> bool:
        """Never before the first file, so that following cursors always gets somewhere."""
        check_cancelled()
        if self.work.examined and self._deadline is not None and time.perf_counter() > self._deadline:
            self.stopped_by = "deadline"
        return self.stopped_by is not None

    def _candidates(self, reader: Reader, start: int) -> Iterator[StoredFile]:
        options = self._options
        wants_all = options.limit is None or (options.count_all and not self._compiled.is_exact)
        expect = None if wants_all else (options.limit or 0) + (0 if self._compiled.is_exact else options.skip)
        stages = []
        for plan, order in self._stages():
            total, files = reader.find(plan, order, start=start, expect=expect, view=self._compiled.view)
            stages.append(files)
            self.work.candidates += total
            start = max(0, start - total)
        return chain(*stages)

    def _stages(self) -> list[tuple[Plan, Order]]:
        """Plans that share out the candidates, in the order in which they are shown."""
        compiled, places, order = self._compiled, self._options.places, _ORDERS[self._options.sort]
        plan = compiled.plan if places is None else every([compiled.plan, some(map(within, places))])
        if order != "score":
            return [(plan, order)]
        if is_scored(plan):
            return [(every([plan], optional=compiled.bonuses), "score")]
        # Sorting by score would leave most candidates in one great tie, which is slow to break.
        order = "score" if len(compiled.bonuses) > 1 else "rank"
        lifted: list[tuple[Plan, Order]] = [(every([plan, some(compiled.bonuses)]), order)] * bool(compiled.bonuses)
        return [*lifted, (every([plan], without=compiled.bonuses), "rank")]
