"""One step along the def-use edges of a value, in both directions."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from codeloupe._core import ir_key, read_ir
from codeloupe.languages.llvm.syntax import Function, Instruction, Lines, Module, Operand, Parameter
from codeloupe.languages.llvm.vocabulary import shown

_LONGEST_TEXT = 300
"""Characters. A constant or a switch can take pages, and its line is one click away."""

PlaceKind = Literal["instruction", "parameter", "global", "constant", "undefined"]


class Place(NamedTuple):
    """A value where it is defined; a constant or an undefined name where it is used."""

    kind: PlaceKind
    name: str
    """With its sigil, or empty: a `store` has none."""
    text: str
    """As written, on one line. A long one ends in `…`."""
    offset: int
    """For an instruction, a parameter or a global, `value_at` takes this to go one step further."""
    line: int
    column: int
    """From 1, in code points."""
    role: str = ""
    """For an operand: `callee`, `bundle`, or the block that a phi takes it from, as `%entry`."""


class Value(NamedTuple):
    place: Place
    operands: list[Place]
    """In written order."""
    users: list[Place]
    """Each instruction once, in the file's order. Debug information is no user."""


def value_at(text: bytes, offset: int) -> Value | None:
    """The value whose name is at `offset`, at a use or at its definition; or else the instruction around `offset`."""
    module = next((each for each in read_ir(text) if each.start <= offset < each.end), None)
    return _Values(text, module).at(offset) if module else None


def _instructions(function: Function) -> Iterator[Instruction]:
    return (instruction for block in function.blocks for instruction in block.instructions)


class _Values:
    def __init__(self, text: bytes, module: Module) -> None:
        self._text, self._module, self._lines = text, module, Lines(text)
        self._globals = {
            ir_key(text[each.start : each.end]): (each.start, each.end, each.extent_start, each.extent_end)
            for each in module.definitions
            if each.kind == "variable"
        }
        for each in sorted(module.functions, key=lambda function: not function.is_declaration):
            self._globals[each.key] = (*each.name, each.start, each.signature_end)
        self._globals.pop(b"", None)

    def at(self, offset: int) -> Value | None:
        for key, (start, end, _, _) in self._globals.items():
            if start <= offset < end:
                return self._global(key)
        function = next((each for each in self._module.functions if each.start <= offset < each.end), None)
        if function is None:
            return None
        for parameter in function.parameters:
            if parameter.start <= offset < parameter.end:
                return self._local(function, parameter)
        for instruction in _instructions(function):
            key = next((each.key for each in instruction.inputs() if each.start <= offset < each.end), b"")
            if key in self._globals:
                return self._global(key)
            if isinstance(named := function.locals.get(key), Instruction | Parameter):
                return self._local(function, named)
            if instruction.start <= offset < instruction.end:
                return self._local(function, instruction)
        return None

    def _global(self, key: bytes) -> Value:
        users = [user for function in self._module.functions for user in self._users(function, key)]
        return Value(self._global_place(key), [], users)

    def _local(self, function: Function, value: Instruction | Parameter) -> Value:
        users = self._users(function, value.key) if function.locals.get(value.key) is value else []
        if isinstance(value, Parameter):
            return Value(self._local_place(value), [], users)
        roles = ["callee"] * bool(value.callee)
        roles += [f"%{shown(block.key)}" for block in value.incoming] or [""] * len(value.operands)
        roles += ["bundle"] * len(value.bundled)
        inputs = zip(value.inputs(), roles, strict=True)
        operands = [self._source(function, operand)._replace(role=role) for operand, role in inputs]
        return Value(self._local_place(value), operands, users)

    def _users(self, function: Function, key: bytes) -> list[Place]:
        users = (each for each in _instructions(function) if any(operand.key == key for operand in each.inputs()))
        return [self._local_place(user) for user in users]

    def _source(self, function: Function, operand: Operand) -> Place:
        if isinstance(local := function.locals.get(operand.key), Instruction | Parameter):
            return self._local_place(local)
        if operand.key in self._globals:
            return self._global_place(operand.key)
        kind: PlaceKind = "undefined" if operand.key else "constant"
        return self._place(kind, operand.key, operand.start, operand.start, operand.end)

    def _global_place(self, key: bytes) -> Place:
        at, _, start, end = self._globals[key]
        return self._place("global", key, at, start, end)

    def _local_place(self, value: Instruction | Parameter) -> Place:
        if isinstance(value, Instruction):
            return self._place("instruction", value.key, value.start, value.start, value.end)
        at = value.name_start if value.name_start < value.end else value.start
        return self._place("parameter", value.key, at, value.start, value.end)

    def _place(self, kind: PlaceKind, key: bytes, at: int, start: int, end: int) -> Place:
        written = " ".join(line.strip() for line in self._text[start:end].decode(errors="replace").split("\n"))
        if len(written) > _LONGEST_TEXT:
            written = written[:_LONGEST_TEXT] + "…"
        return Place(kind, key[:1].decode() + shown(key), written, at, self._lines.number(at), self._lines.column(at))
