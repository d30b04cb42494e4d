"""Cuts code into tokens without a Python loop over them.

Each token gets a one-byte *class*, and the classes make a string that regexes search and the reader indexes:

    %sum = add nsw i32 %a, 1, !dbg !7       A=owtL,n,MM

    L %local      G @global      M !metadata     C $comdat       H #group      B label:       r #dbg_record
    A a local being assigned     T a name being defined at the top level       d define, declare
    o opcode      k `tail` and its kin           e the opcode of a constant expression
    t type word   l label        a addrspace     u unwind        y type        w any other word
    n number      c constant word                v `splat` and its kin         s string       ? anything else

Punctuation is its own class. `A`, `T`, `d` and `o` only ever open a statement, and no bracket pairs across them:
that is what keeps a bad line from spoiling the next.
"""

import re
from itertools import accumulate

from codeloupe.languages.llvm import vocabulary
from codeloupe.languages.llvm.vocabulary import NAME_BYTE, QUOTED

_TOKEN = re.compile(
    rb"""\s*+(?:[,()=*\[\]{}>]
    |[%%@](?:%(name)s++|%(quoted)s)
    |[c$]?"[^"]*+":?
    |%(name)s++(?::|(?<=[\d.][eE])\+\d++)?
    |<(?:vscale\ x\ )?\d++\ x\ \w++>
    |[!\#^](?:%(name)s++|\\)*+
    |\S)"""
    % {b"name": NAME_BYTE, b"quoted": QUOTED},
    re.VERBOSE,
)
_NUMBER = re.compile(rb"-?\d|[us]0x")
# Words with capitals are taken for types because tests are often templates that `sed` fills in: `iXLen`.
_TYPE = re.compile(rb"[ib]\d+$|<.|\w*?[A-Z]")
_IN_CONTEXT = (
    (re.compile(rb"[GMCH]=|L=(?=y)"), b"T="),
    (re.compile(rb"L="), b"A="),
    (re.compile(rb"u(?![lws])"), b"o"),
    (re.compile(rb"e(?=w{0,12}\))"), b"w"),  # nofpclass(sub zero)
    (re.compile(rb"e(?![wc]{0,4}\()"), b"o"),
)
_BRACKET_OR_STATEMENT = re.compile(rb"[(\[{<)\]}>]|[ATdo](?:[^(\[{<)\]}>]*[ATdo])?")
_OPENER_OF = dict(zip(b")]}>", b"([{<", strict=True))
_SIGILS = dict(zip(b'%@!^$#"', b"LGMMCHs", strict=True))
_WORDS = {
    **dict.fromkeys(vocabulary.FLAGS, ord("w")),
    **dict.fromkeys(vocabulary.OPCODES, ord("o")),
    **dict.fromkeys(vocabulary.EXPRESSIONS, ord("e")),
    **dict.fromkeys(vocabulary.TAIL_MARKS, ord("k")),
    **dict.fromkeys(vocabulary.TYPES, ord("t")),
    **dict.fromkeys(vocabulary.CONSTANTS, ord("c")),
    **dict.fromkeys(vocabulary.CONSTANT_FORMS, ord("v")),
    **dict(zip(b"define declare label addrspace unwind type".split(), b"ddlauy", strict=True)),
    **{bytes([mark]): mark for mark in b",()=*[]{}<>"},
    **dict.fromkeys((b"%", b"@", b"$", b"#", b":"), ord("?")),
}


class _Classes(dict[bytes, int]):
    def __missing__(self, token: bytes) -> int:
        if token[-1] == 58:
            found = ord("B")
        elif token[0] in _SIGILS:
            found = ord("r") if token.startswith(b"#dbg_") else _SIGILS[token[0]]
        elif token[-1] == 34:
            found = ord("s")
        elif _NUMBER.match(token):
            found = ord("n")
        elif _TYPE.match(token):
            found = ord("t")
        else:
            found = ord("w" if token[:1].isalpha() else "?")
        self[token] = found
        return found


class Tokens:
    """The tokens of `code[start:end]`, followed by a few empty ones of class `d`, so that looking ahead is safe."""

    _PADDING = 4

    def __init__(self, code: bytes, start: int, end: int) -> None:
        pieces = _TOKEN.findall(code[start:end].rstrip())
        self.count = len(pieces)
        self.words: list[bytes] = list(map(bytes.lstrip, pieces))
        self.ends = list(accumulate(map(len, pieces), initial=start))[1:] + [end] * self._PADDING
        classes = bytes(map(_Classes(_WORDS).__getitem__, self.words)) + b"d" * self._PADDING
        self.words += [b""] * self._PADDING
        for pattern, replacement in _IN_CONTEXT:
            classes = pattern.sub(replacement, classes)
        self.classes = classes.decode()
        self.after = self._pair_brackets(classes)
        """For each opening bracket that is closed, the token after its mate."""

    def start(self, at: int) -> int:
        return self.ends[at] - len(self.words[at])

    @staticmethod
    def _pair_brackets(classes: bytes) -> dict[int, int]:
        after: dict[int, int] = {}
        opened: list[int] = []
        for found in _BRACKET_OR_STATEMENT.finditer(classes):
            at = found.start()
            mark = classes[at]
            if mark in b"([{<":
                opened.append(at)
            elif opened:
                if classes[opened[-1]] == _OPENER_OF.get(mark):
                    after[opened.pop()] = at + 1
                else:
                    opened.clear()
        return after
