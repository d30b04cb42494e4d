"""A file's record: one version of one path.

The head is `u64 size, i64 mtime_ns, u32 lines, u32 chunks`, then key, project, path, language, form and encoding
with a NUL between them. The parts are numbered below; all but the chunk table are compressed, and one that a file
does not need is empty.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from codeloupe.engine.protocol import Hit
from codeloupe.patterns.need import Need
from codeloupe.store.chunks import ChunkTable
from codeloupe.store.compression import decompress
from codeloupe.store.terms import digest
from codeloupe.text.decoding import is_binary

if TYPE_CHECKING:
    from codeloupe.languages.model import Symbols

SYMBOLS_PART = 0
TABLE_PART = 1
ORIGINAL_PART = 2
"""The bytes of a text file if they differ from its text, or a link's target."""
FIRST_CHUNK_PART = 3

Form: TypeAlias = Literal["text", "binary", "link", "oversize"]
"""Only `text` has text to search; the others are found by path."""

_NUMBERS = struct.Struct("<QqII")
_CHUNKS_PER_READ = 16


class Content(NamedTuple):
    """What was read of a file. For a link `raw` is its target; other forms than text may leave it empty."""

    form: Form
    raw: bytes
    size: int
    mtime_ns: int
    content_id: str


def form_of(head: bytes, encoding: str | None, is_oversize: bool) -> Form:
    """The form of a regular file that starts with `head`, and whose stated encoding is `encoding`."""
    return "binary" if is_binary(head, encoding) else "oversize" if is_oversize else "text"


def content_id(raw: bytes) -> str:
    """The SHA-1 that git gives a blob of these bytes."""
    from hashlib import sha1

    hashed = sha1(b"blob %d\0" % len(raw), usedforsecurity=False)
    hashed.update(raw)
    return hashed.hexdigest()


def file_key(project: str, path: str, content_id: str) -> str:
    return digest(project, path, content_id)


class FileInfo(NamedTuple):
    size: int
    mtime_ns: int
    lines: int
    chunks: int
    key: str
    project: str
    path: str
    language: str
    form: Form
    encoding: str

    @property
    def content(self) -> str:
        """A short name that changes whenever the file's bytes do."""
        return self.key[:10]

    def pack(self) -> bytes:
        return _NUMBERS.pack(*self[:4]) + "\0".join(self[4:]).encode()


class Piece(NamedTuple):
    """Whole lines of a file's text."""

    offset: int
    first_line: int
    text: bytes


class StoredFile:
    """Reads each of a file's parts on first use, and caches it. Not to be shared between threads."""

    __slots__ = ("_hit", "_pieces", "_symbols", "_table", "_text", "bytes_read", "info")

    def __init__(self, hit: Hit) -> None:
        head = hit.head
        self.info = FileInfo._make([*_NUMBERS.unpack_from(head), *head[_NUMBERS.size :].decode().split("\0")])
        self.bytes_read = 0
        """How much text has been decompressed."""
        self._hit = hit
        self._pieces: dict[int, Piece] = {}
        self._table: ChunkTable | None = None
        self._text: bytes | None = None
        self._symbols: Symbols | None = None

    def pieces(self, need: Need = None) -> Iterator[Piece]:
        """In order, the chunks that may hold a line with `need`."""
        if self.info.chunks == 1:
            yield self._piece(0)
        elif self.info.chunks:
            numbers = self._chunk_table().chunks_for(need)
            for at in range(0, len(numbers), _CHUNKS_PER_READ):
                yield from self._read(numbers[at : at + _CHUNKS_PER_READ])

    def piece_at(self, offset: int) -> Piece:
        return self._piece(bisect_right(self._chunk_table().offsets, offset) - 1 if self.info.chunks > 1 else 0)

    def piece_of_line(self, line: int) -> Piece:
        """The chunk that holds this line, counted from 1."""
        return self._piece(bisect_right(self._chunk_table().first_lines, line) - 1 if self.info.chunks > 1 else 0)

    def text(self) -> bytes:
        if self._text is None:
            self._text = b"".join([piece.text for piece in self.pieces()])
        return self._text

    def original(self) -> bytes | None:
        """A text file's own bytes, or a link's target. The bytes of other files are not stored."""
        if self.info.form not in ("text", "link"):
            return None
        return decompress(self._hit.parts([ORIGINAL_PART])[0]) or self.text()

    def symbols(self) -> "Symbols":
        if self._symbols is None:
            from codeloupe.languages import load_symbols

            self._symbols = load_symbols(self.info.language, decompress(self._hit.parts([SYMBOLS_PART])[0]))
        return self._symbols

    def _chunk_table(self) -> ChunkTable:
        if self._table is None:
            self._table = ChunkTable(self._hit.parts([TABLE_PART])[0], self.info.chunks)
        return self._table

    def _read(self, numbers: list[int]) -> list[Piece]:
        missing = [number for number in numbers if number not in self._pieces]
        for number, part in zip(missing, self._hit.parts([FIRST_CHUNK_PART + n for n in missing]), strict=True):
            self._keep(number, part)
        return [self._pieces[number] for number in numbers]

    def _piece(self, number: int) -> Piece:
        return self._pieces.get(number) or self._keep(number, self._hit.parts([FIRST_CHUNK_PART + number])[0])

    def _keep(self, number: int, part: bytes) -> Piece:
        text = decompress(part)
        self.bytes_read += len(text)
        if number:
            table = self._chunk_table()
            piece = Piece(table.offsets[number], table.first_lines[number], text)
        else:
            piece = Piece(0, 1, text)
        self._pieces[number] = piece
        return piece
