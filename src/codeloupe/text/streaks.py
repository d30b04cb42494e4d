r"""Streaks: runs of characters of one kind within a line, such as 40 hex digits.

A regex like `[0-9a-f]{40}` or `\s{30}` has no literal to look up, but few files have so long a streak. The index
records which of `STREAKS` each file and chunk has. That list is stored by position, so it must never change.
"""

import unicodedata

from codeloupe.text.words import ASCII_WORD_BYTES, fold

FOREIGN = 0x80
"""The byte that stands for a character outside ASCII."""
CHAMELEON = 0x81
"""The byte that stands for one which counts as every kind; see `is_chameleon`."""

_DIGITS, _CAPITALS = ASCII_WORD_BYTES[:10], ASCII_WORD_BYTES[10:36]
_LETTERS = _CAPITALS + _CAPITALS.lower()

LENGTHS = (1, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 192, 256)

KINDS: dict[str, tuple[bytes, range]] = {
    "digit": (_DIGITS, range(4, 65)),
    "hex": (_DIGITS + b"ABCDEFabcdef", range(8, 129)),
    "capital-or-digit": (_CAPITALS + _DIGITS, range(10, 65)),
    "letter": (_LETTERS, range(16, 65)),
    "base64": (_LETTERS + _DIGITS + b"+/", range(20, 257)),
    "word": (ASCII_WORD_BYTES + bytes([FOREIGN]), range(32, 257)),
    "blank": (b" \t\v\f\r", range(8, 129)),
    "any": (bytes(range(FOREIGN + 1)).replace(b"\n", b""), range(96, 257)),
    "foreign": (bytes([FOREIGN]), range(1, 2)),
}
"""Each kind's members, and which of `LENGTHS` are recorded for it: a shorter streak is in most files."""

STREAKS = [(kind, length) for kind, (_, lengths) in KINDS.items() for length in LENGTHS if length in lengths]


def is_chameleon(character: str) -> bool:
    r"""Whether `\d`, `\s` or an ASCII letter in any case may match this character from outside ASCII.

    RE2 may know a newer Unicode than Python does, so the unassigned characters count too.
    """
    return character.isspace() or unicodedata.category(character) in ("Nd", "Cn") or fold(character).isascii()
