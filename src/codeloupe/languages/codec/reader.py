"""The stored form of a file's symbols, and its reader. It needs neither NumPy nor a parser.

Stored data outlives releases: change nothing here without a new `FORMAT`, and keep reading the old one.

Empty bytes mean a file without symbols. Otherwise, with all numbers unsigned and little-endian:

    u8        FORMAT
    8 x u32   the size of each section
    sections  regions, definitions, locals, calls, scopes, namesakes: one table each;
              scope names: UTF-8, one a line, in the order of the scopes;
              imports: lines of `START END TARGET`

A table holds spans, sorted by start, in columns. One without rows has no bytes.

    u32       rows
    u8        columns
    u8 each   the planes of each column, 0 to 4
    u32 each  the start of every BLOCK_ROWS-th row
    planes    for each column, the lowest byte of every row, then the next byte, and so on

Planes put like bytes together, which is what makes the table compress, and let one block be read without the rest.
Column 0 is the distance from the start of the row before (0 in a block's first row), and column 1 the length.
The others follow; one marked ^ is XORed with the row before it in the block, so that siblings cost nothing.

    regions      index in REGION_KINDS
    definitions  2 * index in KINDS + is_declaration, start - extent start, extent end - end,
                 extent end - signature end, ^parent + 1
    locals       index in KINDS, start - extent start, extent end - end, ^where the name becomes visible (0: at its
                 own start), ^where it stops being so
    scopes       rows back to the enclosing scope (0: none), start of the name - start
    calls        no more columns
    namesakes    no more columns: words that are spelt like a local and are not one, such as `x` in `f(x=1)`

The uses of a local are not stored: `bindings` finds them in the text.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import merge
from itertools import accumulate, takewhile
from operator import xor

from codeloupe.errors import CodeloupeError
from codeloupe.languages.codec.bindings import SameNameLocals, word_at
from codeloupe.languages.model import Binding, Definition, FileSymbols, Import, Local, Region, RegionKind, Scope
from codeloupe.text import Span

FORMAT = 1
HEADER = struct.Struct("<B8I")
# A look-up unpacks one block, in about 20 µs; smaller blocks would cost more in their directory.
BLOCK_ROWS = 128

# Rows hold indexes into these two, so they grow only at the end.
REGION_KINDS: tuple[RegionKind, ...] = ("comment", "string", "run", "check")
KINDS = (
    *("function", "method", "macro", "class", "struct", "union", "enum", "enumerator", "interface", "trait", "type"),
    *("namespace", "module", "field", "property", "variable", "constant", "parameter", "local", "label", "section"),
    *("target", "other", "block", "metadata", "attribute", "record", "alias", "comdat"),
)

DEFINITION_XOR_COLUMNS = (6,)
LOCAL_XOR_COLUMNS = (5, 6)

_Row = tuple[int, ...]


class _Table:
    """Rows of `(start, length, ...)`, unpacked a block at a time."""

    def __init__(self, data: memoryview, xor_columns: Sequence[int] = ()) -> None:
        self._data, self._xor_columns = data, xor_columns
        self._blocks: dict[int, tuple[list[int], list[Sequence[int]]]] = {}
        self._count, columns = struct.unpack_from("<IB", data) if data else (0, 0)
        self._planes = data[5 : 5 + columns]
        blocks = -(-self._count // BLOCK_ROWS)
        self._heads = struct.unpack_from(f"<{blocks}I", data, 5 + columns) if data else ()
        self._first_plane = 5 + columns + 4 * blocks

    def _block(self, number: int) -> tuple[list[int], list[Sequence[int]]]:
        if block := self._blocks.get(number):
            return block
        rows = min(BLOCK_ROWS, self._count - number * BLOCK_ROWS)
        at = self._first_plane + number * BLOCK_ROWS
        columns: list[Sequence[int]] = []
        for planes in self._planes:
            cells = bytearray(4 * rows)
            for plane in range(planes):
                cells[plane::4] = self._data[at : at + rows]
                at += self._count
            columns.append(struct.unpack(f"<{rows}I", cells))
        for column in self._xor_columns:
            columns[column] = list(accumulate(columns[column], xor))
        columns[0] = starts = list(accumulate(columns[0][1:], initial=self._heads[number]))
        self._blocks[number] = starts, columns
        return starts, columns

    def last_from(self, offset: int) -> int:
        """The index of the last row that starts at or before `offset`, or -1."""
        number = bisect_right(self._heads, offset) - 1
        return number * BLOCK_ROWS + bisect_right(self._block(number)[0], offset) - 1 if number >= 0 else -1

    def row(self, index: int) -> _Row:
        number, within = divmod(index, BLOCK_ROWS)
        return tuple([column[within] for column in self._block(number)[1]])

    def covering(self, offset: int) -> _Row | None:
        number = bisect_right(self._heads, offset) - 1
        if number < 0:
            return None
        starts, columns = self._block(number)
        within = bisect_right(starts, offset) - 1
        return tuple([column[within] for column in columns]) if offset < starts[within] + columns[1][within] else None

    def rows(self, first: int, end: int | None) -> Iterator[_Row]:
        """From index `first` on, the rows that start before offset `end`."""
        number, within = divmod(first, BLOCK_ROWS)
        while number < len(self._heads) and (end is None or self._heads[number] < end):
            rows = zip(*(column[within:] for column in self._block(number)[1]), strict=True)
            yield from rows if end is None else takewhile(lambda row: row[0] < end, rows)
            number, within = number + 1, 0

    def starting_in(self, start: int, end: int | None) -> Iterator[_Row]:
        return self.rows(self.last_from(start - 1) + 1, end)


def _definition(row: _Row) -> Definition:
    start, length, kind, before, after, body, parent = row
    end = start + length
    return Definition(
        start, end, KINDS[kind >> 1], start - before, end + after, end + after - body, parent - 1, bool(kind & 1)
    )


class PackedSymbols:
    """`Symbols` over what `writer.encode` packed.

    `keywords` must be those that the writer was given. `qualifier` is a regex for what ends the text before a name
    that cannot be a local, such as `.` or `->`.
    """

    def __init__(self, packed: bytes, keywords: frozenset[bytes] = frozenset(), qualifier: bytes = b"") -> None:
        version, *sizes = HEADER.unpack_from(packed) if packed else (FORMAT, *[0] * 8)
        if version != FORMAT:
            raise CodeloupeError("a newer release wrote these symbols", hint="Upgrade codeloupe, or index again.")
        self._packed = memoryview(packed)
        self._edges = list(accumulate(sizes, initial=HEADER.size))
        self._keywords = keywords
        self._qualifier = qualifier
        self._last_scope = (-1, 0, -1)
        """The last look-up: its first row, its offset and its answer. The next often goes on from there."""

    def _section(self, number: int) -> memoryview:
        return self._packed[self._edges[number] : self._edges[number + 1]]

    @cached_property
    def _regions(self) -> _Table:
        return _Table(self._section(0))

    @cached_property
    def _definitions(self) -> _Table:
        return _Table(self._section(1), DEFINITION_XOR_COLUMNS)

    @cached_property
    def _locals(self) -> _Table:
        return _Table(self._section(2), LOCAL_XOR_COLUMNS)

    @cached_property
    def _calls(self) -> _Table:
        return _Table(self._section(3))

    @cached_property
    def _scopes(self) -> _Table:
        return _Table(self._section(4))

    @cached_property
    def _namesakes(self) -> _Table:
        return _Table(self._section(5))

    @cached_property
    def _scope_names(self) -> list[bytes]:
        return bytes(self._section(6)).split(b"\n")

    def regions(self, start: int, end: int) -> Iterator[Region]:
        for at, length, kind in self._regions.rows(max(0, self._regions.last_from(start)), end):
            if at + length > start:
                yield Region(at, at + length, REGION_KINDS[kind])

    def region_at(self, offset: int) -> RegionKind | None:
        row = self._regions.covering(offset)
        return REGION_KINDS[row[2]] if row else None

    def is_reference(self, word: bytes, offset: int) -> bool:
        if word not in self._keywords and not word[:1].isdigit() and not self._regions.covering(offset):
            return True
        return self._marked_name(offset) is not None

    def _marked_name(self, offset: int) -> _Row | None:
        return self._definitions.covering(offset) or self._locals.covering(offset) or self._calls.covering(offset)

    def is_call(self, offset: int) -> bool:
        return self._calls.covering(offset) is not None

    def definition_at(self, offset: int) -> Definition | None:
        if row := self._definitions.covering(offset):
            return _definition(row)
        return self._local_definition(row) if (row := self._locals.covering(offset)) else None

    def shared_definition_at(self, offset: int) -> Definition | None:
        return _definition(row) if (row := self._definitions.covering(offset)) else None

    def shared_definitions(self, start: int = 0, end: int | None = None) -> Iterator[Definition]:
        return map(_definition, self._definitions.starting_in(start, end))

    def _local_definition(self, row: _Row) -> Definition:
        start, length, kind, before, after, _, _ = row
        end = start + length
        scope = self._scope_row(start)
        parent = scope[1][0] + scope[1][3] if scope else -1
        return Definition(start, end, KINDS[kind], start - before, end + after, end + after, parent, False)

    def definitions(self, start: int = 0, end: int | None = None) -> Iterator[Definition]:
        return merge(
            map(_definition, self._definitions.starting_in(start, end)),
            map(self._local_definition, self._locals.starting_in(start, end)),
        )

    def _scope_row(self, offset: int) -> tuple[int, _Row] | None:
        first = self._scopes.last_from(offset)
        last_first, last_offset, last_answer = self._last_scope
        index = last_answer if first == last_first and offset >= last_offset else first
        while index >= 0 and offset >= (row := self._scopes.row(index))[0] + row[1]:
            index = index - row[2] if row[2] else -1
        self._last_scope = first, offset, index
        return (index, row) if index >= 0 else None

    def scope_at(self, offset: int) -> Scope | None:
        if not (found := self._scope_row(offset)):
            return None
        index, (start, length, _, _) = found
        return Scope(self._scope_names[index].decode(errors="replace"), start, start + length)

    def name_at(self, text: bytes, offset: int) -> Span | None:
        if row := self._marked_name(offset):
            return row[0], row[0] + row[1]
        span = word_at(text, offset)
        return span if span and self.is_reference(text[span[0] : span[1]], span[0]) else None

    def _locals_named(self, text: bytes, name: bytes) -> SameNameLocals:
        alike = [
            Local(start, start + length, KINDS[kind], start - before, start + length + after, since or start, until)
            for start, length, kind, before, after, since, until in self._locals.rows(0, None)
            if length == len(name) and text.startswith(name, start)
        ]
        return SameNameLocals(text, alike, self._qualifier, self._may_be_local)

    def binding_at(self, text: bytes, offset: int) -> Binding | None:
        if not (span := self.name_at(text, offset)):
            return None
        alike = self._locals_named(text, text[span[0] : span[1]])
        local = alike.meant_at(span[0])
        definition = local and self.definition_at(local.start)
        return Binding(definition, alike.places_of(local)) if local and definition else None

    def locals_among(self, text: bytes, name: bytes, offsets: Sequence[int]) -> set[int]:
        return set(filter(self._locals_named(text, name).meant_at, offsets))

    def _may_be_local(self, offset: int) -> bool:
        return not any(table.covering(offset) for table in (self._regions, self._namesakes, self._definitions))

    def word_sources(self, text: bytes) -> FileSymbols:
        """The spans that the word lists of an `Analysis` depend on. Extents, parents and imports are left out."""
        found = FileSymbols(self.regions(0, len(text)))
        for start, length, kind, *_ in self._definitions.rows(0, None):
            found.definitions.append((start, start + length, KINDS[kind >> 1], start, start, start, -1, bool(kind & 1)))
        for start, length, kind, *_ in self._locals.rows(0, None):
            found.local_definitions.append((start, start + length, KINDS[kind], start, start, start, start))
        found.calls = [(start, start + length) for start, length in self._calls.rows(0, None)]
        return found

    def imports(self) -> Sequence[Import]:
        lines = (line.split(b" ", 2) for line in bytes(self._section(7)).split(b"\n") if line)
        return [Import(int(start), int(end), target.decode(errors="replace")) for start, end, target in lines]
