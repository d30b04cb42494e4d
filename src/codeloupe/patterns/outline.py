r"""Literals for regexes that have none, by merging the characters that their classes do not tell apart.

Once every digit of an ASCII text is turned into `0`, a match of `\d{3}-\d{4}` reads `000-0000`. Translating a text
and finding that literal is several times as fast as a scan by RE2, if the literal is rare.
"""

from codeloupe.patterns.tree import Assertion, CharacterClass, Literal, Node, Repeat, leaves
from codeloupe.text.words import ASCII_WORD_BYTES

# A wider class, such as `.` or `\S`, would merge nearly all characters into one.
_MAX_MEMBERS = 72
_NAMED_MEMBERS = {r"\w": ASCII_WORD_BYTES, r"\d": b"0123456789"}
_ANYTHING = CharacterClass([], negated=True)


def outline(tree: Node) -> tuple[Node, bytes]:
    """A tree that needs no more of a translated ASCII line than `tree` does of the line, and the translation table."""
    table = bytes(range(256))
    for members in {members for leaf in leaves(tree) for members in _positions(leaf) or ()}:
        merged = bytes(set(members.translate(table)))
        table = table.translate(bytes.maketrans(merged, bytes([min(merged)]) * len(merged)))
    return _translated(tree, table), table


def _translated(node: Node, table: bytes) -> Node:
    if isinstance(node, Assertion):
        return node
    if isinstance(node, Literal | CharacterClass):
        positions = _positions(node)
        return Literal("".join(chr(table[members[0]]) for members in positions), False) if positions else _ANYTHING
    if isinstance(node, Repeat):
        return Repeat(_translated(node.part, table), node.least, node.most, node.lazy)
    return type(node)([_translated(part, table) for part in node.parts])


def _positions(leaf: Literal | CharacterClass | Assertion) -> list[bytes] | None:
    """For each character that `leaf` matches, the ASCII bytes that it may be. None where that is not plain to see."""
    if isinstance(leaf, Assertion):
        return None
    if isinstance(leaf, Literal):
        if not leaf.text.isascii():
            return None
        positions = [character.encode() for character in leaf.text]
    else:
        folds_into_ascii = leaf.ignore_case and any(high > 127 for _, high in leaf.ranges)
        if leaf.negated or folds_into_ascii or not _NAMED_MEMBERS.keys() >= set(leaf.named):
            return None
        codes = {code for low, high in leaf.ranges for code in range(low, min(high, 127) + 1)}
        codes = codes.union(*(_NAMED_MEMBERS[name] for name in leaf.named)) - {ord("\n")}
        if not 0 < len(codes) <= _MAX_MEMBERS:
            return None
        positions = [bytes(codes)]
    return [members + members.swapcase() for members in positions] if leaf.ignore_case else positions
