"""What the reader makes of a file. Offsets count bytes, and a *key* is a name as `vocabulary.key_of` spells it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from codeloupe.languages.model import Definition, Region


class Operand(NamedTuple):
    start: int
    end: int
    key: bytes
    """Empty unless the operand is a local or a global."""
    type: bytes
    """Types are spelt without white space, and are empty where unknown."""


class Target(NamedTuple):
    block: Operand
    label: str
    """When control goes there: `true`, `false`, `default`, a case's value, `unwind`, `catch`, `indirect` or nothing."""


@dataclass(slots=True, eq=False)
class Instruction:
    start: int
    end: int
    opcode_start: int
    opcode: bytes
    """Empty if it is unknown."""
    flags: tuple[bytes, ...]
    operands: list[Operand]
    """The values, in written order: a phi's incoming values, a call's arguments, a switch's condition."""
    type: bytes = b"void"
    key: bytes = b""
    name_end: int = 0
    """The name is `text[start:name_end]`, which is empty for a value that is unnamed, and only numbered."""
    callee: Operand | None = None
    bundled: tuple[Operand, ...] = ()
    incoming: Sequence[Operand] = ()
    """A phi's blocks, one for each operand."""
    targets: tuple[Target, ...] = ()

    def add_flag(self, flag: bytes) -> None:
        if flag not in self.flags:
            self.flags += (flag,)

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
    position: int


@dataclass(slots=True, eq=False)
class Block:
    start: int
    name_end: int
    """The label is `text[start:name_end]`, which is empty for a block that is unnamed, and only numbered."""
    end: int
    key: bytes
    instructions: list[Instruction] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Function:
    start: int
    end: int
    name: Operand
    signature_end: int
    is_declaration: bool
    parameters: list[Parameter] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    locals: dict[bytes, Parameter | Block | Instruction] = field(default_factory=dict)
    """Where invalid IR defines a name twice, the first counts."""
    mentions: list[int] = field(default_factory=list)
    """Offsets of the locals that debug information names. They are no operands."""


@dataclass(slots=True, eq=False)
class Module:
    start: int
    end: int
    functions: list[Function] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    """Of everything at the top level but functions."""
    types: dict[bytes, bytes] = field(default_factory=dict)
    block_addresses: list[tuple[bytes, Operand]] = field(default_factory=list)
    """The function and the block of each `blockaddress`."""


class File(NamedTuple):
    modules: list[Module]
    regions: list[Region]
    code: bytes
    """See `regions.Partition`."""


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
