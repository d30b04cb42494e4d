"""The stored form of an IR file's symbols, which `kernel/src/llvm` writes.

It outlives releases: change nothing without a new `FORMAT`.

    u8        FORMAT
    u32 each  the size of each section, little-endian
    sections  in the order of `Section`

A section of numbers holds unsigned 32-bit values in four planes: the lowest byte of each, then the next byte, and so
on, which is what makes them compress. *Rising* numbers are stored as differences from the one before. A section of
lines has one entry a line, and `\\n` stands for a line break within a name.

    COMMON      regions, definitions, calls and scopes, as `kernel/src/symbols` describes

Uses of names are found in the text. These settle what the text cannot:

    MODULES     rising: where each module starts
    FUNCTIONS   rising: the start and the end of each function
    UNNAMED     four numbers for each value or block that is numbered but not named: the start and the end of its
                extent, its number, its index in FUNCTION_LOCAL_KINDS
    STRAYS      two numbers for each `%name` that does not mean its own function's local: its offset, then 0 for a
                type, or 1 + the index of the function whose block it is

Instructions, in the file's order, for patterns:

    HEADS       lines: opcode, flags with spaces between, result type and callee's key, with tabs between. Among the
                flags are the attributes of a call, of its groups and of its callee, kinds of metadata such as
                `!range`, and the indices of an `extractvalue` or `insertvalue`
    LEAVES      lines: operands that are no instruction
                    %2          the third parameter, then as in HEADS its attributes and `one_use`, and its type
                    @name       a global
                    #8 -1       an integer, with its width (0 if unknown)
                    ~half 0.5   a float
                    <2xi8> #8 1 a splat, with its scalar's leaf. If lanes are poison, a tab and `<1,poison>` follow
                    =i8 undef   any other constant. A vector's value is spelt `<1,2>`
                    ?...        anything else, then two tabs and its type
    HEAD_OF     for each instruction, its line in HEADS
    OFFSETS     rising: where its opcode stands
    COUNTS      its number of operands
    OPERANDS    for each operand: 2 * its line in LEAVES + 1, or 4 * how many instructions back its producer is,
                or 4 * how many ahead + 2
    MARKS       a byte for each instruction: 1 if its block is in a loop, 2 if that is a loop's header, 4 if its
                result has one use

Format 1 has no MARKS, only LLVM's own flags in HEADS, nothing after the name of a `%` or `?` leaf, and floats and
vectors as they are written, after `=`. Patterns read the text of such a file again.
"""

import struct
from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate

from codeloupe._core import Packed
from codeloupe.errors import StorageError

FORMAT = 3
"""2 is left out: it is a format of the common form, whose header is told from this one by that byte."""
FUNCTION_LOCAL_KINDS = ("parameter", "block", "local")


class Section(IntEnum):
    COMMON = 0
    MODULES = 1
    FUNCTIONS = 2
    UNNAMED = 3
    STRAYS = 4
    HEADS = 5
    LEAVES = 6
    HEAD_OF = 7
    OFFSETS = 8
    COUNTS = 9
    OPERANDS = 10
    MARKS = 11


_HEADERS = {1: struct.Struct(f"<B{len(Section) - 1}I"), FORMAT: struct.Struct(f"<B{len(Section)}I")}


class Sections:
    def __init__(self, packed: Packed | bytes) -> None:
        packed = Packed(packed) if isinstance(packed, bytes) else packed
        version = packed.read(0, 1)[0]
        if not (header := _HEADERS.get(version)):
            raise StorageError(f"stored IR symbols have format {version}, which is newer", hint="Upgrade codeloupe.")
        self._packed = packed
        self._starts = list(accumulate(header.unpack(packed.read(0, header.size))[1:], initial=header.size))

    def raw(self, section: Section) -> bytes:
        return self._packed.read(self._starts[section], self._starts[section + 1])

    def numbers(self, section: Section) -> Sequence[int]:
        planes = self.raw(section)
        count = len(planes) // 4
        raw = bytearray(len(planes))
        for plane in range(4):
            raw[plane::4] = planes[plane * count : (plane + 1) * count]
        return struct.unpack(f"<{count}I", raw)

    def rising(self, section: Section) -> list[int]:
        return list(accumulate(self.numbers(section)))
