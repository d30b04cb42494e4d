r"""From a tree to an RE2 program over UTF-8 bytes. The only module that knows RE2's syntax and calls.

A tree has two programs, because each Unicode `\w` costs RE2 a millisecond to compile. In the *loose* one such classes
take every character outside ASCII: it is right for ASCII text, and misses no match in any other. RE2 is imported on
first use: a search for plain text does without it.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial

from codeloupe.patterns.tree import (
    LAST_CODE_POINT,
    Alternation,
    Assertion,
    CharacterClass,
    Literal,
    Node,
    Ranges,
    Repeat,
    complement,
)

MAX_SIZE = 500_000
"""Estimated instructions: about 300 Unicode classes, which take RE2 a third of a second to compile."""

Match = Callable[[bytes, int, int], list[tuple[int, int]]]
"""Searches text from a start to an end, seeing what lies around them. The last span is the match, or (-1, -1)."""

_UNICODE_CLASS_SIZE = 1600
# RE2 gives its automata whatever the program leaves of its budget, and is many times slower once they run out.
_BASE_MEMORY_BYTES = 16 << 20
_MEMORY_BYTES_PER_INSTRUCTION = 256

# Unicode's word characters: beside these categories, the two joiners and the letters in circles and squares.
_WORD = (
    r"\pL\pM\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D}\x{24B6}-\x{24E9}"
    r"\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}"
)
_UNICODE_FORMS = {r"\w": _WORD, r"\d": r"\p{Nd}", r"\D": r"\P{Nd}"}


class Program:
    """`search` finds the leftmost match; `match_whole` takes only one that reaches from start to end."""

    __slots__ = ("match_whole", "search")

    def __init__(self, tree: Node, *, loose: bool, multiline: bool, whole_word: bool, exact_spans: bool) -> None:
        """RE2 cannot look around, so `whole_word` takes in a character on each side; `exact_spans` leaves them out."""
        source = _write(tree, loose)
        if whole_word:
            edge = _write(CharacterClass([], [r"\W"]), loose)
            source = f"(?:^|{edge})({'' if exact_spans else '?:'}{source})(?:{edge}|$)"
        memory = _BASE_MEMORY_BYTES + _MEMORY_BYTES_PER_INSTRUCTION * size(tree)
        self.search, self.match_whole = _compile(f"(?m){source}", multiline=multiline, memory_bytes=memory)


def size(node: Node) -> int:
    """A generous estimate of the instructions in the larger of the two programs."""
    if isinstance(node, Literal):
        return len(node.text.encode()) * (4 if node.ignore_case else 1)
    if isinstance(node, CharacterClass):
        return 10 + 4 * len(node.ranges) + _UNICODE_CLASS_SIZE * min(len(node.named), 2)
    if isinstance(node, Assertion):
        return 1
    if isinstance(node, Repeat):
        return (size(node.part) + 1) * node.copies
    return sum(size(part) + 1 for part in node.parts)


def is_unicode_class(name: str) -> bool:
    if not (name.isascii() and name.isidentifier()):
        return False
    try:
        _compile(rf"\p{{{name}}}{{0}}")
    except ValueError:
        return False
    return True


def ascii_members(node: CharacterClass, *, multiline: bool) -> bytes:
    """The ASCII characters that a class matches. LF is one only if matches may cross lines."""
    members = b"".join(_runs_matching(_write(node, loose=True), bytes(range(128))))
    return members if multiline else members.replace(b"\n", b"")


def _runs_matching(written_class: str, text: bytes) -> Iterator[bytes]:
    search, _ = _compile(f"{written_class}+")
    end = 0
    while (span := search(text, end, len(text))[0])[0] >= 0:
        start, end = span
        yield text[start:end]


def _compile(source: str, *, multiline: bool = True, memory_bytes: int = _BASE_MEMORY_BYTES) -> tuple[Match, Match]:
    # The package's Python wrapper takes several times as long per call as this core does.
    from re2._re2 import RE2

    options = RE2.Options()
    options.log_errors = False
    options.never_nl = not multiline
    options.max_mem = memory_bytes
    compiled = RE2(source.encode(), options)
    if not compiled.ok():
        raise ValueError(compiled.error().decode(errors="replace"))
    return partial(compiled.Match, RE2.Anchor.UNANCHORED), partial(compiled.Match, RE2.Anchor.ANCHOR_BOTH)


def _write(node: Node, loose: bool) -> str:
    if isinstance(node, Literal):
        text = "".join(character if character.isalnum() else _code(ord(character)) for character in node.text)
        return f"(?i:{text})" if node.ignore_case else text
    if isinstance(node, CharacterClass):
        written = _write_class(node, loose)
        written = f"(?i:{written})" if node.ignore_case else written
        return rf"(?:{written}|[^\x00-\x7F])" if loose and node.named else written
    if isinstance(node, Assertion):
        return node.symbol
    if isinstance(node, Repeat):
        most = "" if node.most is None else node.most
        operator = {(0, ""): "*", (1, ""): "+", (0, 1): "?"}.get((node.least, most), f"{{{node.least},{most}}}")
        return f"(?:{_write(node.part, loose)}){operator}{'?' if node.lazy else ''}"
    parts = [_write(part, loose) for part in node.parts]
    if isinstance(node, Alternation):
        return f"(?:{'|'.join(parts)})" if parts else f"[^{_write_ranges([(0, LAST_CODE_POINT)])}]"
    return "".join(parts)


def _write_class(node: CharacterClass, loose: bool) -> str:
    named, negated = list(dict.fromkeys(node.named)), node.negated
    if named == [r"\W"] and not node.ranges:
        named, negated = [r"\w"], not negated
    if not loose:  # RE2's own \w and \d are ASCII
        named = [_write_ranges(_non_word()) if name == r"\W" else _UNICODE_FORMS.get(name, name) for name in named]
    return f"[{'^' if negated else ''}{_write_ranges(node.ranges)}{''.join(named)}]"


def _write_ranges(ranges: Ranges) -> str:
    return "".join(_code(low) if low == high else f"{_code(low)}-{_code(high)}" for low, high in ranges)


def _code(code_point: int) -> str:
    return f"\\x{{{code_point:X}}}"


@cache
def _non_word() -> Ranges:
    r"""`\W` spelled out, for classes like `[^\W_]`: RE2 cannot negate part of a class, so it is asked for its words."""
    from array import array

    codes = array("I", range(0xD800)) + array("I", range(0xE000, LAST_CODE_POINT + 1))
    everything = codes.tobytes().decode(f"utf-32-{sys.byteorder[0]}e").encode()
    runs = map(bytes.decode, _runs_matching(f"[{_WORD}]", everything))
    return complement([(ord(run[0]), ord(run[-1])) for run in runs])
