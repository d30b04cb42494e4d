"""What `_core.read_ir` makes of a file. Offsets count bytes, and a *key* is a name as `_core.ir_key` spells it."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from codeloupe.languages.model import Definition
from codeloupe.text import Span


class Operand(NamedTuple):
    start: int
    end: int
    key: bytes
    """Empty unless the operand is a local or a global."""
    type: bytes
    """Types are spelt without white space, and are empty where unknown."""


class Words(NamedTuple):
    flags: list[bytes]
    notes: list[bytes]
    """A call's attributes and their groups, kinds of metadata such as `!range`, and an aggregate's indices."""
    is_whole: bool
    """False if the instruction could not be read to its end."""


@dataclass(slots=True, eq=False)
class Instruction:
    start: int
    end: int
    key: bytes
    opcode_start: int
    opcode: bytes
    """Empty if it is unknown."""
    type: bytes
    callee: Operand | None
    operands: list[Operand]
    """The values, in written order: a phi's incoming values, a call's arguments, a switch's condition."""
    bundled: list[Operand]
    incoming: list[Operand]
    """A phi's blocks, one for each operand."""
    targets: list[tuple[Operand, bytes]]
    """Blocks, each with the label of its `graph.Edge`."""
    _words: tuple[list[bytes], list[bytes], bool]

    @property
    def words(self) -> Words:
        return Words(*self._words)

    def inputs(self) -> list[Operand]:
        """Every value that it uses, in written order."""
        return [*([self.callee] if self.callee else []), *self.operands, *self.bundled]


@dataclass(slots=True, eq=False)
class Parameter:
    start: int
    end: int
    name_start: int
    """The name is `text[name_start:end]`, which is empty for a parameter that is unnamed, and only numbered."""
    key: bytes


@dataclass(slots=True, eq=False)
class Block:
    start: int
    end: int
    key: bytes
    instructions: list[Instruction]


@dataclass(eq=False)
class Function:
    start: int
    end: int
    name: Span
    key: bytes
    signature_end: int
    is_declaration: bool
    parameters: list[Parameter]
    blocks: list[Block]

    @cached_property
    def locals(self) -> dict[bytes, Parameter | Block | Instruction]:
        """Where invalid IR defines a name twice, the first counts."""
        written: list[Parameter | Block | Instruction] = [*self.parameters]
        for block in self.blocks:
            written += [block, *block.instructions]
        return {each.key: each for each in reversed(written) if each.key}


class Module(NamedTuple):
    start: int
    end: int
    functions: list[Function]
    definitions: list[Definition]
    """Of everything at the top level but functions."""


class Lines:
    """Turns offsets into lines and columns, both from 1."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]

    def number(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def column(self, offset: int) -> int:
        """In code points."""
        return len(self._text[self._starts[self.number(offset) - 1] : offset].decode(errors="replace")) + 1
