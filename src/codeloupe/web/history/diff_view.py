"""A difference as the rows of a table, in each format. Only the rows that are shown are marked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import NamedTuple, TypeAlias

from markupsafe import Markup
from starlette.requests import Request

from codeloupe.history.diff import DiffLine, Hunk, Row, marked

FORMATS = {"s": "Side by side", "u": "Unified", "t": "Text", "o": "Old", "n": "New"}
LINE_CHARACTERS = 2000
"""A longer line is cut to a window at its first change."""
_LEAD_CHARACTERS = 200


class Gap(NamedTuple):
    """Unchanged lines that are left out, and the heading of what follows."""

    lines: int
    heading: str


class Cell(NamedTuple):
    line: DiffLine
    html: Markup


class Item(NamedTuple):
    """One row of the table: a gap, or a cell for each column."""

    gap: Gap | None = None
    cells: tuple[Cell | None, ...] = ()


@dataclass(frozen=True)
class DiffView:
    format: str
    items: list[Item]
    shown: range
    total: int
    """`shown` and `total` count the rows that paging goes by."""
    added: int
    removed: int


_Planned: TypeAlias = Gap | Row


def format_of(request: Request, default: str, among: str = "sutno") -> str:
    """OpenGrok goes by the first letter."""
    letter = request.query_params.get("format", "")[:1].lower()
    return letter if letter and letter in among else default


def view_of(hunks: Sequence[Hunk], format: str, start: int, limit: int) -> DiffView:
    """Rows `start` to `start + limit`. A `start` beyond the end gives the last page."""
    kinds = Counter(line.kind for hunk in hunks for line in hunk.lines)
    planned: list[_Planned] = [(line, None) for line in _classic(hunks)] if format == "t" else list(_planned(hunks))
    if format in "on":
        planned = [row for row in planned if isinstance(row, Gap) or row[format == "n"]]
    if start >= len(planned):
        start = max(len(planned) - 1, 0) // limit * limit
    window = [row if isinstance(row, Gap) else marked(row) for row in planned[start : start + limit]]
    shown = range(start, start + len(window))
    return DiffView(format, list(_items(window, format)), shown, len(planned), kinds["added"], kinds["removed"])


def _planned(hunks: Sequence[Hunk]) -> Iterator[_Planned]:
    next_line = 1
    for hunk in hunks:
        if hunk.old_start > next_line:
            yield Gap(hunk.old_start - next_line, hunk.heading)
        next_line = hunk.old_start + hunk.old_count
        yield from hunk.rows()


def _items(window: list[_Planned], format: str) -> Iterator[Item]:
    for is_change, group in groupby(window, lambda row: not isinstance(row, Gap) and row[0] is not row[1]):
        if is_change and format == "u":
            olds, news = zip(*group, strict=True)
            yield from (Item(cells=(_cell(line),)) for line in (*olds, *news) if line)
            continue
        for row in group:
            if isinstance(row, Gap):
                yield Item(gap=row)
            else:
                yield Item(
                    cells=tuple(line and _cell(line) for line in (row if format == "s" else [row[format == "n"]]))
                )


def _classic(hunks: Sequence[Hunk]) -> Iterator[DiffLine]:
    """What `diff` prints with no options: `4,5c4`, the old lines after `<`, `---`, the new lines after `>`."""

    def plain(text: str) -> DiffLine:
        return DiffLine("same", None, None, text)

    def span(done: int, count: int) -> str:
        return f"{done + 1},{done + count}" if count > 1 else str(done + count)

    for hunk in hunks:
        old, new = hunk.old_start - bool(hunk.old_count), hunk.new_start - bool(hunk.new_count)
        for is_same, group in groupby(hunk.lines, lambda line: line.kind == "same"):
            lines = list(group)
            removed, added = (sum(line.kind != other for line in lines) for other in ("added", "removed"))
            if not is_same:
                yield plain(
                    span(old, removed) + ("c" if removed and added else "d" if removed else "a") + span(new, added)
                )
                for at, line in enumerate(lines):
                    if at and at == removed:
                        yield plain("---")
                    yield DiffLine(line.kind, None, None, ("< " if at < removed else "> ") + line.text)
                    if line.lacks_newline:
                        yield plain("\\ No newline at end of file")
            old, new = old + removed, new + added


def _cell(line: DiffLine) -> Cell:
    text, start = line.text, 0
    if len(text) > LINE_CHARACTERS and line.spans:
        start = max(0, line.spans[0][0] - _LEAD_CHARACTERS)
    end, at = min(len(text), start + LINE_CHARACTERS), start
    parts = [_cut(start)]
    for first, last in line.spans:
        if first < end:
            parts += escape(text[at:first]), "<mark>", escape(text[first : min(last, end)]), "</mark>"
            at = min(last, end)
    # A browser would end the line at a CR.
    return Cell(line, Markup("".join([*parts, escape(text[at:end]), _cut(len(text) - end)]).replace("\r", "␍")))


def _cut(characters: int) -> str:
    return f'<span class="cut">{characters:,} more characters</span>' if characters else ""
