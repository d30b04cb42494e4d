"""Runs a query: takes the plan's candidates in order, and has the matcher examine them until a page is full.

The kernel goes first. It drops the candidates that lack the query's text, and finds that text's lines in the others.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from codeloupe._core import verify_candidates
from codeloupe.cancellation import check_cancelled
from codeloupe.engine.plan import every, is_scored, some
from codeloupe.engine.protocol import Order
from codeloupe.errors import DamagedIndexError, UsageError
from codeloupe.query import Query, format_query
from codeloupe.search.compiler import CompiledQuery, compile_query
from codeloupe.search.matchers import Examination
from codeloupe.search.results import FileMatch, Line, LinesResult, SearchResult, Work
from codeloupe.search.snippets import Definitions, MatchingLines
from codeloupe.search.surroundings import Surroundings
from codeloupe.store.cursors import Cursor, read_cursor
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Candidates, Files, Place, Reader, within
from codeloupe.store.terms import digest

Sort: TypeAlias = Literal["relevancy", "lastmodtime", "fullpath"]

PAGE_FILES = 25
PAGE_LINES = 10
_ORDERS: dict[Sort, Order] = {"relevancy": "score", "lastmodtime": "age", "fullpath": "place"}
# Files that are held in memory at a time.
_BATCH_FILES = 128
# The first file of a page gets at least this long, however little time is left.
_FIRST_FILE_S = 2.0
_START = Cursor("", "")


@dataclass(frozen=True, kw_only=True)
class Options:
    limit: int | None = PAGE_FILES
    """Files; `None` is all."""
    lines: int | None = PAGE_LINES
    """For each file; `None` is all. With 0, lines are not even counted, and an exact plan reads no text."""
    whole_lines: bool = False
    definitions: Definitions = None
    details: bool = True
    """Whether the hit of a structural pattern gets its `related` lines and its `bindings`."""
    surroundings: Surroundings = Surroundings()  # noqa: RUF009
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
    keys: list[str] | None = None
    """Receives the key of each file on the page."""

    def __post_init__(self) -> None:
        if self.sort not in _ORDERS:
            raise UsageError(f"unknown sort order '{self.sort}'", hint=f"Use one of {', '.join(_ORDERS)}.")
        if min(self.limit or 0, self.lines or 0, self.skip, *self.surroundings) < 0:
            raise UsageError("a number of files or lines cannot be negative")

    def first_lines(self, matching: MatchingLines) -> list[Line]:
        ends = matching.first(self.lines)
        return matching.read(ends, whole=self.whole_lines, definitions=self.definitions, details=self.details)


def search(reader: Reader, query: Query, options: Options) -> SearchResult:
    started = time.perf_counter()
    compiled, printed = compile_query(query, reader), format_query(query)

    def search_id() -> str:
        return digest(printed, options.sort, repr(options.places), reader.branch or "")[:8]

    def revision() -> str:
        """A cursor counts candidates, and a merge can change those while the files stay the same."""
        return digest(reader.revision, str(page.work.candidates))[:8]

    cursor = read_cursor(options.cursor, search_id()) if options.cursor else _START
    page = _Page(compiled, options, cursor, started)
    page.fill()
    is_same_index = cursor is _START or cursor.revision == revision()
    if not is_same_index:
        compiled.notes.append("The index has changed since the page before, so files may be repeated or missed.")
    return SearchResult(
        query=printed,
        total=page.total,
        total_is_exact=page.total_is_exact and (compiled.is_exact or is_same_index),
        next_cursor=str(Cursor(search_id(), revision(), *page.next[2:])) if page.next else None,
        stopped_by=page.stopped_by,
        notes=compiled.all_notes(),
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
        query=format_query(query), project=info.project, path=info.path, notes=compiled.all_notes(), lines=lines
    )


def describe(compiled: CompiledQuery, examination: Examination, options: Options) -> FileMatch:
    """A file that matches, as it is reported."""
    count = 0
    lines: list[Line] = []
    context: tuple[Line, ...] = ()
    if examination.wants_lines:
        matching = MatchingLines(compiled.listed, examination)
        count, lines = matching.count, (options.choose_lines or options.first_lines)(matching)
        if lines and any(options.surroundings):
            lines, context = options.surroundings.of(lines, matching)
    info, reader = examination.file.info, compiled.reader
    match = FileMatch(
        project=info.project, path=info.path, branches=[], language=info.language, matching_lines=count, lines=lines
    )
    match.context = context
    with_commits: list[str] = []
    if history := compiled.history:
        with_commits = history.matching_branches(info, compiled.branches)
        match.matching_commits, match.commits = history.commits(info, next(iter(with_commits), None), options.lines)
    if (project := reader.project(info.project)).branches:
        shown = {*project.listed_branches, *compiled.branches}
        if with_commits:  # A searched branch with the same file but none of the commits is no hit.
            shown -= set(compiled.branches).difference(with_commits)
        match.branches = [name for name in reader.branches_of(info) if name in shown]
        match.is_current = reader.is_current(info)
    return match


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
        jump = options.skip if compiled.is_exact else 0
        self._passed, self._matches = cursor.candidates_passed + jump, cursor.matches_passed + jump

    def fill(self) -> None:
        compiled, options = self._compiled, self._options
        self.work.candidates, candidates = self._candidates()
        first_shown, is_whole = self._cursor.matches_passed + options.skip, not self._cursor.has_gaps
        while self._passed < self.work.candidates and (options.count_all or not self.next):
            room = _BATCH_FILES if options.limit is None else options.limit - len(self.files)
            if not room and compiled.is_exact:
                self._go_on_from_here()
                break
            is_shown = room > 0 and self._matches >= first_shown
            wanted = room if is_shown else _BATCH_FILES if self.next else max(1, first_shown - self._matches)
            try:
                self._examine(candidates, min(wanted, _BATCH_FILES), is_shown=is_shown, is_full=not room)
            except TimeoutError:
                self.stopped_by = "deadline"
                if not self.work.examined:
                    self._give_up_on_file()
                    is_whole = False
                if self._passed < self.work.candidates:
                    self._go_on_from_here()
                break
        if any(each.has_gaps for each in compiled.structures):
            is_whole, self.next = False, self.next and self.next._replace(has_gaps=1)
        self.total = self.work.candidates if compiled.is_exact else self._matches
        self.total_is_exact = compiled.is_exact or (is_whole and self._passed >= self.work.candidates)

    def _examine(self, candidates: Files, wanted: int, *, is_shown: bool, is_full: bool) -> None:
        """Goes on to the next `wanted` files that have the query's text, and has the matcher decide on each."""
        compiled, work, first = self._compiled, self.work, self._passed
        wants_lines, deadline, now = is_shown and self._options.lines != 0, self._deadline, time.perf_counter()
        required = () if compiled.is_exact else compiled.matcher.required
        listed = [term for each in compiled.listed for group in each.required for term in group] if wants_lines else ()
        if not work.examined and deadline is not None and deadline < now + _FIRST_FILE_S:
            required, wanted, deadline = (), 1, now + _FIRST_FILE_S
        timeout_s = None if deadline is None else deadline - now
        found, examined, bytes_read, timed_out = verify_candidates(candidates.hits, required, listed, wanted, timeout_s)
        work.bytes_read += bytes_read
        # Screening later candidates may have used up the time, which is no reason to drop the files that passed.
        grace_end = None if deadline is None else max(deadline, time.perf_counter() + _FIRST_FILE_S)
        for number, stored in found:
            check_cancelled()
            self._pass_to(first + number)
            if work.examined and deadline is not None and time.perf_counter() > deadline and not timed_out:
                raise TimeoutError
            limit = grace_end if timed_out or not work.examined else deadline
            examination = Examination(StoredFile(stored), wants_lines=wants_lines, deadline=limit)
            holds = compiled.is_exact or compiled.matcher.holds(examination)
            if holds and is_shown:
                self.files.append(describe(compiled, examination, self._options))
                if self._options.keys is not None:
                    self._options.keys.append(examination.file.info.key)
            elif holds and is_full:  # One match past the page proves that there is a next one.
                self._go_on_from_here()
            work.bytes_read += stored.bytes_read
            self._matches += holds
            self._pass_to(first + number + 1)
        self._pass_to(first + examined)
        if timed_out:
            raise TimeoutError
        if not examined:
            raise DamagedIndexError("a search gave fewer records than it counted")

    def _pass_to(self, candidate: int) -> None:
        self.work.examined += candidate - self._passed
        self._passed = candidate

    def _give_up_on_file(self) -> None:
        """One file has taken all the time. The next page starts after it, so that following cursors gets somewhere."""
        info = next(self._candidates()[1]).info
        self._compiled.notes.append(
            f"{info.project}/{info.path} is left out: searching it takes longer than a search may. "
            "`codeloupe grep` has no time limit."
        )
        self._cursor = self._cursor._replace(has_gaps=1)
        self._pass_to(self._passed + 1)

    def _go_on_from_here(self) -> None:
        self.next = self.next or self._cursor._replace(candidates_passed=self._passed, matches_passed=self._matches)

    def _candidates(self) -> Candidates:
        compiled, options = self._compiled, self._options
        wants_all = options.limit is None or (options.count_all and not compiled.is_exact)
        expect = None if wants_all else (options.limit or 0) + (0 if compiled.is_exact else options.skip)
        plan, order = compiled.plan, _ORDERS[options.sort]
        if options.places is not None:
            plan = every([plan, some(map(within, options.places))])
        if order == "score":
            plan = every([plan], optional=compiled.bonuses)
            order = "score" if compiled.bonuses or is_scored(plan) else "rank"
        return compiled.reader.find(plan, order, start=self._passed, expect=expect, view=compiled.view)
