r"""Which streaks must a text contain for a tree to match in it? `[a-f]{4}\d{8}` needs 8 digits and 12 hex digits."""

from functools import cache, reduce
from typing import NamedTuple

from codeloupe.patterns.need import Streak
from codeloupe.patterns.program import ascii_members
from codeloupe.patterns.tree import Alternation, Assertion, CharacterClass, Literal, Node, Repeat
from codeloupe.text.streaks import FOREIGN, KINDS, STREAKS
from codeloupe.text.words import fold

# No range of Unicode's white space is longer.
_MOST_SPACES = 16


class _Reach(NamedTuple):
    """The least that a match has of one kind: at its start, at its end, and in a row anywhere."""

    head: int
    tail: int
    longest: int
    is_pure: bool
    """No match has anything else, so the three numbers are its least length."""


_EMPTY, _MEMBER, _OTHER = _Reach(0, 0, 0, True), _Reach(1, 1, 1, True), _Reach(0, 0, 0, False)
_Reaches = list[_Reach]
"""One for each of `KINDS`."""


def required_streaks(tree: Node, *, multiline: bool) -> list[Streak]:
    """For each kind, the longest of `STREAKS` that every match holds."""
    longest = {kind: reach.longest for kind, reach in zip(KINDS, _measure(tree, multiline), strict=True)}
    lengths = {kind: length for kind, length in STREAKS if length <= longest[kind]}
    return [Streak(kind, length) for kind, length in lengths.items()]


def _measure(node: Node, multiline: bool) -> _Reaches:
    if isinstance(node, Assertion):
        return [_EMPTY] * len(KINDS)
    if isinstance(node, CharacterClass):
        return _one_of(ascii_members(node, multiline=multiline) + bytes([FOREIGN] * _has_foreign(node)))
    if isinstance(node, Literal):
        return _in_a_row([_one_of(_forms(character, node.ignore_case)) for character in node.text])
    if isinstance(node, Repeat):
        return [_repeated(reach, node.least) for reach in _measure(node.part, multiline)]
    parts = [_measure(part, multiline) for part in node.parts]
    if isinstance(node, Alternation) and parts:
        return [_Reach._make(map(min, zip(*choices, strict=True))) for choices in zip(*parts, strict=True)]
    return _in_a_row(parts)


@cache
def _one_of(members: bytes) -> _Reaches:
    return [_OTHER if members.translate(None, kind) else _MEMBER for kind, _ in KINDS.values()]


def _forms(character: str, ignore_case: bool) -> bytes:
    """The bytes that may stand for a literal's character, but for chameleons."""
    if ignore_case and (folded := fold(character)).isascii():
        return (folded + folded.upper()).encode()
    return bytes([min(ord(character), FOREIGN)])


def _has_foreign(node: CharacterClass) -> bool:
    """Whether it may match a character that is neither ASCII nor a chameleon."""
    if node.negated or set(node.named) - {r"\d"}:
        return True
    beyond = (range(max(low, FOREIGN), high + 1) for low, high in node.ranges)
    return not all(len(codes) <= _MOST_SPACES and all(chr(code).isspace() for code in codes) for codes in beyond)


def _in_a_row(parts: list[_Reaches]) -> _Reaches:
    return [reduce(_join, row) for row in zip([_EMPTY] * len(KINDS), *parts, strict=True)]


def _join(left: _Reach, right: _Reach) -> _Reach:
    seam = left.tail + right.head
    head, tail = seam if left.is_pure else left.head, seam if right.is_pure else right.tail
    return _Reach(head, tail, max(left.longest, right.longest, seam), left.is_pure and right.is_pure)


def _repeated(reach: _Reach, least: int) -> _Reach:
    if reach.is_pure:
        length = reach.longest * least
        return _Reach(length, length, length, True)
    return _OTHER if least == 0 else reach if least == 1 else _join(reach, reach)
