"""Finding the few lines worth RE2's time, by searching for literals that every match contains.

StringZilla finds a literal at over 10 GB/s, some five times as fast as `bytes.find` and twenty times as fast as RE2
runs an automaton. The prefilter may give up on a text, but never passes over a line that matches.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

from stringzilla import find, translate

from codeloupe.patterns.literals import required_literals
from codeloupe.patterns.need import AllOf, AnyOf, Need
from codeloupe.patterns.tree import Assertion, Literal, Node, leaves
from codeloupe.text.words import LOWER_CASE, fold

# Each alternative costs a pass over the text; beyond these, one pass of RE2 is no slower.
_MAX_ALTERNATIVES = 12
_MAX_CHOICES = 4
_MAX_MULTIPLIED = 4
# A literal this short turns up on too many lines.
_WEAK_BYTES = 2
# Asking RE2 about one line takes as long as its scan of this many bytes, so denser misses are not worth filtering.
_BYTES_PER_MISS = 1000
_FREE_MISSES = 6

# The only characters outside ASCII that fold into it, which lowering bytes does not reach.
_FOLD_TO_ASCII = tuple(character.encode() for character in "\u0130\u017f\u212a")
_NON_ASCII_TO_NUL = bytes(range(128)) + bytes(128)

_Confirm: TypeAlias = Callable[[bytes], bool] | None


class Prefilter:
    """`decides` says that the tree is one literal, so a line that holds it matches and RE2 has nothing to add."""

    def __init__(self, tree: Node) -> None:
        self._tree = tree
        self._folded = any(not isinstance(leaf, Assertion) and leaf.ignore_case for leaf in leaves(tree))
        self._choices = _best_choices(tree, folded=self._folded)
        self._is_weak = _shortest(self._choices) <= _WEAK_BYTES
        whole = tree.text.encode() if isinstance(tree, Literal) else b""
        self.decides = self._choices == [[whole.lower() if self._folded else whole]]

    def line_ends(self, text: bytes, confirm: _Confirm) -> list[int] | None:
        """The ends of the lines that hold the literals and pass `confirm`; None if RE2 had better read all."""
        first, second = (
            (self._by_outline, self._by_literals) if self._is_weak else (self._by_literals, self._by_outline)
        )
        ends = first(text, confirm)
        return second(text, confirm) if ends is None else ends

    def _by_literals(self, text: bytes, confirm: _Confirm) -> list[int] | None:
        if self._choices and not self._folded:
            return _filter_lines(text, text, self._choices, confirm)
        if self._choices and (text.isascii() or all(find(text, odd) < 0 for odd in _FOLD_TO_ASCII)):
            return _filter_lines(text, translate(text, LOWER_CASE), self._choices, confirm)
        return None

    def _by_outline(self, text: bytes, confirm: _Confirm) -> list[int] | None:
        if confirm and self._outline and text.isascii():
            table, choices = self._outline
            return _filter_lines(text, translate(text, table), choices, confirm)
        return None

    @cached_property
    def _outline(self) -> tuple[bytes, list[list[bytes]]] | None:
        """For when the tree's own literals are too common: a translation, and longer literals to find after it."""
        from codeloupe.patterns.outline import outline

        outlined, table = outline(self._tree)
        choices = _best_choices(outlined, folded=False)
        return (table, choices) if _shortest(choices) > max(_shortest(self._choices), _WEAK_BYTES) else None


def _filter_lines(text: bytes, haystack: bytes, choices: list[list[bytes]], confirm: _Confirm) -> list[int] | None:
    """`haystack` is `text`, or its byte-for-byte translation, in which the literals are looked for."""
    literals = _rarest_choice(choices, haystack)
    ends: list[int] = []
    for literal in literals:
        if confirm is None:
            ends += _lines_holding(haystack, literal)
        elif (confirmed := _confirmed_lines(text, haystack, literal, confirm)) is not None:
            ends += confirmed
        else:
            return None
    return sorted(set(ends)) if len(literals) > 1 else ends


def _best_choices(tree: Node, *, folded: bool) -> list[list[bytes]]:
    """Lists of literals, the most telling first. A match holds one literal out of each."""
    need = required_literals(tree, fold if folded else str, _MAX_MULTIPLIED)
    choices = [_alternatives(part, folded) for part in (need.parts if isinstance(need, AllOf) else [need])]
    return sorted(filter(None, choices), key=_selectivity, reverse=True)[:_MAX_CHOICES]


def _shortest(choices: list[list[bytes]]) -> int:
    """The length of the shortest literal in the best choice."""
    return min(map(len, choices[0])) if choices else 0


def _rarest_choice(choices: list[list[bytes]], haystack: bytes) -> list[bytes]:
    """The choice that first turns up latest, which is likely the rarest; no literals if one never does."""
    if len(choices) == 1:
        return choices[0]
    rarest: list[bytes] = []
    latest = -1
    for choice in choices:
        places = [at for literal in choice if (at := find(haystack, literal)) >= 0]
        if not places:
            return []
        if min(places) > latest:
            rarest, latest = choice, min(places)
    return rarest


def _alternatives(need: Need, folded: bool) -> list[bytes] | None:
    """Literals of which a text that meets `need` holds at least one, if there are few enough."""
    if isinstance(need, str):
        literal = need.encode()
        if folded:
            literal = max(literal.translate(_NON_ASCII_TO_NUL).split(b"\0"), key=len)
        return [literal] if literal else None
    if not isinstance(need, AllOf | AnyOf):
        return None
    parts = [_alternatives(part, folded) for part in need.parts]
    if isinstance(need, AllOf):
        return max(filter(None, parts), key=_selectivity, default=None)
    literals = sorted({literal for part in parts for literal in part or ()})
    return literals if all(parts) and len(literals) <= _MAX_ALTERNATIVES else None


def _selectivity(literals: list[bytes]) -> tuple[int, int]:
    return min(map(len, literals)), -len(literals)


def _lines_holding(haystack: bytes, literal: bytes) -> list[int]:
    ends = []
    at = find(haystack, literal)
    while at >= 0:
        end = find(haystack, b"\n", at)
        if end < 0:
            ends.append(len(haystack))
            break
        ends.append(end)
        at = find(haystack, literal, end)
    return ends


def _confirmed_lines(
    text: bytes, haystack: bytes, literal: bytes, confirm: Callable[[bytes], bool]
) -> list[int] | None:
    ends = []
    misses = 0
    at = find(haystack, literal)
    while at >= 0:
        end = find(text, b"\n", at)
        if end < 0:
            end = len(text)
        if confirm(text[text.rfind(b"\n", 0, at) + 1 : end]):
            ends.append(end)
        elif (misses := misses + 1) > _FREE_MISSES + end // _BYTES_PER_MISS:
            return None
        at = find(haystack, literal, end + 1)
    return ends
