"""Finds the names that the head of a statement declares.

A head is reduced to its *shape*, one letter a token, without qualifiers, annotations or template arguments:

    static const struct a *__init f(int x) __must_hold(l)      t*ww(

    w  a name              t  a type for certain       s  struct, union, enum or class (with its tag, a `t`)
    (  parentheses         p  `(*name)`                [  a subscript
    *  `*` or `&`          =  an initialiser           r  `->`
    T  typedef   E  extern   N  namespace   U  using or concept   F  friend   and other marks as themselves
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from codeloupe.languages.cfamily.syntax import NAME, Dialect
from codeloupe.languages.model import Deadline

_Token = re.Match[bytes]
_MARKS = {ord(mark): mark for mark in '(*[=,:"'} | {ord("&"): "*", ord("-"): "r"}

_POINTER = re.compile(rb"\(\s*+(?:[\w:<>]++\s*+)?[*&^](?:[\s*&]*+(%b))++\s*+(\(|(?:\[[^;]*?\]\s*+)*+\))" % NAME)
_LONE_NAME = re.compile(rb"\(\s*(%b)\s*\)" % NAME)
# Arguments that no parameter list could hold: this is `Type name(value)`.
_VALUES = re.compile(rb"""\(\s*+(?:["\d&*{-]|(?:true|false|nullptr)\b|[\w:]++(?:\.\w|->|\((?![*&])))""")
_ARGUMENT = re.compile(rb"[(,]\s*+(?:(%b)\s*+(?=[,)])|[^,]*+)" % NAME)
_DEFINES_A_VARIABLE = re.compile(
    rb"(?:DEFINE|DECLARE)_(?:\w*(?:MUTEX|LOCK|SEM|SEMAPHORE|BITMAP|HASHTABLE|QUEUE_HEAD|COMPLETION|WORK|ID[AR]|XARRAY"
    rb"|TIMER|KEY_TRUE|KEY_FALSE)|(PER_CPU\w*|FLEX_ARRAY))|H?LIST_HEAD|\w*STATISTIC"
)
# In a longer one, each `<` that never closes is costly enough to be worth a look at the clock.
_LONG_HEAD_BYTES = 1000
_CANDIDATE = re.compile(r"w\(")
_TAGGED = re.compile(r"s+w")
_AFTER_NAME = re.compile(r"[\[=:]|$")


class Declarator(NamedTuple):
    start: int
    end: int
    parameters: tuple[int, int] | None = None
    """The span of a function's parentheses."""
    is_qualified: bool = False
    macro: bytes = b""
    """The macro that spells out the declaration, as in `SYSCALL_DEFINE1(close, int, fd)`."""


def _looks_like_annotation(word: bytes) -> bool:
    return word.startswith(b"__") or word.isupper()


class Head:
    """The tokens of one statement outside its braces."""

    __slots__ = ("_code", "_deadline", "_syntax", "shape", "tokens")

    def __init__(self, code: bytes, syntax: Dialect, deadline: Deadline) -> None:
        self._code, self._syntax, self._deadline = code, syntax, deadline
        self.shape = ""
        self.tokens: list[_Token] = []

    def extend(self, start: int, end: int) -> None:
        if start == end:
            return
        letters = []
        keyword_letter = self._syntax.shapes.get
        for token in self._syntax.token.finditer(self._code, start, end):
            if end - start > _LONG_HEAD_BYTES:
                self._deadline.check()
            group = token.lastindex
            if group == 2:
                letter = keyword_letter(token[2], "w")
            elif group == 3:
                letter = _MARKS.get(self._code[token.start(3)], "?")
                if letter == "(" and self._is_pointer(token):
                    letter = "p"
            else:
                letter = "t" if group else ""
            if letter:
                letters.append(letter)
                self.tokens.append(token)
        self.shape += "".join(letters)

    def _is_pointer(self, token: _Token) -> bool:
        pointer = _POINTER.match(self._code, token.start(3))
        if not pointer:
            return False
        if token[3][1:].lstrip().startswith((b"*", b"^")):
            return True
        return self._code[token.end() : token.end() + 80].lstrip()[:1] in (b"(", b"[")  # unlike `f(Type *name);`

    def replace(self, start: int, end: int, letter: str) -> None:
        """Makes one token, or none, of those in `start:end`."""
        self.shape = self.shape[:start] + letter + self.shape[end:]
        del self.tokens[start : end - len(letter)]

    def take(self, letter: str) -> bool:
        """Removes a specifier and whatever stray macros precede it. Says whether it was there."""
        at = self.shape.find(letter)
        if at >= 0:
            self.replace(0 if "(" in self.shape[:at] else at, at + 1, "")
        return at >= 0

    def declarators(self, owner: bytes, *, has_body: bool) -> Iterator[Declarator]:
        """`owner` is the name of the class around the statement, by which its constructors are known."""
        while tagged := _TAGGED.search(self.shape):
            self._deadline.check()
            self.replace(tagged.start(), tagged.end(), "t")
        first = 0
        for part in self.shape.split(","):
            if found := self._declarator(first, part, owner, has_body):
                yield found
            if not found or has_body or "r" in part:
                return
            first += len(part) + 1

    def _declarator(self, first: int, shape: str, owner: bytes, has_body: bool) -> Declarator | None:
        if "(" not in shape and "p" not in shape:
            return self._variable(first, shape)
        for mark in ":r=[":
            if (at := shape.find(mark)) >= 0:
                shape = shape[:at]
        if (at := shape.find("p")) > 0 or (at == 0 and first):
            pointer = _POINTER.match(self._code, self.tokens[first + at].start(3))
            assert pointer
            inner = (pointer.start(2), self.tokens[first + at].end() - 1) if pointer[2] == b"(" else None
            return Declarator(*pointer.span(1), inner)
        if (at := shape.find("((")) > 0 and (lone := _LONE_NAME.match(self._code, self.tokens[first + at].start(3))):
            return Declarator(*lone.span(1), self.tokens[first + at + 1].span(3))
        candidates = [found.start() for found in _CANDIDATE.finditer(shape)]
        if not candidates:
            return self._variable(first, shape)
        at = candidates[0] if len(candidates) == 1 else self._likeliest(first, shape, candidates, owner)
        return self._function(first, shape, at, owner, has_body)

    def _likeliest(self, first: int, shape: str, candidates: list[int], owner: bytes) -> int:
        """Which of several `name(...)` is the function, the others being macros around it."""
        for at in reversed(candidates):
            word = self.tokens[first + at][2]
            if word == owner or not _looks_like_annotation(word):
                return at
        return next((at for at in candidates if at and shape[at - 1] in "wt*"), candidates[-1])

    def _function(self, first: int, shape: str, at: int, owner: bytes, has_body: bool) -> Declarator | None:
        name, parentheses = self.tokens[first + at : first + at + 2]
        word = name[2]
        is_qualified = b"::" in name[0]
        is_typed = bool(first) or (at > 0 and shape[at - 1] in "wt*")
        is_special = is_qualified or word == owner or word.startswith((b"~", b"operator"))
        if not is_special:
            if word in self._syntax.keywords:
                return None
            if not is_typed and (not has_body or word[:4].isupper()):
                return self._through_macro(word, parentheses, has_body)
            if not has_body and at > 1 and word.isupper() and self._is_annotation(first, shape, at):
                return self._variable(first, shape[:at])
        if not has_body and is_typed and _VALUES.match(self._code, parentheses.start(3)):
            return Declarator(*name.span(2)) if self._syntax.is_cpp else self._variable(first, shape[:at])
        return Declarator(*name.span(2), parentheses.span(3), is_qualified)

    def _through_macro(self, macro: bytes, parentheses: _Token, has_body: bool) -> Declarator | None:
        if has_body:
            wanted = int(b"TEST" in macro)
        elif known := _DEFINES_A_VARIABLE.fullmatch(macro):
            wanted = int(bool(known[1]))
        else:
            return None
        arguments = list(_ARGUMENT.finditer(self._code, *parentheses.span(3)))
        name = arguments[min(wanted, len(arguments) - 1)]
        if not name[1] or name[1] in self._syntax.keywords:
            return None
        return Declarator(*name.span(1), parentheses.span(3) if has_body else None, False, macro)

    def _is_annotation(self, first: int, shape: str, at: int) -> bool:
        """Whether the word at `at` is `LOCKED` in `int count LOCKED`, and not `COUNT` in `EXPORT Type COUNT`."""
        if at < (1 if first else 2) or shape[at - 1] != "w":
            return False
        word, before = self.tokens[first + at][2], self.tokens[first + at - 1][2]
        if word.startswith(b"__"):
            return True
        if not word.isupper() or _looks_like_annotation(before):
            return False
        return bool(first) or shape[0] != "w" or not self.tokens[0][2].isupper()

    def _variable(self, first: int, shape: str) -> Declarator | None:
        after = _AFTER_NAME.search(shape)
        at = after.start() - 1 if after else -1
        if at < (0 if first else 1) or shape[at] != "w":
            return None
        while self._is_annotation(first, shape, at):
            at -= 1
        return Declarator(*self.tokens[first + at].span(2))


def macro_arguments(code: bytes, parentheses: tuple[int, int]) -> list[tuple[int, int]]:
    """The span of each argument that is one name, and `(-1, -1)` for each other."""
    return [argument.span(1) for argument in _ARGUMENT.finditer(code, *parentheses)]
