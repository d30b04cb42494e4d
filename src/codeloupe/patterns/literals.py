"""Which literals must a text contain for a tree to match in it?

The tree is summed up from its leaves. `(get|set)_x.*;` goes from the exact set {get, set} to {get_x, set_x}; `.*`
ends the exactness and leaves that set as what a match starts with; so the need is `;` and one of the two.
"""

from collections.abc import Callable
from functools import reduce

from codeloupe.patterns.need import AllOf, AnyOf, Bounded, Need, all_of, any_of
from codeloupe.patterns.tree import Alternation, Assertion, CharacterClass, Literal, Node, Repeat

# A class of digits is still spelled out; one of letters would say next to nothing.
_MAX_CLASS_MEMBERS = 10
# Literals stop growing here: they are rare enough long before, and joining them again and again is quadratic.
_MAX_JOINED_LENGTH = 512
_MAX_COPIES = 128

_Strings = frozenset[str]
_EMPTY: _Strings = frozenset([""])


class _Summary:
    """Every match starts with one of `starts`, ends with one of `ends` and contains all of `inside`.

    If `exact`, then `starts` and `ends` are one set, and every match is a member of it.
    """

    __slots__ = ("ends", "exact", "inside", "starts")

    def __init__(self, starts: _Strings, ends: _Strings, inside: list[Need], *, exact: bool = False) -> None:
        self.starts = starts
        self.ends = ends
        self.inside = inside
        self.exact = exact

    def need(self) -> Need:
        return all_of([any_of(self.starts), *self.inside, any_of(self.ends)])


def _exactly(strings: _Strings) -> _Summary:
    return _Summary(strings, strings, [], exact=True)


def _containing(*needs: Need) -> _Summary:
    return _Summary(_EMPTY, _EMPTY, list(needs))


def required_literals(tree: Node, spell: Callable[[str], str], max_strings: int) -> Need:
    """What a text with a match contains once it has been through `spell`, which maps one character to one.

    Where the tree ignores case, `spell` must too. Choices are multiplied out into at most `max_strings` literals.
    """
    return _Summarizer(spell, max_strings).summarize(tree).need()


def bounded_literals(tree: Node, spell: Callable[[str], str], max_strings: int) -> Need:
    r"""Those of `required_literals` that touch a word's edge, which `\b`, `^` and `$` all stand for in ASCII text."""
    need = _only_bounded(_Summarizer(spell, max_strings, edge="\0").summarize(tree).need())
    return None if need is None else Bounded(need)


def _only_bounded(need: Need) -> Need:
    if isinstance(need, AllOf | AnyOf):
        return (all_of if isinstance(need, AllOf) else any_of)(map(_only_bounded, need.parts))
    return need if isinstance(need, str) and "\0" in need and need.strip("\0") else None


class _Summarizer:
    def __init__(self, spell: Callable[[str], str], max_strings: int, edge: str = "") -> None:
        self._spell = spell
        self._edge = frozenset([edge])
        self._max_strings = max_strings

    def summarize(self, node: Node) -> _Summary:
        if isinstance(node, Literal):
            return _exactly(frozenset([self._spell(node.text)]))
        if isinstance(node, CharacterClass):
            return self._class(node)
        if isinstance(node, Assertion):
            return _exactly(_EMPTY if node.symbol == r"\B" else self._edge)
        if isinstance(node, Repeat):
            return self._repeat(node)
        parts = [self.summarize(part) for part in node.parts]
        return self._either(parts) if isinstance(node, Alternation) else reduce(self._join, parts, _exactly(_EMPTY))

    def _class(self, node: CharacterClass) -> _Summary:
        count = sum(high - low + 1 for low, high in node.ranges)
        if node.negated or node.named or count > min(_MAX_CLASS_MEMBERS, self._max_strings):
            return _containing()
        codes = (code for low, high in node.ranges for code in range(low, high + 1))
        return _exactly(frozenset(self._spell(chr(code)) for code in codes))

    def _repeat(self, node: Repeat) -> _Summary:
        if node.most == 0:
            return _exactly(_EMPTY)
        if node.least == 0:
            return self._either([self.summarize(node.part), _exactly(_EMPTY)]) if node.most == 1 else _containing()
        part = self.summarize(node.part)
        if not part.exact:
            return part
        # A match of (ab){3,} both starts and ends with ababab.
        run, copies = part.starts, 1
        while copies < min(node.least, _MAX_COPIES) and (longer := self._cross(run, part.starts)) is not None:
            run, copies = longer, copies + 1
        return _Summary(run, run, [], exact=copies == node.most)

    def _either(self, parts: list[_Summary]) -> _Summary:
        if all(part.exact for part in parts):
            strings = frozenset(string for part in parts for string in part.starts)
            if len(strings) <= self._max_strings:
                return _exactly(strings)
        return _containing(any_of(part.need() for part in parts))

    def _join(self, left: _Summary, right: _Summary) -> _Summary:
        """The summary of one match after the other. It takes over `left.inside`."""
        inside = left.inside
        inside += right.inside
        seam = self._cross(left.ends, right.starts)
        if seam is None:
            inside += (any_of(left.ends), any_of(right.starts)) if not right.exact else (any_of(left.ends),)
            return _Summary(left.starts, right.ends, inside)
        if not (left.exact or right.exact):
            inside.append(any_of(seam))
        starts, ends = seam if left.exact else left.starts, seam if right.exact else right.ends
        return _Summary(starts, ends, inside, exact=left.exact and right.exact)

    def _cross(self, heads: _Strings, tails: _Strings) -> _Strings | None:
        """Each head before each tail, unless that makes too many strings or too long ones."""
        if _EMPTY in (heads, tails):
            return tails if heads == _EMPTY else heads
        if len(heads) * len(tails) > self._max_strings:
            return None
        crossed = frozenset(head + tail for head in heads for tail in tails)
        return crossed if all(len(string) <= _MAX_JOINED_LENGTH for string in crossed) else None
