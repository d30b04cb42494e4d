"""A page of a file's difference as the rows of a table. Only the rows on that page are marked and coloured."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from codeloupe.highlighting import Colour, text_colours
from codeloupe.history.changes import FileDiff
from codeloupe.history.diff import DiffLine, Hunk, Row, marked
from codeloupe.languages import detect_language
from codeloupe.sources.vcs.protocol import Version

Layout: TypeAlias = Literal["s", "u", "t", "o", "n"]
"""Side by side, unified, the text that `diff` prints, the old file, the new file."""

LINE_CHARACTERS = 2000
"""A longer line is cut to a window at its first change."""
_LEAD_CHARACTERS = 200


class Gap(NamedTuple):
    """Unchanged lines that are left out, and the heading of what follows."""

    lines: int
    heading: str


class Cell(NamedTuple):
    line: DiffLine
    """Its text and spans are those of the window."""
    colours: list[Colour]
    cut_before: int
    cut_after: int
    """How many characters the window leaves out."""


class TableRow(NamedTuple):
    """A gap, or a cell for each column."""

    gap: Gap | None = None
    cells: tuple[Cell | None, ...] = ()


@dataclass(frozen=True, kw_only=True)
class DiffTable:
    """The first fields are those of `FileDiff`."""

    old: Version | None
    new: Version | None
    is_binary: bool
    is_identical: bool
    is_submodule: bool
    modes: tuple[str, str] | None
    layout: Layout
    rows: list[TableRow]
    start: int
    stop: int
    total: int
    """These three count pairs of lines, which paging goes by. The unified layout shows a changed pair as two rows."""
    added: int
    removed: int


_Planned: TypeAlias = Gap | Row
_Colours: TypeAlias = tuple[dict[int, list[Colour]], dict[int, list[Colour]]]


def diff_table(diff: FileDiff, layout: Layout, start: int, limit: int, *, with_colours: bool) -> DiffTable:
    """A `start` beyond the end gives the last page."""
    planned = list(_planned(diff.hunks, layout))
    if start >= len(planned):
        start = max(len(planned) - 1, 0) // limit * limit
    page = [row if isinstance(row, Gap) else marked(row) for row in planned[start : start + limit]]
    colours = _colours(diff, page) if with_colours else ({}, {})
    kinds = Counter(line.kind for hunk in diff.hunks for line in hunk.lines)
    return DiffTable(
        old=diff.old,
        new=diff.new,
        is_binary=diff.is_binary,
        is_identical=diff.is_identical,
        is_submodule=diff.is_submodule,
        modes=diff.modes,
        layout=layout,
        rows=list(_rows(page, layout, colours)),
        start=start,
        stop=start + len(page),
        total=len(planned),
        added=kinds["added"],
        removed=kinds["removed"],
    )


def _planned(hunks: Sequence[Hunk], layout: Layout) -> Iterator[_Planned]:
    if layout == "t":
        yield from ((line, None) for line in _classic(hunks))
        return
    next_line = 1
    for hunk in hunks:
        if hunk.old_start > next_line:
            yield Gap(hunk.old_start - next_line, hunk.heading)
        next_line = hunk.old_start + hunk.old_count
        yield from (row for row in hunk.rows() if layout not in "on" or row[layout == "n"])


def _colours(diff: FileDiff, page: Sequence[_Planned]) -> _Colours:
    """Each side is lexed from its first line, since a hunk may begin inside a comment or a string."""

    def of(side: Version | None, text: bytes, numbers: list[int]) -> dict[int, list[Colour]]:
        return text_colours(detect_language(side.path, text), text, numbers) if side and numbers else {}

    pairs = [row for row in page if not isinstance(row, Gap)]
    return (
        of(diff.old, diff.old_text, [old.old_number for old, _ in pairs if old and old.old_number]),
        of(diff.new, diff.new_text, [new.new_number for _, new in pairs if new and new.new_number]),
    )


def _rows(page: Sequence[_Planned], layout: Layout, colours: _Colours) -> Iterator[TableRow]:
    def cell(row: Row, side: int) -> Cell | None:
        line = row[side]
        return line and _cell(line, colours[side].get((line.old_number, line.new_number)[side] or 0, []))

    for is_change, group in groupby(page, lambda row: not isinstance(row, Gap) and row[0] is not row[1]):
        run = list(group)
        if is_change and layout == "u":
            pairs = [row for row in run if not isinstance(row, Gap)]
            yield from (TableRow(cells=(cell(row, side),)) for side in (0, 1) for row in pairs if row[side])
            continue
        sides = {"s": (0, 1), "u": (1,), "n": (1,)}.get(layout, (0,))
        for row in run:
            yield TableRow(gap=row) if isinstance(row, Gap) else TableRow(cells=tuple(cell(row, at) for at in sides))


def _cell(line: DiffLine, colours: list[Colour]) -> Cell:
    if len(line.text) <= LINE_CHARACTERS:
        return Cell(line, colours, 0, 0)
    start = max(0, line.spans[0][0] - _LEAD_CHARACTERS) if line.spans else 0
    text = line.text[start : start + LINE_CHARACTERS]

    def within(first: int, last: int) -> tuple[int, int]:
        return max(first - start, 0), min(last - start, len(text))

    spans = tuple(within(first, last) for first, last in line.spans if first < start + len(text))
    colours = [Colour(*within(first, last), style) for first, last, style in colours if last > start]
    window = line._replace(text=text, spans=spans)
    return Cell(window, [each for each in colours if each.start < each.end], start, len(line.text) - start - len(text))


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
