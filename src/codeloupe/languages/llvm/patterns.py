"""`ir:` patterns: finds instructions by shape, along def-use edges within a function, in stored symbols alone.

zext                  any such instruction; constant expressions are constants, not instructions
add(P, Q)             exactly these value operands, in written order: a phi's incoming values, a call's arguments,
                      the condition of a br or a switch. Blocks and the indices of extractvalue are no operands
_   ...               any operand; any further operands
2   -1                that scalar integer, read signed or unsigned: `i8 255` is -1 too, and `true` is 1 and -1
const   arg   @name   any constant, globals included; a parameter; that global, with `*` for any characters
$x                    the same value wherever it recurs
add.nsw   icmp.slt    a flag or predicate; `fast` and the seven flags that it stands for imply each other
call.@llvm.memcpy*    a callee
zext:i64              a result type; `ptr` is any pointer, typed or in an address space
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, combinations, compress

from codeloupe.languages.llvm import terms
from codeloupe.languages.llvm.pattern_syntax import Leaf, Shape, parse
from codeloupe.languages.llvm.stored import Section, Sections
from codeloupe.languages.llvm.symbols import IrSymbols
from codeloupe.languages.llvm.types import is_pointer
from codeloupe.languages.model import Symbols

_MAX_NEEDS = 64
"""More terms would rule out little more, and engines limit the clauses of a query."""


class ShapePattern:
    def __init__(self, shape: Shape, ignore_case: bool) -> None:
        self._shape, self._ignore_case = shape, ignore_case
        self.need: list[list[bytes]] = [[term] for term in list(dict.fromkeys(_needs(shape)))[:_MAX_NEEDS]]
        """Terms of `Analysis.shapes`: a file that matches holds one from each list, and so may others."""

    def find(self, symbols: Symbols) -> list[tuple[int, int]]:
        """The span of the outermost opcode of each match, in order. Other languages' symbols have none."""
        if not isinstance(symbols, IrSymbols):
            return []
        return _Search(symbols.sections, self._ignore_case).run(self._shape)


def compile_shape(pattern: str, *, ignore_case: bool = False) -> ShapePattern:
    """Raises `QueryError` with a span in `pattern`. `ignore_case` covers ASCII letters, wherever they are."""
    return ShapePattern(parse(pattern, ignore_case=ignore_case), ignore_case)


def _needs(shape: Shape) -> Iterator[bytes]:
    yield from _traits(shape)
    if not shape.has_rest:
        yield terms.with_count(shape.opcode, len(shape.operands))
    places: list[tuple[Leaf, tuple[int, ...]]] = []
    for position, operand in enumerate(shape.operands):
        yield from (terms.operand(shape.opcode, position) + trait for trait in _traits(operand))
        if isinstance(operand, Leaf):
            places.append((operand, (position,)))
        else:
            places += [(leaf, (position, at)) for at, leaf in enumerate(operand.operands) if isinstance(leaf, Leaf)]
            yield from _needs(operand)
    places = [(leaf, path) for leaf, path in places if leaf.kind == "variable" and max(path) < terms.SHARING_OPERANDS]
    for (first, first_path), (second, second_path) in combinations(places, 2):
        if first == second:
            yield terms.shared(shape.opcode, first_path, second_path)


def _traits(node: Shape | Leaf) -> list[bytes]:
    if isinstance(node, Shape):
        traits = [terms.with_flag(node.opcode, flag) for flag in sorted(node.flags)]
        traits += [terms.with_type(node.opcode, node.type)] if node.type else []
        traits += [node.opcode + _name_term(node.callee)] if node.callee else []
        return traits or [node.opcode]
    if node.kind == "integer":
        return [terms.integer(int(node.text))]
    if node.kind == "global":
        return [_name_term(node.text)]
    return [node.kind.encode()] if node.kind in ("const", "arg") else []


def _name_term(glob: bytes) -> bytes:
    beginning, star, _ = glob.partition(b"*")
    return terms.prefixes(beginning)[-1] if star else terms.name(glob)


def _fits_glob(glob: bytes, name: bytes) -> bool:
    if b"*" not in glob:
        return name == glob
    first, *middle, last = glob.split(b"*")
    at = len(first)
    for piece in middle:
        at = name.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return name.startswith(first) and name.endswith(last, at)


class _Search:
    """One pattern over one file. A value is its instruction's index, or the complement (`~`) of its leaf's."""

    def __init__(self, sections: Sections, ignore_case: bool) -> None:
        self._sections, self._ignore_case = sections, ignore_case
        self._heads = sections.lines(Section.HEADS)
        self._fitting: dict[int, list[bool]] = {}

    def run(self, shape: Shape) -> list[tuple[int, int]]:
        if not self._sieve(shape):
            return []
        sections = self._sections
        self._head_of = sections.numbers(Section.HEAD_OF)
        found = list(compress(range(len(self._head_of)), map(self._fitting[id(shape)].__getitem__, self._head_of)))
        if shape.operands or not shape.has_rest:
            self._firsts = [0, *accumulate(sections.numbers(Section.COUNTS))]
            self._operands = sections.numbers(Section.OPERANDS)
            found = [index for index in found if self._operands_fit(shape, index, {})]
        offsets = sections.rising(Section.OFFSETS) if found else []
        return [(offsets[index], offsets[index] + len(shape.opcode)) for index in found]

    @cached_property
    def _leaves(self) -> list[bytes]:
        return self._sections.lines(Section.LEAVES)

    def _sieve(self, shape: Shape) -> bool:
        """Notes which heads fit each instruction of the pattern, and says whether all have one."""
        opcode = shape.opcode + b"\t"
        fitting = [head.startswith(opcode) and self._head_fits(shape, head) for head in self._heads]
        self._fitting[id(shape)] = fitting
        return any(fitting) and all(self._sieve(inner) for inner in shape.operands if isinstance(inner, Shape))

    def _head_fits(self, shape: Shape, head: bytes) -> bool:
        _, flags, type_, callee = (head.lower() if self._ignore_case else head).split(b"\t", 3)
        return (
            shape.flags.issubset(flags.split())
            and (shape.type in (b"", type_) or (shape.type == b"ptr" and is_pointer(type_)))
            and (not shape.callee or _fits_glob(shape.callee, callee))
        )

    def _operands_fit(self, shape: Shape, index: int, bound: dict[bytes, int]) -> bool:
        first = self._firsts[index]
        spare = self._firsts[index + 1] - first - len(shape.operands)
        if spare < 0 or (spare and not shape.has_rest):
            return False
        for at, node in enumerate(shape.operands, first):
            code = self._operands[at]
            value = ~(code >> 1) if code & 1 else index + (code >> 2) if code & 2 else index - (code >> 2)
            if isinstance(node, Shape):
                if value < 0 or not self._fitting[id(node)][self._head_of[value]]:
                    return False
                if not self._operands_fit(node, value, bound):
                    return False
            elif node.kind == "variable":
                if bound.setdefault(node.text, value) != value:
                    return False
            elif node.kind != "any" and (value >= 0 or not self._leaf_fits(node, self._leaves[~value])):
                return False
        return True

    def _leaf_fits(self, node: Leaf, leaf: bytes) -> bool:
        if node.kind == "integer":
            return leaf.startswith(b"#") and int(node.text) in terms.readings(leaf)
        if node.kind == "global":
            return _fits_glob(node.text, leaf.lower() if self._ignore_case else leaf)
        return leaf.startswith(b"%" if node.kind == "arg" else (b"#", b"@", b"="))
