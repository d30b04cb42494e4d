"""Wildcards, fuzzy words, word regexes and ranges: each is a set of words."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from stringzilla import find, translate

from codeloupe.patterns import AllOf, AnyOf, Need, compile_pattern
from codeloupe.query.tree import Fuzzy, Wildcard, WordRange, WordRegex, WordSet
from codeloupe.search.finders import BaseFinder, by_script, byte_spans
from codeloupe.text import Span
from codeloupe.text.words import (
    SPACED_FOLDED,
    fold,
    fold_bytes,
    is_boundary,
    is_word_character,
    spaced_words,
    word_spans,
)

_WILDCARD_PART = re.compile(r"\*+|\?|(?:\\.|[^*?\\]|\\$)+", re.DOTALL)
# With more words than this, one pass over all words is quicker than one search for each.
_MOST_SEARCHES = 12
_ASCII_WORD = re.compile(rb"[^ ]+")


@dataclass(frozen=True)
class WordTest:
    accepts: Callable[[str], bool]
    """Takes the word folded, if case is ignored."""
    need: Need = None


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


def word_test(leaf: WordSet, *, ignore_case: bool) -> WordTest:
    def spelled(text: str) -> str:
        return fold(text) if ignore_case else text

    match leaf:
        case Wildcard() | WordRegex():
            source = wildcard_regex(spelled(leaf.pattern)) if isinstance(leaf, Wildcard) else leaf.pattern
            pattern = compile_pattern([source], ignore_case=ignore_case and isinstance(leaf, WordRegex))
            return WordTest(lambda word: pattern.matches_whole(word.encode()), pattern.need)
        case Fuzzy(_, text, distance):
            from rapidfuzz.distance import OSA

            wanted = spelled(text)
            need = _survivors(fold(text), distance)
            return WordTest(lambda word: OSA.distance(word, wanted, score_cutoff=distance) <= distance, need)
        case WordRange():
            low, high = spelled(leaf.low or ""), None if leaf.high is None else spelled(leaf.high)
            return WordTest(
                lambda word: (
                    (low < word or (leaf.includes_low and low == word))
                    and (high is None or word < high or (leaf.includes_high and word == high))
                )
            )


def _survivors(word: str, edits: int) -> Need:
    """Pieces of which one outlives any `edits` edits: `spin_lock` and 1 give `spin` and `lock`.

    A character is left out between pieces, so that not even a swap can touch two.
    """
    step = (len(word) + 1) / (edits + 1)
    pieces = [word[int(number * step) : int((number + 1) * step + 0.01) - 1] for number in range(edits + 1)]
    return AnyOf(pieces) if step >= 3 else None


def _anchors(need: Need) -> set[bytes] | None:
    """A few literals, of which a word with `need` holds at least one."""
    if not isinstance(need, AllOf | AnyOf):
        return {need.encode()} if isinstance(need, str) and len(need) > 1 else None
    parts = [_anchors(part) for part in need.parts]
    if isinstance(need, AllOf):
        return max(filter(None, parts), key=lambda anchors: min(map(len, anchors)), default=None)
    anchors = {anchor for part in parts for anchor in part or ()}
    return anchors if all(parts) and len(anchors) <= _MOST_SEARCHES else None


class _Verdicts(dict[bytes, bool]):
    """Files share most of their words, so each is tested once for a whole search."""

    _MOST = 500_000

    def __init__(self, accepts: Callable[[str], bool]) -> None:
        self._accepts = accepts

    def __missing__(self, word: bytes) -> bool:
        if len(self) > self._MOST:
            self.clear()
        self[word] = verdict = self._accepts(word.decode())
        return verdict


class WordSetFinder(BaseFinder):
    """Looks only at words around anchors: literals of which every member holds one, or else this text's members."""

    def __init__(self, test: WordTest, *, ignore_case: bool) -> None:
        self.need = test.need
        self._ignore_case = ignore_case
        self._verdicts = _Verdicts(test.accepts)
        self._anchors = _anchors(test.need)

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        text = text[start:end]
        anchors = self._anchors or {fold_bytes(word) for word in self._members(text)}
        if text.isascii():
            return self._in_ascii(text, anchors, start)
        return by_script(
            text,
            start,
            lambda lines, base: self._in_ascii(lines, anchors, base),
            lambda lines, base: self._in_characters(lines, anchors, base),
        )

    def _members(self, text: bytes) -> Iterator[bytes]:
        return filter(self._verdicts.__getitem__, set(spaced_words(text, folded=self._ignore_case).split()))

    def _in_ascii(self, text: bytes, anchors: set[bytes], base: int) -> Iterator[Span]:
        folded = translate(text, SPACED_FOLDED)
        if len(anchors) > _MOST_SEARCHES:
            words = [found.span() for found in _ASCII_WORD.finditer(folded)]
        else:
            words = sorted({span for anchor in anchors for span in _words_around(folded, anchor)})
        spelled = folded if self._ignore_case else text
        return ((base + first, base + last) for first, last in words if self._verdicts[spelled[first:last]])

    def _in_characters(self, text: bytes, anchors: set[bytes], base: int) -> Iterator[Span]:
        characters = text.decode()
        folded = fold(characters)
        spelled = folded if self._ignore_case else characters
        words: Iterable[Span]
        if len(anchors) > _MOST_SEARCHES:
            words = word_spans(characters)
        else:
            words = sorted({span for anchor in anchors for span in _characters_around(folded, anchor.decode())})
        members = [(first, last) for first, last in words if self._verdicts[spelled[first:last].encode()]]
        return byte_spans(characters, members, base)


def _words_around(spaced: bytes, anchor: bytes) -> Iterator[Span]:
    end = 0
    while b" " not in anchor and (at := find(spaced, anchor, end)) >= 0:
        end = spaced.find(b" ", at)
        if end < 0:
            end = len(spaced)
        yield spaced.rfind(b" ", 0, at) + 1, end


def _characters_around(folded: str, anchor: str) -> Iterator[Span]:
    last = 0
    while is_word_character(anchor[0]) and (first := folded.find(anchor, last)) >= 0:
        last = first + 1
        while not is_boundary(folded, first):
            first -= 1
        while not is_boundary(folded, last):
            last += 1
        yield first, last
