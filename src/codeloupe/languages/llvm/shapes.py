"""Reduces a file's instructions to what `ir:` patterns see: the sections of `codec`, and the `terms`."""

import re
from collections import defaultdict
from itertools import combinations, count, islice

from codeloupe.languages.llvm import codec, terms
from codeloupe.languages.llvm.codec import Section, Sections
from codeloupe.languages.llvm.syntax import Function, Instruction, Operand, Parameter
from codeloupe.languages.llvm.vocabulary import FAST_MATH
from codeloupe.languages.model import Deadline

# Wider integers are compared as written; the limit keeps arithmetic and `int()` cheap on absurd ones.
_INTEGER_TYPE = re.compile(rb"i([1-9]\d{0,2}|1\d{3})")
_INTEGER = re.compile(rb"-?\d{1,600}|[us]0x[0-9A-Fa-f]{1,500}")
_INTEGER_WORDS = {b"true": 1, b"false": 0, b"zeroinitializer": 0}

_Head = tuple[bytes, tuple[bytes, ...], bytes, bytes]


class Shapes:
    """An operand is held as its producer's index, or as the complement (`~`) of its leaf's."""

    def __init__(self, text: bytes, functions: list[Function], deadline: Deadline) -> None:
        self._text = text
        self._heads: dict[_Head, int] = defaultdict(count().__next__)
        self._leaves: dict[bytes, int] = defaultdict(count().__next__)
        self._constants: dict[tuple[bytes, bytes], int] = {}
        self._head_of: list[int] = []
        self._offsets: list[int] = []
        self._operands: list[list[int]] = []
        for function in functions:
            deadline.check()
            self._add(function)

    def _add(self, function: Function) -> None:
        instructions = [each for block in function.blocks for each in block.instructions if each.opcode]
        values: dict[bytes, int] = {}
        for index, instruction in enumerate(instructions, len(self._head_of)):
            if function.locals.get(instruction.key) is instruction:
                values[instruction.key] = index
        for key, local in function.locals.items():
            if type(local) is Parameter:
                values[key] = ~self._leaves[b"%%%d" % local.position]
        self._head_of += [self._heads[_head(instruction)] for instruction in instructions]
        self._offsets += [instruction.opcode_start for instruction in instructions]
        self._operands += [
            [values[operand.key] if operand.key in values else self._leaf(operand) for operand in instruction.operands]
            for instruction in instructions
        ]

    def _leaf(self, operand: Operand) -> int:
        start, end, key, type_ = operand
        if key:
            return ~self._leaves[key if key.startswith(b"@") else b"?" + key]
        written = (type_, self._text[start:end])
        if written not in self._constants:
            self._constants[written] = ~self._leaves[_constant(*written)]
        return self._constants[written]

    def sections(self) -> dict[Section, bytes]:
        heads = (b"\t".join((opcode, b" ".join(_implied(flags)), *rest)) for opcode, flags, *rest in self._heads)
        operands = [
            2 * ~value + 1 if value < 0 else 4 * (user - value) if value <= user else 4 * (value - user) + 2
            for user, values in enumerate(self._operands)
            for value in values
        ]
        return {
            Section.HEADS: codec.pack_lines(heads),
            Section.LEAVES: codec.pack_lines(self._leaves),
            Section.HEAD_OF: codec.pack_numbers(self._head_of),
            Section.OFFSETS: codec.pack_rising(self._offsets),
            Section.COUNTS: codec.pack_numbers(list(map(len, self._operands))),
            Section.OPERANDS: codec.pack_numbers(operands),
        }

    def terms(self) -> set[bytes]:
        head_of, operands = self._head_of, self._operands
        opcode_of = [head[0] for head in self._heads]
        opcodes = list(map(opcode_of.__getitem__, head_of))
        of_head = [_head_terms(*head) for head in self._heads]
        of_leaf = [_leaf_terms(leaf) for leaf in self._leaves]
        found = {term for each in of_head for term in each}
        found.update(terms.with_count(*each) for each in set(zip(opcodes, map(len, operands), strict=True)))
        edges = {
            (opcode, position, value if value < 0 else head_of[value])
            for opcode, values in zip(opcodes, operands, strict=True)
            for position, value in enumerate(values)
        }
        for opcode, position, source in edges:
            found.update(
                map(terms.operand(opcode, position).__add__, of_leaf[~source] if source < 0 else of_head[source])
            )
        found.update(terms.shared(*each) for each in self._sharing(opcodes))
        return found

    def _sharing(self, opcodes: list[bytes]) -> set[tuple[bytes, tuple[int, ...], tuple[int, ...]]]:
        firsts = [values[: terms.SHARING_OPERANDS] for values in self._operands]
        found = set()
        for opcode, values in zip(opcodes, firsts, strict=True):
            near = values[:]
            for value in values:
                if value >= 0:
                    near += firsts[value]
            if len(set(near)) < len(near):
                paths: dict[int, list[tuple[int, ...]]] = defaultdict(list)
                for position, value in enumerate(values):
                    paths[value].append((position,))
                    for inner_position, inner in enumerate(firsts[value] if value >= 0 else ()):
                        paths[inner].append((position, inner_position))
                for same in paths.values():
                    if len(same) > 1:
                        found.update([(opcode, *pair) for pair in combinations(same, 2)])
        return found


