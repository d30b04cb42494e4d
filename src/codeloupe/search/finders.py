"""Finding words, phrases and punctuated code in text.

Each finder has two paths. For ASCII text, a regex built from the escaped words does everything natively. For other
text, offsets in a folded copy of the bytes would be wrong, so it works in code points and converts what it finds.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from codeloupe.patterns import AllOf, Need
from codeloupe.search.results import Span
from codeloupe.text.words import fold, is_boundary, is_word_character, spaced_words, word_spans


class Finder(Protocol):
    """Text is whole lines of UTF-8, and offsets count its bytes. `patterns.Pattern` is a finder too."""

    @property
    def need(self) -> Need: ...

    @property
    def multiline(self) -> bool:
        """Whether a match may cross lines, and so chunks."""

    def line_ends(self, text: bytes) -> list[int]:
        """Where each line with a match ends, in order."""

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        """The matches in the lines `text[start:end]`, lazily; in order, unless the finder is `multiline`."""


def line_ends_of(text: bytes, starts: Iterable[int]) -> list[int]:
    """Where the lines that hold these rising offsets end."""
    ends = []
    end = -1
    for start in starts:
        if start > end:
            end = text.find(b"\n", start)
            if end < 0:
                end = len(text)
            ends.append(end)
    return ends


def byte_spans(characters: str, spans: Iterable[Span], base: int) -> Iterator[Span]:
    """From code points to bytes, for spans whose starts rise."""
    at = 0
    for start, end in spans:
        base += len(characters[at:start].encode())
        at = start
        yield base, base + len(characters[start:end].encode())


class BaseFinder:
    multiline = False

    def line_ends(self, text: bytes) -> list[int]:
        return line_ends_of(text, sorted(start for start, _ in self.spans(text)))

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        raise NotImplementedError


class WordFinder(BaseFinder):
    """One whole word or, with `is_prefix`, the words that start with it."""

    def __init__(self, word: str, *, ignore_case: bool, is_prefix: bool = False) -> None:
        self.need: Need = fold(word)
        self._word = fold(word) if ignore_case else word
        self._ignore_case = ignore_case
        self._is_prefix = is_prefix
        # The word comes before the look-behind so that the regex engine can skip ahead to it.
        escaped = re.escape(self._word.encode())
        self._source = escaped + rb"(?<!\w" + escaped + (rb")\w*" if is_prefix else rb")(?!\w)")

    @cached_property
    def _regex(self) -> re.Pattern[bytes]:
        return re.compile(self._source)

    @cached_property
    def _to_line_end(self) -> re.Pattern[bytes]:
        return re.compile(self._source + rb".*")

    def line_ends(self, text: bytes) -> list[int]:
        if not text.isascii():
            return super().line_ends(text)
        return [found.end() for found in self._to_line_end.finditer(text.lower() if self._ignore_case else text)]

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        text = text[start:end]
        if text.isascii():
            matches = self._regex.finditer(text.lower() if self._ignore_case else text)
            return ((start + found.start(), start + found.end()) for found in matches)
        characters = text.decode()
        return byte_spans(characters, self._find(fold(characters) if self._ignore_case else characters), start)

    def _find(self, characters: str) -> Iterator[Span]:
        start = characters.find(self._word)
        while start >= 0:
            end = start + len(self._word)
            if is_boundary(characters, start):
                while self._is_prefix and not is_boundary(characters, end):
                    end += 1
                if is_boundary(characters, end):
                    yield start, end
            start = characters.find(self._word, end)


class SequenceFinder(BaseFinder):
    """Tokens in a row: each a word or one mark of punctuation.

    Only white space may lie between them or, if `skips_punctuation`, anything but a word. A match that crosses lines
    gives one span for each line that has a token.
    """

    multiline = True

    def __init__(self, tokens: Sequence[str], *, ignore_case: bool, skips_punctuation: bool) -> None:
        self.need: Need = AllOf([fold(token) for token in tokens])
        self._tokens = [fold(token) for token in tokens] if ignore_case else list(tokens)
        self._ignore_case = ignore_case
        self._skips_punctuation = skips_punctuation

    @cached_property
    def _regex(self) -> re.Pattern[bytes]:
        """All but the first token is a look-ahead, so that matches may overlap."""
        first, *rest = (re.escape(token.encode()) for token in self._tokens)
        ends = [rb"(?!\w)" if is_word_character(token[0]) else b"" for token in self._tokens]
        gap = rb"\W*+" if self._skips_punctuation else rb"[\s\x1c-\x1f]*+"
        head = first + (rb"(?<!\w" + first + rb")(?!\w)" if ends[0] else b"")
        tail = b"".join(gap + token + end for token, end in zip(rest, ends[1:], strict=True))
        return re.compile(head + b"(?=(" + tail + b"))")

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        text = text[start:end]
        matches: Iterable[Span]
        if text.isascii():
            found = self._regex.finditer(text.lower() if self._ignore_case else text)
            matches = ((match.start(), match.end(1)) for match in found)
        else:
            characters = text.decode()
            matches = byte_spans(characters, self._find(fold(characters) if self._ignore_case else characters), 0)
        for first, last in matches:
            if text.find(b"\n", first, last) < 0:
                yield start + first, start + last
            else:
                yield from self._by_line(text[first:last].decode(), start + first)

    def _find(self, characters: str) -> Iterator[Span]:
        start = characters.find(self._tokens[0])
        while start >= 0:
            if is_boundary(characters, start) and (end := self._match_end(characters, start)):
                yield start, end
            start = characters.find(self._tokens[0], start + len(self._tokens[0]))

    def _match_end(self, characters: str, at: int) -> int | None:
        for token in self._tokens:
            while at < len(characters) and self._is_gap(characters[at]):
                at += 1
            if not characters.startswith(token, at) or not is_boundary(characters, at := at + len(token)):
                return None
        return at

    def _is_gap(self, character: str) -> bool:
        return not is_word_character(character) if self._skips_punctuation else character.isspace()

    def _by_line(self, match: str, base: int) -> Iterator[Span]:
        for line in match.split("\n"):
            tokens = [at for at, character in enumerate(line) if not self._is_gap(character)]
            if tokens:
                yield from byte_spans(line, [(tokens[0], tokens[-1] + 1)], base)
            base += len(line.encode()) + 1


def code_tokens(code: str) -> list[str]:
    """`a->b c` gives `a`, `-`, `>`, `b` and `c`."""
    tokens, at = [], 0
    for start, end in [*word_spans(code), (len(code), len(code))]:
        tokens += [*"".join(code[at:start].split()), code[start:end]]
        at = end
    return tokens[:-1]


class ProximityFinder(BaseFinder):
    """Lucene's sloppy phrase: moved back by its place in the phrase, each word is within `slop` of every other."""

    multiline = True

    def __init__(self, words: Sequence[str], slop: int, *, ignore_case: bool) -> None:
        self.need: Need = AllOf([fold(word) for word in words])
        self._words = [fold(word) for word in words] if ignore_case else list(words)
        self._finders = {word: WordFinder(word, ignore_case=ignore_case) for word in self._words}
        self._slop = slop

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        positions: dict[str, list[int]] = {word: [] for word in self._words}
        span_at: dict[int, Span] = {}
        position, counted_to = 0, start
        for span, word in sorted((s, w) for w, finder in self._finders.items() for s in finder.spans(text, start, end)):
            position += len(spaced_words(text[counted_to : span[0]]).split())
            counted_to = span[0]
            positions[word].append(position)
            span_at[position] = span
        marked_to = [0] * len(self._words)
        for origin in sorted({at - place for place, word in enumerate(self._words) for at in positions[word]}):
            if fits_with_slop(self._words, origin, self._slop, positions):
                for place, word in enumerate(self._words):
                    first = max(marked_to[place], bisect_left(positions[word], origin + place))
                    marked_to[place] = bisect_right(positions[word], origin + place + self._slop)
                    yield from (span_at[at] for at in positions[word][first : marked_to[place]])


def fits_with_slop(words: Sequence[str], origin: int, slop: int, positions: Mapping[str, list[int]]) -> bool:
    """Whether the Nth word has an occurrence of its own between position `origin + N` and `slop` beyond that."""
    unused = dict.fromkeys(words, 0)
    for wanted, word in enumerate(words, origin):
        found = bisect_left(positions[word], wanted, unused[word])
        if found == len(positions[word]) or positions[word][found] > wanted + slop:
            return False
        unused[word] = found + 1
    return True
