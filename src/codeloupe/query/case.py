"""Whether a leaf of a query tells capitals from small letters."""

from codeloupe import patterns
from codeloupe.query.terms import NAME_FIELDS
from codeloupe.query.tree import (
    Case,
    Everything,
    Filter,
    Leaf,
    Phrase,
    Regex,
    Shape,
    Text,
    Wildcard,
    WordRange,
    WordRegex,
)


def respects_case(query_case: Case | None, leaf: Leaf) -> bool:
    """Applies a query's `case:` to one leaf. Filters are names, so `case:` leaves them alone."""
    if isinstance(leaf, Everything):
        return False
    if isinstance(leaf, Filter):
        return leaf.field in ("project", "branch")
    if query_case in ("yes", "no"):
        return query_case == "yes"
    if query_case is None and not isinstance(leaf, Text | Regex):
        return isinstance(leaf, Shape) or leaf.field in NAME_FIELDS
    match leaf:
        case Regex() | WordRegex():
            return patterns.has_capital(leaf.pattern)
        case Wildcard() | Shape():
            typed = leaf.pattern
        case Phrase():
            typed = "".join(leaf.words)
        case WordRange():
            typed = (leaf.low or "") + (leaf.high or "")
        case _:
            typed = leaf.text
    return any(map(str.isupper, typed))
