"""`ir:` patterns: finds instructions by shape, along def-use edges within a function, in stored symbols alone.

pattern   = opcode {"." flag} [".@" callee] [":" type] ["(" [operands] ")"]
operands  = {operand ","} (operand | "...")
operand   = pattern | "_" | integer | "const" | "arg" | "@" name | "$" variable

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

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import accumulate, combinations, compress
from typing import Literal, NamedTuple, NoReturn

from codeloupe._core import ir_key
from codeloupe.errors import QueryError
from codeloupe.languages.llvm import terms, vocabulary
from codeloupe.languages.llvm.codec import Section, Sections
from codeloupe.languages.llvm.symbols import IrSymbols
from codeloupe.languages.model import Symbols

# Far beyond what anyone types, and low enough that neither the plan nor the recursion gets out of hand.
MAX_CHARACTERS = 2000
MAX_DEPTH = 16

_WORD = re.compile(r"\w+", re.ASCII)
_GLOBAL = re.compile(r'@(?:"[^"]+"|[-\w$.*]+)')
_LEAF = re.compile(r"(?P<integer>-?[0-9]{1,600})(?![\w.])|(?P<variable>\$\w+)|(?P<word>_|const|arg)(?!\w)", re.I)
_TYPE_WORD = re.compile(r'%(?:"[^"]+"|[-\w$.]+)|target\s*\([^()]*\)|\w+')
_TYPE_SUFFIX = re.compile(r"(?:\s*(?:addrspace\s*\(\d+\)|\*))*")
_OTHER_NAMES = {"gep": "getelementptr", "cmp": "icmp", "return": "ret", "branch": "br", "div": "sdiv", "rem": "srem"}
_OPERANDS = "An operand is an instruction, _, ..., an integer, const, arg, @name or $x."


class Leaf(NamedTuple):
    kind: Literal["any", "const", "arg", "integer", "global", "variable"]
    text: bytes = b""


class Shape(NamedTuple):
    opcode: bytes
    flags: frozenset[bytes]
    callee: bytes
    """A glob with its `@`, or empty."""
    type: bytes
    operands: "tuple[Shape | Leaf, ...]"
    has_rest: bool
    """More operands may follow."""


def parse(pattern: str, *, ignore_case: bool) -> Shape:
    return _Parser(pattern, ignore_case).whole()


class _Parser:
    def __init__(self, pattern: str, ignore_case: bool) -> None:
        self._pattern, self._ignore_case = pattern, ignore_case
        self._at = 0

    def whole(self) -> Shape:
        if len(self._pattern) > MAX_CHARACTERS:
            span = (MAX_CHARACTERS, len(self._pattern))
            raise QueryError(f"the IR pattern is longer than {MAX_CHARACTERS} characters", span=span)
        self._skip_space()
        if _LEAF.match(self._pattern, self._at) or not _WORD.match(self._pattern, self._at):
            self._fail("an IR pattern starts with an opcode", 'For example: ir:"or(phi, 2)".')
        shape = self._shape(1)
        self._skip_space()
        if self._at < len(self._pattern):
            self._fail("unexpected text after the IR pattern", "Write operands in parentheses: add(_, 1).")
        return shape

    def _fail(self, message: str, hint: str | None = None) -> NoReturn:
        word = _WORD.match(self._pattern, self._at)
        raise QueryError(
            message, span=(self._at, word.end() if word else min(self._at + 1, len(self._pattern))), hint=hint
        )

    def _skip_space(self) -> None:
        while self._pattern[self._at : self._at + 1].isspace():
            self._at += 1

    def _take(self, mark: str) -> bool:
        self._skip_space()
        is_there = self._pattern.startswith(mark, self._at)
        self._at += len(mark) * is_there
        return is_there

    def _match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._pattern, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""

    def _encoded(self, text: str) -> bytes:
        encoded = text.encode(errors="replace")
        return encoded.lower() if self._ignore_case else encoded

    def _known_word(self, what: str, known: Collection[bytes], fallback: str) -> bytes:
        start, word = self._at, self._match(_WORD)
        if self._encoded(word) not in known:
            self._at = start
            self._refuse(word, what, known, fallback)
        return self._encoded(word)

    def _refuse(self, word: str, what: str, known: Collection[bytes], fallback: str) -> NoReturn:
        if not word:
            self._fail(f"{what} expected in the IR pattern", fallback)
        from difflib import get_close_matches

        names = sorted(name.decode() for name in known)
        near = [name for name in names if name == _OTHER_NAMES.get(word.lower())]
        near = near or get_close_matches(word.lower(), names, 1) or [n for n in names if n.startswith(word.lower())]
        self._fail(f"unknown {what} '{word}'", f"Did you mean '{near[0]}'?" if near else fallback)

    def _shape(self, depth: int) -> Shape:
        if depth > MAX_DEPTH:
            self._fail(f"the IR pattern is nested more than {MAX_DEPTH} deep", "Put _ for the innermost operands.")
        opcode = self._known_word("opcode", vocabulary.OPCODES, "Opcodes are LLVM's: add, icmp, load, call and so on.")
        flags, callee = set(), b""
        while not callee and self._take("."):
            if not self._pattern.startswith("@", self._at):
                flags.add(self._known_word("flag", vocabulary.FLAGS, "As in add.nsw, icmp.slt or call.@name."))
            elif opcode in vocabulary.CALLS:
                callee = self._global()
            else:
                self._fail(f"'{opcode.decode()}' has no callee", "Name a global as an operand: load(@name).")
        type_ = self._type() if self._take(":") else b""
        operands, has_rest = self._operands(depth) if self._take("(") else ((), True)
        return Shape(opcode, frozenset(flags), callee, type_, operands, has_rest)

    def _operands(self, depth: int) -> tuple[tuple[Shape | Leaf, ...], bool]:
        operands: list[Shape | Leaf] = []
        while not self._take(")"):
            if operands and not self._take(","):
                self._fail("',' or ')' expected in the IR pattern")
            if self._take("..."):
                if not self._take(")"):
                    self._fail("')' expected after '...'", "'...' stands for the last operands; _ stands for any one.")
                return tuple(operands), True
            operands.append(self._operand(depth))
        return tuple(operands), False

    def _operand(self, depth: int) -> Shape | Leaf:
        if self._pattern.startswith("@", self._at):
            return Leaf("global", self._global())
        if found := _LEAF.match(self._pattern, self._at):
            self._at = found.end()
            if found.lastgroup == "word":
                return Leaf("any" if found[0] == "_" else "arg" if found[0].lower() == "arg" else "const")
            return Leaf("integer" if found["integer"] else "variable", found[0].encode())
        word = _WORD.match(self._pattern, self._at)
        if not word or word[0][0].isdigit() or word[0].encode() in vocabulary.CONSTANTS:
            self._fail("operand expected in the IR pattern", _OPERANDS)
        return self._shape(depth + 1)

    def _global(self) -> bytes:
        name = self._match(_GLOBAL)
        if not name:
            self._fail("name expected after '@'", "As in @memcpy or @llvm.memcpy*.")
        key = ir_key(name.encode(errors="replace"))
        return key.lower() if self._ignore_case else key

    def _type(self) -> bytes:
        self._skip_space()
        start = self._at
        if self._pattern.startswith(("<", "[", "{"), start):
            depth = 0
            for character in self._pattern[start:]:
                self._at += 1
                depth += (character in "<[{") - (character in ">]}")
                if not depth:
                    break
            else:
                raise QueryError("a bracket in this type is not closed", span=(start, len(self._pattern)))
        elif not self._match(_TYPE_WORD):
            self._fail("type expected after ':'", "As in zext:i64, load:ptr or add:<4 x i32>.")
        self._match(_TYPE_SUFFIX)
        return self._encoded("".join(self._pattern[start : self._at].split()))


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


def _is_pointer(type_: bytes) -> bool:
    return type_.startswith(b"ptr") or type_.endswith(b"*")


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
            and (shape.type in (b"", type_) or (shape.type == b"ptr" and _is_pointer(type_)))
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
