"""What does this file or folder hold?"""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO, Literal

from codeloupe.errors import UsageError
from codeloupe.service.context import Area
from codeloupe.store.files import StoredFile
from codeloupe.store.listing import Child, list_folder, list_folder_at, list_projects
from codeloupe.store.originals import open_original
from codeloupe.store.reader import Place

__all__ = ["Child", "FileFacts", "FileRange", "Files", "Listing", "first_result", "line_numbers", "texts_of"]

MOST_LINES = 10_000
"""In one result."""
_BLOCK_BYTES = 1 << 18


@dataclass(slots=True, kw_only=True)
class FileFacts:
    form: Literal["folder", "text", "binary", "link", "oversize"]
    language: str | None = None
    lines: int = 0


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


@dataclass(slots=True, kw_only=True)
class Listing:
    project: str
    path: str
    children: list[Child]


class Files(Area):
    def describe(self, place: Place) -> FileFacts:
        if (file := self._context.entry(place)) is None:
            return FileFacts(form="folder")
        return FileFacts(form=file.info.form, language=file.info.language, lines=file.info.lines)

    def read(self, place: Place, *, start: int = 1, end: int | None = None) -> FileRange:
        """Lines of a text file, from 1 and inclusive. Only the chunks that hold them are read."""
        file = self._context.text_file(place)
        numbers, next_start = first_result(line_numbers(file, start, end))
        return FileRange(
            project=file.info.project,
            path=file.info.path,
            language=file.info.language,
            total_lines=file.info.lines,
            start=start,
            lines=list(texts_of(file, numbers)),
            next_start=next_start,
        )

    def content(self, place: Place, *, as_text: bool = False) -> Iterator[bytes]:
        """A file's own bytes, in blocks. With `as_text`, a text file comes as UTF-8 with LF line ends."""
        context, file = self._context, self._context.file(place)
        if as_text and file.info.form == "text":
            return iter([file.text()])
        if revision := context.version.revision:
            return _blocks(BytesIO(context.history(place.project).read(file.info.path, revision)))
        return _blocks(open_original(context.reader, file, lambda: context.history(place.project)))

    def list(self, place: Place) -> Listing:
        """Folders and then files, each by name. The children of the place with no project are the projects."""
        context = self._context
        if not place.project:
            children = list_projects(context.reader)
        elif revision := context.version.revision:
            children = list_folder_at(context.history(place.project), place.path, revision)
        else:
            children = list_folder(context.reader, place)
        return Listing(project=place.project, path=place.path, children=children)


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


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    with stream:
        while block := stream.read(_BLOCK_BYTES):
            yield block
