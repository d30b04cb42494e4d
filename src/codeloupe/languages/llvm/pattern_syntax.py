"""Reads an `ir:` pattern into a tree.

pattern   = opcode {"." flag} [".@" callee] [":" type] ["(" [operands] ")"]
operands  = {operand ","} (operand | "...")
operand   = pattern | "_" | integer | "const" | "arg" | "@" name | "$" variable
"""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple, NoReturn

from codeloupe.errors import QueryError
from codeloupe.languages.llvm import vocabulary
from codeloupe.languages.llvm.names import key_of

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
        key = key_of(name.encode(errors="replace"))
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