def _head(instruction: Instruction) -> _Head:
    callee = instruction.callee
    called = callee.key if callee and callee.key.startswith(b"@") else b""
    return instruction.opcode, instruction.flags, instruction.type.replace(b"\t", b""), called


def _implied(flags: tuple[bytes, ...]) -> list[bytes]:
    if b"fast" in flags or FAST_MATH.issubset(flags):
        return sorted({b"fast", *FAST_MATH, *flags})
    return list(flags)


def _constant(type_: bytes, written: bytes) -> bytes:
    if type_ in (b"metadata", b"label"):
        return b"?" + written
    sized = _INTEGER_TYPE.fullmatch(type_)
    if type_.startswith(b"i") and not type_.endswith(b"*"):
        value = _INTEGER_WORDS.get(written)
        if _INTEGER.fullmatch(written):
            value = int(written[1:], 16) if written[:1].isalpha() else int(written)
        if value is not None:
            width = int(sized[1]) if sized else 0
            half = 1 << width >> 1
            return b"#%d %d" % (width, (value + half) % (2 * half) - half if width else value)
    return b"=%s %s" % (type_, written)


def _head_terms(opcode: bytes, flags: tuple[bytes, ...], type_: bytes, callee: bytes) -> list[bytes]:
    found = [opcode, *terms.with_types(opcode, type_)]
    if flags:
        found += [terms.with_flag(opcode, flag) for flag in _implied(flags)]
    if callee:
        callee = codec.pack_lines([callee])
        found += [opcode + term for term in (terms.name(callee), *terms.prefixes(callee))]
    return found


def _leaf_terms(leaf: bytes) -> list[bytes]:
    kind = leaf[:1]
    if kind == b"#":
        return [b"const", *map(terms.integer, terms.readings(leaf))]
    if kind == b"@":
        leaf = codec.pack_lines([leaf])
        return [b"const", terms.name(leaf), *terms.prefixes(leaf)]
    return [b"arg"] if kind == b"%" else [b"const"] if kind == b"=" else []


class StoredShapes(Shapes):
    """Undoes `Shapes.sections`, as far as `Shapes.terms` needs."""

    def __init__(self, sections: Sections) -> None:
        lines = (line.split(b"\t", 3) for line in sections.lines(Section.HEADS))
        heads = [(opcode, tuple(flags.split()), type_, callee) for opcode, flags, type_, callee in lines]
        # Flags are stored with all that they imply, so two lines may be one head.
        self._heads = {head: number for number, head in enumerate(dict.fromkeys(heads))}
        self._head_of = [self._heads[heads[line]] for line in sections.numbers(Section.HEAD_OF)]
        leaves = sections.lines(Section.LEAVES)
        self._leaves = {leaf: number for number, leaf in enumerate(dict.fromkeys(leaves))}
        codes = iter(sections.numbers(Section.OPERANDS))
        self._operands = [
            [
                ~self._leaves[leaves[code >> 1]] if code & 1 else user + (code >> 2) * (1 if code & 2 else -1)
                for code in islice(codes, length)
            ]
            for user, length in enumerate(sections.numbers(Section.COUNTS))
        ]
