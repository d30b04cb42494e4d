"""The tool `search`."""

from collections.abc import Iterator

from pydantic import Field

from codeloupe.mcp.calling import Tool, place_of
from codeloupe.mcp.replies import Position, cut, excerpt, fitting, noted
from codeloupe.service import Place, Service
from codeloupe.service.search import FileMatch, Line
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

    def answer(self, service: Service) -> str:
        place = place_of(service, self.path)
        if place.path and service.files.describe(place).form != "folder":
            found = service.search.lines(self.query, place)
            heading = [f"{counted(len(found.lines), 'line')} of {place} for {found.query}", *noted(found.notes)]
            return Position(self, self.cursor, service).page("\n".join(heading), list(map(_row, found.lines)), "line")
        return fitting(self.limit, lambda limit: self._page(service, place if place.project else None, limit))

    def _page(self, service: Service, place: Place | None, limit: int) -> str:
        result = service.search.files(self.query, place=place, limit=limit, lines=self.lines, cursor=self.cursor)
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
