"""A regex as a tree. Flags are resolved into the nodes, so a node means the same wherever it stands."""

from collections.abc import Sequence

Ranges = Sequence[tuple[int, int]]
"""Code points, both ends included."""

LAST_CODE_POINT = 0x10FFFF


class Literal:
    __slots__ = ("ignore_case", "text")

    def __init__(self, text: str, ignore_case: bool) -> None:
        self.text = text
        self.ignore_case = ignore_case


class CharacterClass:
    r"""One character out of `ranges` and `named`, or out of neither if `negated`.

    `named` holds Unicode classes as they are written: `\w`, `\W`, `\d`, `\D`, `\p{Name}` and `\P{Name}`.
    """

    __slots__ = ("ignore_case", "named", "negated", "ranges")

    def __init__(
        self, ranges: Ranges, named: Sequence[str] = (), *, negated: bool = False, ignore_case: bool = False
    ) -> None:
        self.ranges = ranges
        self.named = named
        self.negated = negated
        self.ignore_case = ignore_case


class Assertion:
    r"""A place, not a character: `^` or `$` of a line, `\A`, `\z`, `\b` or `\B`."""

    __slots__ = ("symbol",)

    def __init__(self, symbol: str) -> None:
        self.symbol = symbol


class Repeat:
    """`most` is None where there is no upper bound."""

    __slots__ = ("lazy", "least", "most", "part")

    def __init__(self, part: "Node", least: int, most: int | None, lazy: bool) -> None:
        self.part = part
        self.least = least
        self.most = most
        self.lazy = lazy

    @property
    def copies(self) -> int:
        """How many times RE2 writes `part` out in its program."""
        return max(1, self.least, self.most or 0)


class Concatenation:
    __slots__ = ("parts",)

    def __init__(self, parts: "Sequence[Node]") -> None:
        self.parts = parts


class Alternation:
    __slots__ = ("parts",)

    def __init__(self, parts: "Sequence[Node]") -> None:
        self.parts = parts


Node = Literal | CharacterClass | Assertion | Repeat | Concatenation | Alternation


def leaves(node: Node) -> list[Literal | CharacterClass | Assertion]:
    if isinstance(node, Repeat):
        return leaves(node.part)
    if isinstance(node, Concatenation | Alternation):
        return [leaf for part in node.parts for leaf in leaves(part)]
    return [node]


def complement(ranges: Ranges) -> Ranges:
    """The code points outside `ranges`, which are sorted and apart."""
    lows = [0, *(high + 1 for _, high in ranges)]
    highs = [*(low - 1 for low, _ in ranges), LAST_CODE_POINT]
    return [(low, high) for low, high in zip(lows, highs, strict=True) if low <= high]
