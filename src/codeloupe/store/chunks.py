"""A file's text in chunks of whole lines, and the table that says which chunks are worth reading.

The table exists only for text of more than one chunk. With N chunks it is, in little-endian order:

    u64[N] the offset of each chunk, u64[N] the number of its first line, then rows of N bits

In the first FILTER_ROWS rows, bit `row * N + chunk` is set if the folded chunk holds a trigram that hashes to `row`.
So a trigram's row, read as one integer, is the set of chunks that may hold it, and a few ANDs let a search skip most
of a 20 MB header. One more row follows for each of `text.streaks.STREAKS`.
"""

import struct
from functools import lru_cache

from codeloupe.patterns.need import AllOf, AnyOf, Need, Streak
from codeloupe.store.terms import trigrams

CHUNK_BYTES = 64 * 1024
# A chunk of source holds about 5,000 distinct trigrams, which fill a quarter of this many rows.
FILTER_BITS = 14
FILTER_ROWS = 1 << FILTER_BITS
HASH_MULTIPLIER = 0x9E3779B1
# Only this much of a literal is looked up, since the rest would rule out hardly any more chunks.
_MOST_CHARACTERS = 64
# Looking up this many literals takes as long as reading a chunk.
_LITERALS_PER_CHUNK = 50


def split_chunks(text: bytes) -> list[bytes]:
    """Each chunk but the last ends with the first line end past `CHUNK_BYTES`. Empty text is one empty chunk."""
    chunks, start = [], 0
    while 0 < (end := text.find(b"\n", start + CHUNK_BYTES) + 1) < len(text):
        chunks.append(text[start:end])
        start = end
    return [*chunks, text[start:]]


def pack_table(chunks: list[bytes], filter_bits: bytes) -> bytes:
    offsets, first_lines = [0], [1]
    for chunk in chunks[:-1]:
        offsets.append(offsets[-1] + len(chunk))
        first_lines.append(first_lines[-1] + chunk.count(b"\n"))
    return struct.pack(f"<{2 * len(chunks)}Q", *offsets, *first_lines) + filter_bits


@lru_cache(4096)
def _rows_of(literal: str) -> list[int]:
    """The rows of a literal's trigrams. Cached, since a search needs them for every large file."""
    hashes = (int.from_bytes(trigram) * HASH_MULTIPLIER & 0xFFFFFFFF for trigram in trigrams(literal))
    return [hashed >> (32 - FILTER_BITS) for hashed in hashes]


class ChunkTable:
    def __init__(self, packed: bytes, count: int) -> None:
        numbers = struct.unpack_from(f"<{2 * count}Q", packed)
        self.offsets: tuple[int, ...] = numbers[:count]
        self.first_lines: tuple[int, ...] = numbers[count:]
        self._packed = packed
        self._count = count
        self._all = (1 << count) - 1

    def chunks_for(self, need: Need) -> list[int]:
        """The chunks that may hold a line with `need`."""
        chunks = self._allowed(need)
        return [number for number in range(self._count) if chunks >> number & 1]

    def _allowed(self, need: Need) -> int:
        chunks = self._all
        if isinstance(need, str):
            for row in _rows_of(need[:_MOST_CHARACTERS]):
                chunks &= self._row(row)
                if not chunks:
                    break
        elif isinstance(need, Streak):
            from codeloupe.text.streaks import STREAKS

            chunks &= self._row(FILTER_ROWS + STREAKS.index(need))
        elif isinstance(need, AllOf):
            for part in need.parts:
                chunks &= self._allowed(part)
        elif isinstance(need, AnyOf) and len(need.parts) < _LITERALS_PER_CHUNK * self._count:
            chunks = 0
            for part in need.parts:
                chunks |= self._allowed(part)
        return chunks

    def _row(self, row: int) -> int:
        """A row, in the lowest N bits of the result. It comes after the two lists of u64, which equal 128 rows."""
        byte, shift = divmod(self._count * (128 + row), 8)
        return int.from_bytes(self._packed[byte : byte + self._count // 8 + 2], "little") >> shift
