"""Words and case.

A word is a run of Unicode letters, marks, digits and `_`. Chinese, Japanese and Korean are written without
spaces, so each of their characters is a word by itself, and is found inside longer runs.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator

from codeloupe.text import Span

ASCII_WORD_BYTES = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
LOWER_CASE = bytes(range(256)).lower()
"""The `translate` table that folds ASCII."""

_UNSPACED = (
    (0x1100, 0x11FF),  # Hangul letters
    (0x2E80, 0x9FFF),  # radicals, kana, Bopomofo, Han
    (0xAC00, 0xD7FF),  # Hangul syllables
    (0xF900, 0xFAFF),  # compatibility Han
    (0xFF66, 0xFFDC),  # half-width kana and Hangul
    (0x20000, 0x3FFFF),  # rare Han
)
_SPACED = bytes(byte if byte in ASCII_WORD_BYTES or byte > 127 else 32 for byte in range(256))
SPACED_FOLDED = _SPACED.lower()
"""For ASCII text, the `translate` table that `spaced_words` folds by."""
_NON_ASCII = re.compile(rb"[\x80-\xff]+")
# Pairs that are one letter to RE2 but have no one-character form in common.
_TWINS = {"\u1fd3": "\u0390", "\u1fe3": "\u03b0", "\ufb05": "\ufb06"}
_WORD_SHAPE = re.compile("w+|c")


class _CharacterMap(dict[int, str]):
    """A `str.translate` table that works out each entry on first use, so importing costs nothing."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = entry = self._rule(chr(code))
        return entry


def _shape(character: str) -> str:
    if character != "_" and unicodedata.category(character)[0] not in "LMN":
        return " "
    return "c" if any(low <= ord(character) <= high for low, high in _UNSPACED) else "w"


def _fold_one(character: str) -> str:
    character = _TWINS.get(character, character)
    return next(form for form in (character.casefold(), character.lower(), character.lower()[0]) if len(form) == 1)


_SHAPES = _CharacterMap(_shape)
_FOLDS = _CharacterMap(_fold_one)
_SPACINGS = _CharacterMap(lambda character: {" ": " ", "w": character, "c": f" {character} "}[_shape(character)])


def fold(text: str) -> str:
    """`text` without case, one character for one: offsets in code points hold, offsets in bytes do not.

    Whatever RE2 takes as the same letter in another case folds alike; so do `İ` and `i`.
    """
    folded = text.casefold()
    return folded if len(folded) == len(text) else text.translate(_FOLDS)


def fold_bytes(text: bytes) -> bytes:
    """`fold` for UTF-8. The length may change, so the result is no source of offsets."""
    lowered = text.lower()
    return lowered if text.isascii() else _NON_ASCII.sub(lambda run: fold(run[0].decode()).encode(), lowered)


def is_word_character(character: str) -> bool:
    return _SHAPES[ord(character)] != " "


def is_boundary(text: str, at: int) -> bool:
    """Whether no word runs across offset `at`."""
    return at <= 0 or at >= len(text) or _SHAPES[ord(text[at - 1])] != "w" or _SHAPES[ord(text[at])] != "w"


def word_spans(text: str) -> Iterator[Span]:
    """The start and end of each word, in code points."""
    return (found.span() for found in _WORD_SHAPE.finditer(text.translate(_SHAPES)))


def split_words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


def spaced_words(text: bytes, *, folded: bool = False) -> bytes:
    """The words of UTF-8 `text` with nothing but spaces between them. For ASCII, every offset holds."""
    if text.isascii():
        return text.translate(SPACED_FOLDED if folded else _SPACED)
    spaced = _NON_ASCII.sub(lambda run: run[0].decode().translate(_SPACINGS).encode(), text.translate(_SPACED))
    return fold_bytes(spaced) if folded else spaced
