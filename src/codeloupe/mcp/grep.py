"""The tool `grep`."""

from pydantic import Field, field_validator

from codeloupe.mcp.calling import Tool, place_of
from codeloupe.mcp.replies import MOST_CHARACTERS, Position, cut, excerpt, noted
from codeloupe.service import Service, Version
from codeloupe.service.grep import GrepQuery, GrepRow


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
        place, position = place_of(service, self.path), Position(self, self.cursor, service)
        query = GrepQuery(
            [self.pattern],
            fixed=self.fixed,
            case="ignore" if self.ignore_case else "sensitive",
            bounds="word" if self.word else None,
            before=self.context,
            after=self.context,
            globs=self.glob,
            types=[(self.type, True)] if self.type else [],
        )
        start = position.outer, position.inner
        page = service.grep.rows(
            query, place if place.project else None, counts=self.count, start=start, limit=self.limit
        )
        lines, size, file = list[str](), 0, None
        for row in page.rows:
            if size > MOST_CHARACTERS:
                page = page._replace(next=row.position, is_out_of_time=False)
                break
            lines.append(self._line(row, is_first=row.file != file))
            size, file = size + len(lines[-1]) + 1, row.file
        if page.next:
            lines.append(cut("time ran out" if page.is_out_of_time else "there is more", position.at(*page.next)))
        return "\n".join([*position.notes, *noted(page.notes), *(lines or ["No matches."])])

    def _line(self, row: GrepRow, *, is_first: bool) -> str:
        if self.count:
            return f"{row.file}: {row.number}"
        return (
            f"{row.file}\n" * is_first
            + f"{row.number}{'-' if row.is_context else ':'} {excerpt(row.text, row.match_start)}"
        )
