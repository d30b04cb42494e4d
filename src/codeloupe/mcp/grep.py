"""The tool `grep`."""

import time
from collections.abc import Iterator

from pydantic import Field, field_validator

from codeloupe.errors import NotFoundError
from codeloupe.mcp.calling import Tool, place_of
from codeloupe.mcp.replies import MOST_CHARACTERS, Position, cut, excerpt, noted
from codeloupe.patterns import compile_pattern
from codeloupe.search.grep import Scope, find_candidates, indexed_scope, oversize_paths
from codeloupe.search.grep_filter import FileFilter, TypeChoice
from codeloupe.search.grep_lines import GrepLine, GrepRequest, count_lines, grep_lines
from codeloupe.service import Service, Version
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place, Reader
from codeloupe.text.quantities import counted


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

    def answer(self, service: Service) -> str:
        service = service.at(Version(self.branch))
        reader, place = service._context.reader, place_of(service, self.path)
        pattern = compile_pattern([self.pattern], fixed=self.fixed, ignore_case=self.ignore_case, whole_word=self.word)
        request = GrepRequest(pattern, before=self.context, after=self.context)
        file_filter = FileFilter(self.glob, [TypeChoice(self.type, True)] if self.type else [])
        places = [place] if place.project else [Place(name, "") for name in reader.projects]
        scopes = [_scope(reader, each) for each in places]

        position = Position(self, self.cursor, service)
        files = _files(reader, scopes, request, file_filter, position.outer)
        rows = list(self._rows(service, files, request, position)) or ["No matches."]
        oversize = 0 if self.cursor else sum(len(oversize_paths(reader, scope, file_filter)) for scope in scopes)
        unread = [f"Not searched: {counted(oversize, 'file')} over the size limit."] if oversize else []
        return "\n".join([*position.notes, *noted(unread), *rows])

    def _rows(
        self, service: Service, files: Iterator[tuple[int, StoredFile | None]], request: GrepRequest, position: Position
    ) -> Iterator[str]:
        """The position is a candidate's number, and the first of its lines that has not been given."""
        deadline, rows, size = time.monotonic() + (service._context.timeout_s or 0), 0, 0
        for number, file in files:
            if number > position.outer and (time.monotonic() > deadline or service._context.is_cancelled()):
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
