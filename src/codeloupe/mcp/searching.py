"""The tools `search` and `grep`."""

import time
from collections.abc import Iterator

from pydantic import Field, field_validator

from codeloupe.errors import NotFoundError
from codeloupe.mcp.calling import Caller, Tool
from codeloupe.mcp.replies import MOST_CHARACTERS, Position, cut, excerpt, fitting, noted
from codeloupe.patterns import compile_pattern
from codeloupe.query import Query, parse_query
from codeloupe.search.grep import Scope, find_candidates, indexed_scope, oversize_paths
from codeloupe.search.grep_filter import FileFilter, TypeChoice
from codeloupe.search.grep_lines import GrepLine, GrepRequest, count_lines, grep_lines
from codeloupe.search.results import FileMatch, Line
from codeloupe.search.searching import Options, lines_matching, search
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place, Reader
from codeloupe.text.quantities import counted


class Search(Tool):
    """Find files by a query, best first, with their matching lines. Words are whole, in any case, and all needed:
    `alloc free`, `"a phrase"`, `a OR b`, `-not`, `pre*`, `node->left`. Prefixes: `defs:` `refs:` `calls:` (names),
    `path:*.c`, `lang:`, `project:`, `branch:`, `kind:function`, `in:code|comment|string`, `hist:` (commit messages),
    `text:"exact[0]"`, `re:/regex/`, `ir:"add(_, zext)"` (LLVM IR). `path:NAME` alone finds files by name."""

    name_in_protocol = "search"
    query: str
    path: str | None = None
    """Only in this PROJECT[/FOLDER]. For a file, all its matching lines."""
    limit: int = Field(10, ge=1, le=100)
    """Files."""
    lines: int = Field(5, ge=0, le=50)
    """For each file."""
    cursor: str | None = None

    def answer(self, caller: Caller) -> str:
        reader, query, place = caller.view.reader, parse_query(self.query), caller.place(self.path)
        if place.project and _scope(reader, place).is_file:
            found = lines_matching(reader, query, caller.view.text_file(place))
            heading = [f"{counted(len(found.lines), 'line')} of {place} for {found.query}", *noted(found.notes)]
            return Position(self, self.cursor, reader).page("\n".join(heading), list(map(_row, found.lines)), "line")
        return fitting(self.limit, lambda limit: self._page(caller, query, place, limit))

    def _page(self, caller: Caller, query: Query, place: Place, limit: int) -> str:
        options = Options(
            limit=limit,
            lines=self.lines,
            cursor=self.cursor,
            places=[place] if place.project else None,
            timeout_s=caller.timeout_s,
            is_abandoned=caller.is_abandoned,
        )
        result = search(caller.view.reader, query, options)
        total = ("" if result.total_is_exact else "At least ") + counted(result.total, "file")
        rows = [f"{total} for {result.query}", *noted(result.notes)]
        rows += (row for file in result.files for row in _file_rows(file))
        if result.next_cursor:
            rows.append(cut("time ran out" if result.stopped_by else "there are more files", result.next_cursor))
        return "\n".join(rows)


def _file_rows(file: FileMatch) -> Iterator[str]:
    yield f"{file.project}/{file.path}" + ("" if file.is_current else f" (on {', '.join(file.branches)})")
    yield from map(_row, file.lines)
    if file.matching_lines > len(file.lines):
        yield f"[+{counted(file.matching_lines - len(file.lines), 'line')}]"
    for commit in file.commits:
        yield f"{commit.id[:10]} {commit.date[:10]} {commit.author}: {excerpt(commit.message.partition(chr(10))[0])}"
    if file.matching_commits > len(file.commits):
        yield f"[+{counted(file.matching_commits - len(file.commits), 'commit')}]"


def _row(line: Line) -> str:
    at = line.spans[0][0] if line.spans else 0
    return f"{line.number}: {excerpt(line.text, at, is_cut_before=line.text_start > 0, is_cut_after=line.continues)}"


def _scope(reader: Reader, place: Place) -> Scope:
    reader.project(place.project)
    if not reader.holds(place):
        raise NotFoundError(f"no {place} in the index")
    return indexed_scope(reader, place)


