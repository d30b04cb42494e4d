"""Runs the search that a page asks for, and arranges what its template shows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from markupsafe import Markup
from starlette.requests import Request

from codeloupe.errors import QueryError
from codeloupe.query import Query
from codeloupe.search.executor import PAGE_LINES, Options, read_cursor, search
from codeloupe.search.facets import Facets, tally
from codeloupe.search.results import FileMatch, Line, SearchResult
from codeloupe.search.snippets import DefiningLine, MatchingLines, defining_lines
from codeloupe.search.suggest.spelling import respellings
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place, Reader
from codeloupe.text.words import is_word_character, word_spans
from codeloupe.web.opengrok.parameters import Asked, Boxes
from codeloupe.web.searching.rows import Rows
from codeloupe.web.site import history_of, limits_of, reader_of
from codeloupe.web.urls import urls_of

_LIFTED_DEFINITIONS = 3
_PAGES_AROUND = 3


class Hit(NamedTuple):
    match: FileMatch
    place: Place
    branch: str | None
    """To open it on."""
    rows: Markup
    numbers: list[int]
    has_history: bool


class Suggestion(NamedTuple):
    word: str
    address: str


class Fault(NamedTuple):
    error: QueryError
    pieces: tuple[str, str, str] | None
    """The text before, at and after the fault."""


@dataclass(kw_only=True)
class Outcome:
    asked: Asked
    reader: Reader
    query: Query
    result: SearchResult
    first: int
    """How many files come before the page."""
    hits: list[Hit] = field(default_factory=list)
    suggestions: list[Suggestion] = field(default_factory=list)

    @property
    def facets(self) -> Facets:
        result = self.result
        return tally(result.files, result.total, is_exact=result.total_is_exact, top=self.asked.within)

    @property
    def pages(self) -> list[int | None]:
        """The numbers, from 0, of the pages to link to. `None` is a gap."""
        here, last = self.first // self.asked.files, max(0, self.result.total - 1) // self.asked.files
        near = range(max(0, here - _PAGES_AROUND), min(last, here + _PAGES_AROUND) + 1)
        pages: list[int | None] = []
        for page in sorted({0, *near, last}):
            pages += [None, page] if pages and pages[-1] != page - 1 else [page]
        return pages


def reader_for(request: Request, asked: Asked) -> Reader:
    reader = reader_of(request).on_branch(asked.branch)
    return reader.limited_to(asked.projects) if asked.projects else reader


def run(request: Request, asked: Asked, is_abandoned: Callable[[], bool], *, count_for_s: float = 0) -> Outcome:
    """Where the total is not known, `count_for_s` is spent on counting the files beyond the page."""
    reader, query = reader_for(request, asked), asked.boxes.query()
    options = Options(
        limit=asked.files,
        definitions=True,
        sort=asked.sort,
        cursor=asked.cursor,
        skip=0 if asked.cursor else asked.start,
        places=asked.within and [asked.within],
        timeout_s=limits_of(request).search_timeout_s,
        is_abandoned=is_abandoned,
    )
    result = search(reader, query, options)
    if count_for_s and result.next_cursor and not result.total_is_exact and not result.stopped_by:
        rest = replace(options, limit=None, lines=0, cursor=result.next_cursor, skip=0, timeout_s=count_for_s)
        counted = search(reader, query, rest)
        result.total, result.total_is_exact = max(result.total, counted.total), counted.total_is_exact
    first = read_cursor(asked.cursor, asked.cursor.partition(".")[0]).matches_passed if asked.cursor else asked.start
    return Outcome(asked=asked, reader=reader, query=query, result=result, first=first)


def unfinished(asked: Asked) -> Asked | None:
    """The same search, taking the last word as the start of one."""
    text = asked.boxes.texts.get("full", "")
    if asked.boxes.mode or not text or not is_word_character(text[-1]) or ":" in text.split()[-1].removeprefix("defs:"):
        return None
    return replace(asked, boxes=replace(asked.boxes, texts={**asked.boxes.texts, "full": f"{text}*"}))


def fault_of(boxes: Boxes, error: QueryError) -> Fault:
    text = boxes.text_at_fault(error)
    if not error.span or not text:
        return Fault(error, None)
    start, end = error.span
    return Fault(error, (text[:start], text[start:end] or " ", text[end:]))


def arrange(request: Request, outcome: Outcome) -> None:
    """Fills in `hits`, or else `suggestions`."""
    asked, files, url = outcome.asked, outcome.result.files, urls_of(request)
    defining = {
        Place(file.info.project, file.info.path): (file, lines)
        for file, lines in defining_lines(outcome.reader, outcome.query, files)
    }
    histories = {name: history_of(request, name) for name in {match.project for match in files}}
    for match in files:
        place, lines, kinds = Place(match.project, match.path), match.lines, {}
        if place in defining and match.is_current:
            file, definitions = defining[place]
            kinds = {each.number: "declaration" if each.is_declaration else each.kind for each in definitions}
            lines = _with_definitions(outcome, file, lines, definitions)
        branch = asked.branch or (None if match.is_current else match.branches[0])
        rows = Rows(url=url, place=place, parameters={**asked.boxes.marking(), "branch": branch}, kinds=kinds)
        numbers = [line.number for line in lines]
        has_history = histories[match.project].is_versioned(match.path)
        outcome.hits.append(Hit(match, place, branch, rows.markup(lines), numbers, has_history))
    if not outcome.result.total and not outcome.result.stopped_by:
        for respelling in respellings(outcome.reader, outcome.query):
            for word in respelling.similar:
                texts = {box: _replaced(text, respelling.word, word) for box, text in asked.boxes.texts.items()}
                if texts != asked.boxes.texts:
                    outcome.suggestions.append(Suggestion(word, url("search", **asked.parameters(**texts))))


def _with_definitions(outcome: Outcome, file: StoredFile, lines: list[Line], found: list[DefiningLine]) -> list[Line]:
    """A file that ranks first for a definition shows it first, however far down it is."""
    later = {each.number for each in found[:_LIFTED_DEFINITIONS] if each.number > lines[-1].number}
    if not later or len(lines) < PAGE_LINES:
        return lines
    matching = MatchingLines(outcome.reader, outcome.query, file)
    lifted = [line for line in matching.near(later) if line.number in later]
    return lifted + lines[: PAGE_LINES - len(lifted)]


def _replaced(text: str, word: str, other: str) -> str:
    for start, end in reversed(list(word_spans(text))):
        if text[start:end] == word:
            text = text[:start] + other + text[end:]
    return text
