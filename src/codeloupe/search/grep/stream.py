"""Text that is not in the index: a pipe, or a file on disk. It is searched as it arrives."""

import codecs
from collections import deque
from collections.abc import Iterator

from codeloupe.patterns import Need
from codeloupe.store.files import Piece
from codeloupe.text.decoding import decode

_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Stream:
    """Reads like a `StoredFile`, once. Its bytes are left as they are, as in ripgrep, unless a mark says UTF-16."""

    def __init__(self, blocks: Iterator[bytes], kept_lines: int, *, may_be_binary: bool = True) -> None:
        """`kept_lines` is how far back from a piece's start `piece_of_line` may be asked."""
        self.nul_offset: int | None = None
        """Of the first NUL so far. From the piece that holds it on, the text counts as binary."""
        self._kept_lines = kept_lines
        self._may_be_binary = may_be_binary
        self._kept: deque[Piece] = deque()
        self._rest = self._read(blocks)

    def pieces(self, need: Need = None) -> Iterator[Piece]:
        for piece in self._rest:
            while len(self._kept) > 1 and self._kept[1].first_line <= piece.first_line - self._kept_lines:
                self._kept.popleft()
            yield piece

    def piece_of_line(self, line: int) -> Piece:
        """The last piece, if the text ends before that line."""
        while (last := self._kept[-1]).first_line + last.text.count(b"\n") <= line and next(self._rest, None):
            pass
        return next(piece for piece in reversed(self._kept) if piece.first_line <= line)

    def text(self) -> bytes:
        self._kept = deque([Piece(0, 1, b"".join([piece.text for piece in self._rest]))])
        return self._kept[0].text

    def _read(self, blocks: Iterator[bytes]) -> Iterator[Piece]:
        offset, line = 0, 1
        for text in _whole_lines(blocks):
            if not offset and text.startswith(_MARKS):
                text = decode(text).text
            elif not offset:
                text = text.removeprefix(codecs.BOM_UTF8)
            if self._may_be_binary and b"\0" in text:
                self.nul_offset = offset + text.index(b"\0") if self.nul_offset is None else self.nul_offset
            self._kept.append(piece := Piece(offset, line, text))
            offset, line = offset + len(text), line + text.count(b"\n")
            yield piece


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The blocks, cut at line ends instead. UTF-16 comes in one piece, since its line ends are not plain bytes."""
    waiting: list[bytes] = []
    for number, block in enumerate(blocks):
        if not number and block.startswith(_MARKS):
            waiting = [block, *blocks]
        elif end := block.rfind(b"\n") + 1:
            yield b"".join([*waiting, block[:end]])
            waiting = [block[end:]]
        else:
            waiting.append(block)
    if rest := b"".join(waiting):
        yield rest
