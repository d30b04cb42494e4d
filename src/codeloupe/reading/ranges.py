"""A run of a file's lines. Only the chunks that hold them are read."""

from collections.abc import Iterator
from dataclasses import dataclass

from codeloupe.errors import UsageError
from codeloupe.store.files import StoredFile

MOST_LINES = 10_000
"""In one result."""


@dataclass(slots=True, kw_only=True)
class FileRange:
    project: str
    path: str
    language: str
    total_lines: int
    start: int
    """The number of the first of `lines`, from 1."""
    lines: list[str]
    """Whole, and without their line ends."""
    next_start: int | None
    """Where to go on, if more lines were asked for than one result holds."""


def read_range(file: StoredFile, start: int = 1, end: int | None = None) -> FileRange:
    numbers, next_start = first_result(line_numbers(file, start, end))
    info = file.info
    return FileRange(
        project=info.project,
        path=info.path,
        language=info.language,
        total_lines=info.lines,
        start=start,
        lines=list(texts_of(file, numbers)),
        next_start=next_start,
    )


def line_numbers(file: StoredFile, start: int, end: int | None) -> range:
    """`start` to `end` inclusive, or to the file's end if that comes first."""
    total = file.info.lines
    if not 1 <= start <= max(total, 1):
        raise UsageError(f"there is no line {start}: {file.info.project}/{file.info.path} has {total:,}")
    if end is not None and end < start:
        raise UsageError(f"the range ends at line {end}, before its start at line {start}")
    return range(start, min(end or total, total) + 1)


def first_result(wanted: range) -> tuple[range, int | None]:
    """As many of these lines as one result holds, and the first that it does not."""
    return wanted[:MOST_LINES], wanted[MOST_LINES] if len(wanted) > MOST_LINES else None


def texts_of(file: StoredFile, numbers: range) -> Iterator[str]:
    number = numbers.start
    while number < numbers.stop:
        piece = file.piece_of_line(number)
        texts = piece.text.removesuffix(b"\n").split(b"\n")[number - piece.first_line : numbers.stop - piece.first_line]
        yield from (text.decode() for text in texts)
        number += len(texts)