class Grep(Tool):
    """Every line that matches a regex, as ripgrep finds them, unranked. Rows are `LINE: match` and `LINE- context`."""

    name_in_protocol = "grep"
    pattern: str
    path: str | None = None
    """Only in this PROJECT[/PATH]."""
    glob: list[str] = Field(default_factory=list)
    """As ripgrep's -g: `*.{c,h}`, `!tests/`."""
    type: str | None = None
    """As ripgrep's -t: `py`."""
    fixed: bool = False
    """The pattern is exact text."""
    ignore_case: bool = False
    word: bool = False
    """Match whole words only."""
    context: int = Field(0, ge=0, le=20)
    count: bool = False
    """Give each file's number of matching lines, and not the lines."""
    limit: int = Field(100, ge=1, le=1000)
    """Rows."""
    branch: str | None = None
    cursor: str | None = None

    @field_validator("glob", mode="before")
    @classmethod
    def _one_or_more(cls, glob: object) -> object:
        return [glob] if isinstance(glob, str) else glob

    def answer(self, caller: Caller) -> str:
        reader, place = caller.view.at(branch=self.branch).reader, caller.place(self.path)
        pattern = compile_pattern([self.pattern], fixed=self.fixed, ignore_case=self.ignore_case, whole_word=self.word)
        request = GrepRequest(pattern, before=self.context, after=self.context)
        file_filter = FileFilter(self.glob, [TypeChoice(self.type, True)] if self.type else [])
        places = [place] if place.project else [Place(name, "") for name in reader.projects]
        scopes = [_scope(reader, each) for each in places]

        position = Position(self, self.cursor, reader)
        files = _files(reader, scopes, request, file_filter, position.outer)
        rows = list(self._rows(caller, files, request, position)) or ["No matches."]
        oversize = 0 if self.cursor else sum(len(oversize_paths(reader, scope, file_filter)) for scope in scopes)
        unread = [f"Not searched: {counted(oversize, 'file')} over the size limit."] if oversize else []
        return "\n".join([*position.notes, *noted(unread), *rows])

    def _rows(
        self, caller: Caller, files: Iterator[tuple[int, StoredFile | None]], request: GrepRequest, position: Position
    ) -> Iterator[str]:
        """The position is a candidate's number, and the first of its lines that has not been given."""
        deadline, rows, size = time.monotonic() + caller.timeout_s, 0, 0
        for number, file in files:
            if number > position.outer and (time.monotonic() > deadline or caller.is_abandoned()):
                yield cut("time ran out", position.at(number))
                return
            first = position.inner if number == position.outer else 0
            for line, row in self._file_rows(file, request, first) if file else ():
                if rows == self.limit or size > MOST_CHARACTERS:
                    yield cut("there is more", position.at(number, line))
                    return
                rows, size = rows + 1, size + len(row) + 1
                yield row

    def _file_rows(self, file: StoredFile, request: GrepRequest, first: int) -> Iterator[tuple[int, str]]:
        name = f"{file.info.project}/{file.info.path}"
        if not self.count:
            lines = (line for line in grep_lines(file, request, with_spans=False) if line.number >= first)
            for at, line in enumerate(lines):
                yield line.number, ("" if at else f"{name}\n") + _grep_row(line, request)
        elif matching := count_lines(file, request):
            yield 0, f"{name}: {matching}"


def _files(
    reader: Reader, scopes: list[Scope], request: GrepRequest, file_filter: FileFilter, start: int
) -> Iterator[tuple[int, StoredFile | None]]:
    """The candidates from number `start` on, with `None` for each that the filter refuses."""
    before = 0
    for scope in scopes:
        candidates = find_candidates(reader, scope, request.need, file_filter)
        skipped = min(max(start - before, 0), candidates.total)
        candidates.skip(skipped)
        for number in range(before + skipped, before + candidates.total):
            yield number, next((candidate.file for candidate in candidates.take(1)), None)
        before += candidates.total


def _grep_row(line: GrepLine, request: GrepRequest) -> str:
    start, _ = next(request.pattern.spans(line.text), (0, 0))
    text = excerpt(line.text.decode(), len(line.text[:start].decode()))
    return f"{line.number}{':' if line.selected else '-'} {text}"
