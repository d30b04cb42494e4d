"""Wildcards, fuzzy words, word regexes and ranges: each is a set of words."""

import re

from codeloupe.patterns import Finder, compile_pattern
from codeloupe.query.tree import Fuzzy, Wildcard, WordRange, WordRegex, WordSet
from codeloupe.text.words import fold

_WILDCARD_PART = re.compile(r"\*+|\?|(?:\\.|[^*?\\]|\\$)+", re.DOTALL)


def wildcard_parts(pattern: str) -> list[tuple[bool, str]]:
    """Each part with whether it is literal: `a*b?` gives `a`, `*`, `b` and `?`."""
    parts = _WILDCARD_PART.findall(pattern)
    return [(True, re.sub(r"\\(.)", r"\1", part)) if part[0] not in "*?" else (False, part) for part in parts]


def wildcard_regex(pattern: str, one: str = ".", run_of_stars: str | None = None) -> str:
    """The pattern in the dialect of `re:`, with `one` for any character."""
    pieces = []
    for is_literal, part in wildcard_parts(pattern):
        if is_literal:
            pieces += [f"\\x{{{ord(character):x}}}" for character in part.replace("\n", " ")]
        else:
            pieces.append(one if part == "?" else run_of_stars if run_of_stars and len(part) > 1 else f"{one}*")
    return "".join(pieces)


def prefix_of(leaf: WordSet) -> str | None:
    """`foo` for `foo*`."""
    match wildcard_parts(leaf.pattern) if isinstance(leaf, Wildcard) else None:
        case [(True, prefix), (False, stars)] if stars != "?":
            return prefix
    return None


def word_set_finder(leaf: WordSet, *, ignore_case: bool) -> Finder:
    match leaf:
        case Wildcard():
            pattern = compile_pattern([wildcard_regex(fold(leaf.pattern) if ignore_case else leaf.pattern)])
        case WordRegex():
            pattern = compile_pattern([leaf.pattern], ignore_case=ignore_case)
        case Fuzzy():
            return Finder.words_near(leaf.text, leaf.distance, ignore_case=ignore_case)
        case WordRange():
            ends = leaf.low, leaf.high, leaf.includes_low, leaf.includes_high
            return Finder.words_between(*ends, ignore_case=ignore_case)
    return Finder.words_matching(pattern, ignore_case=ignore_case)
