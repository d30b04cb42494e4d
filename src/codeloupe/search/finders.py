"""Finding words, phrases and punctuated code in text.

Each finder has two paths. For ASCII text, a regex built from the escaped words does everything natively. For other
text, offsets in a folded copy of the bytes would be wrong, so it works in code points and converts what it finds.
That is ten times slower, so where it can, a finder takes it only for the lines that need it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol, TypeAlias

from stringzilla import find, rfind, translate

from codeloupe.patterns import AllOf, Need
from codeloupe.text import Span
from codeloupe.text.words import (
    ASCII_WORD_BYTES,
    LOWER_CASE,
    fold,
    is_boundary,
    is_word_character,
    spaced_words,
    word_spans,
)

_IS_WORD = [byte in ASCII_WORD_BYTES for byte in range(256)]
_REST_OF_WORD = re.compile(rb"\w+")
# A search by StringZilla is ten times quicker than a regex's, but a match costs five times as much.
_BYTES_PER_SPARSE_MATCH = 1000
_FREE_MATCHES = 12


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
        self._bytes = self._word.encode()

    @cached_property
    def _to_line_end(self) -> re.Pattern[bytes]:
        """The word comes before the look-behind so that the regex engine can skip ahead to it."""
        escaped = re.escape(self._bytes)
        return re.compile(escaped + rb"(?<!\w" + escaped + (rb").*" if self._is_prefix else rb")(?!\w).*"))

    def line_ends(self, text: bytes) -> list[int]:
        if text.isascii():
            return self._ascii_line_ends(text)
        ends: list[int] = []
        for start, end, is_ascii in script_runs(text):
            run = text[start:end]
            starts = (at for at, _ in self._in_characters(run, 0))
            ends += [start + at for at in (self._ascii_line_ends(run) if is_ascii else line_ends_of(run, starts))]
        return ends

    def _ascii_line_ends(self, text: bytes) -> list[int]:
        if self._ignore_case:
            text = translate(text, LOWER_CASE)
        ends: list[int] = []
        word, tries, at = self._bytes, 0, 0
        while (at := find(text, word, at)) >= 0:
            if (tries := tries + 1) > _FREE_MATCHES + at // _BYTES_PER_SPARSE_MATCH:
                last = text.find(b"\n", rfind(text, word))
                matches = self._to_line_end.finditer(text, at, last if last >= 0 else len(text))
                return ends + [found.end() for found in matches]
            if self._word_end(text, at):
                at = text.find(b"\n", at)
                at = len(text) if at < 0 else at
                ends.append(at)
            else:
                at += len(word)
        return ends

    def _word_end(self, text: bytes, at: int) -> int:
        """Where the word ends whose spelling was found at `at`; 0 if that is only a part of another."""
        end = at + len(self._bytes)
        if at and _IS_WORD[text[at - 1]]:
            return 0
        if self._is_prefix:
            return found.end() if (found := _REST_OF_WORD.match(text, end)) else end
        return 0 if end < len(text) and _IS_WORD[text[end]] else end

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        text = text[start:end]
        return (
            self._in_ascii(text, start)
            if text.isascii()
            else by_script(text, start, self._in_ascii, self._in_characters)
        )

    def _in_ascii(self, text: bytes, base: int) -> Iterator[Span]:
        if self._ignore_case:
            text = translate(text, LOWER_CASE)
        word, at = self._bytes, 0
        while (at := find(text, word, at)) >= 0:
            if end := self._word_end(text, at):
                yield base + at, base + end
            at = end or at + len(word)

    def _in_characters(self, text: bytes, base: int) -> Iterator[Span]:
        characters = text.decode()
        return byte_spans(characters, self._find(fold(characters) if self._ignore_case else characters), base)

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
        self._bytes = [token.encode() for token in self._tokens]

    @cached_property
    def _regex(self) -> re.Pattern[bytes]:
        """All but the first token is a look-ahead, so that matches may overlap."""
        first, *rest = (re.escape(token) for token in self._bytes)
        ends = [rb"(?!\w)" if is_word_character(token[0]) else b"" for token in self._tokens]
        gap = rb"\W*+" if self._skips_punctuation else rb"[\s\x1c-\x1f]*+"
        head = first + (rb"(?<!\w" + first + rb")(?!\w)" if ends[0] else b"")
        tail = b"".join(gap + token + end for token, end in zip(rest, ends[1:], strict=True))
        return re.compile(head + b"(?=(" + tail + b"))")

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[Span]:
        text = text[start:end]
        matches: Iterable[Span]
        if text.isascii():
            matches = self._in_ascii(translate(text, LOWER_CASE) if self._ignore_case else text)
        else:
            characters = text.decode()
            matches = byte_spans(characters, self._find(fold(characters) if self._ignore_case else characters), 0)
        for first, last in matches:
            if text.find(b"\n", first, last) < 0:
                yield start + first, start + last
            else:
                yield from self._by_line(text[first:last].decode(), start + first)

    def _in_ascii(self, text: bytes) -> Iterable[Span]:
        first = find(text, self._bytes[0])
        if first < 0 or any(find(text, token) < 0 for token in self._bytes[1:]):
            return ()
        return ((match.start(), match.end(1)) for match in self._regex.finditer(text, first))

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


_MARK_NON_ASCII = bytes(128) + b"\1" * 128
# Changing paths costs as much as this much text on the slow one.
_SHORTEST_ASCII_RUN = 1000

_Path: TypeAlias = Callable[[bytes, int], Iterable[Span]]
"""Takes whole lines and their offset."""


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


def script_runs(text: bytes) -> Iterator[tuple[int, int, bool]]:
    """Cuts text into runs of whole lines, and says of each whether it is all ASCII."""
    marks, start = translate(text, _MARK_NON_ASCII), 0
    while (odd := find(marks, b"\1", start)) >= 0:
        first = max(start, text.rfind(b"\n", start, odd) + 1)
        if first > start:
            yield start, first, True
        while odd >= 0:
            start = text.find(b"\n", odd) + 1 or len(text)
            odd = marks.rfind(b"\1", start, start + _SHORTEST_ASCII_RUN)
        yield first, start, False
    if start < len(text):
        yield start, len(text), True


def by_script(text: bytes, base: int, in_ascii: _Path, in_characters: _Path) -> Iterator[Span]:
    for start, end, is_ascii in script_runs(text):
        yield from (in_ascii if is_ascii else in_characters)(text[start:end], base + start)
