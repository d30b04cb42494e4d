"""Notes on valid queries that probably do not ask what their author meant."""

from collections.abc import Iterable, Iterator

from codeloupe.query.parser import PREFIXES
from codeloupe.query.printing import format_query
from codeloupe.query.tree import Boolean, Fuzzy, Node, Query, Wildcard
from codeloupe.query.walking import walk
from codeloupe.text.words import is_word_character, split_words

# What other search tools, and OpenGrok's API, call our fields.
_OTHER_NAMES = {
    "content": "full",
    "definition": "defs",
    "ext": "path",
    "f": "path",
    "file": "path",
    "filename": "path",
    "history": "hist",
    "language": "lang",
    "proj": "project",
    "regex": "re",
    "regexp": "re",
    "repo": "project",
    "sym": "defs",
    "symbol": "refs",
}
_NEAR_MISS = 0.75  # difflib's ratio for one wrong letter in four


def prefix_notes(names: Iterable[str]) -> Iterator[str]:
    """A hint for each of `names`, typed before a colon, that is nearly a field."""
    for name in dict.fromkeys(names):
        from difflib import get_close_matches

        spelling = _OTHER_NAMES.get(name.lower(), name.lower())
        for field in get_close_matches(spelling, PREFIXES, n=1, cutoff=_NEAR_MISS):
            yield f"'{name}:' is not a field, so it was searched for as text. Did you mean '{field}:'?"


def tree_notes(root: Node) -> Iterator[str]:
    """Notes on the parts of a query that match nothing or only rank."""
    for node in walk(root):
        if isinstance(node, Boolean):
            occurs = {clause.occur for clause in node.clauses}
            if occurs == {"must_not"}:
                yield (
                    f"{'A query' if node is root else 'A group'} that only excludes matches nothing. "
                    "Add a term to it, or *:* for every other file."
                )
            elif {"must", "should"} <= occurs:
                yield (
                    "Beside a required term, terms joined by OR only affect the ranking. "
                    "To require one of them, use parentheses: a (b OR c)."
                )
        elif spans_words(node):
            yield (
                f"{format_query(Query(node))} matches nothing: wildcards and ~ apply to one word, "
                "and this is more than a word. Try re:/…/."
            )


def spans_words(node: Node) -> bool:
    """Whether `node` must match one word and yet holds punctuation or several words, like `foo.b*` and `数量*`."""
    if not isinstance(node, Wildcard | Fuzzy) or node.field not in ("full", "hist"):
        return False
    text = node.text if isinstance(node, Fuzzy) else node.pattern.replace("*", "").replace("?", "")
    letters = "".join(filter(is_word_character, text))
    edits_needed = len(text) - max(map(len, split_words(letters)), default=0)
    return edits_needed > (node.distance if isinstance(node, Fuzzy) else 0)
