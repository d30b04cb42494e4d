"""A file's record: one version of one path.

The head is `u64 size, i64 mtime_ns, u32 lines, u32 chunks`, then key, project, path, language, form and encoding
with a NUL between them. The parts are numbered below; all but the chunk table are compressed, and one that a file
does not need is empty. The kernel reads records (`stored.rs`), and describes the chunks and their table (`chunks.rs`).
"""

import struct
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from codeloupe._core import StoredText, decompress
from codeloupe.engine.protocol import Hit, Record
from codeloupe.store.terms import digest
from codeloupe.text.decoding import is_binary

if TYPE_CHECKING:
    from codeloupe.languages.model import Symbols
    from codeloupe.patterns.need import Need

SYMBOLS_PART = 0
TABLE_PART = 1
ORIGINAL_PART = 2
"""The bytes of a text file if they differ from its text, or a link's target."""
FIRST_CHUNK_PART = 3

CHUNK_BYTES = 16 * 1024
"""Twice the size lets twice as much false text through the filters, and saves only 1% of the tree on disk."""
SYMBOLS_FRAME_BYTES = 8 * 1024
"""Symbols are compressed in frames of this size, so that a look-up in a huge header decompresses little."""

Form: TypeAlias = Literal["text", "binary", "link", "oversize"]
"""Only `text` has text to search; the others are found by path."""

_NUMBERS = struct.Struct("<QqII")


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


class Unstored:
    """A record that is in no index, as a `Hit`."""

    def __init__(self, record: Record) -> None:
        self.head = record.head
        self._parts = record.parts

    def parts(self, numbers: Sequence[int]) -> list[bytes]:
        return [self._parts[number] for number in numbers]


class StoredFile:
    """Reads each of a file's parts on first use, and caches it. Not to be shared between threads."""

    __slots__ = ("_pieces", "_symbols", "_text", "info", "stored")

    def __init__(self, record: Hit | StoredText) -> None:
        self.stored = record if isinstance(record, StoredText) else StoredText(record)
        self.info = FileInfo._make(self.stored.head)
        self._pieces: dict[int, Piece] = {}
        self._text: bytes | None = None
        self._symbols: Symbols | None = None

    def pieces(self, need: "Need" = None) -> Iterator[Piece]:
        """In order, the chunks that may hold a line with `need`."""
        return map(self._piece, self.stored.chunks_for(need))

    def piece_at(self, offset: int) -> Piece:
        return self._piece(self.stored.chunk_at(offset))

    def piece_of_line(self, line: int) -> Piece:
        """The chunk that holds this line, counted from 1."""
        return self._piece(self.stored.chunk_of_line(line))

    def text(self) -> bytes:
        if self._text is None:
            self._text = self.stored.text()
        return self._text

    def between(self, start: int, end: int) -> bytes:
        """`text()[start:end]`, from only the chunks concerned."""
        parts = []
        while start < end:
            piece = self.piece_at(start)
            if not (part := piece.text[start - piece.offset : end - piece.offset]):
                break
            parts.append(part)
            start += len(part)
        return b"".join(parts)

    def original(self) -> bytes | None:
        """A text file's own bytes, or a link's target. The bytes of other files are not stored."""
        if self.info.form not in ("text", "link"):
            return None
        return decompress(self.stored.part(ORIGINAL_PART)) or self.text()

    def symbols(self) -> "Symbols":
        if self._symbols is None:
            from codeloupe.languages import load_symbols

            self._symbols = load_symbols(self.info.language, self.stored.symbols())
        return self._symbols

    def _piece(self, chunk: int) -> Piece:
        if chunk not in self._pieces:
            self._pieces[chunk] = Piece._make(self.stored.piece(chunk))
        return self._pieces[chunk]
