"""From a file's bytes to its *text*: UTF-8 with LF line ends, composed accents and no byte order mark.

Everything above this module sees only that form, so a file gives the same lines however it was saved.
"""

import codecs
import re
import unicodedata
from typing import NamedTuple

BINARY_PROBE_BYTES = 8192
LAST_RESORT = "windows-1252"

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Decoded(NamedTuple):
    text: bytes
    encoding: str
    fell_through: bool
    """The file had no mark and was not UTF-8, so its encoding is the project's or a guess."""


def is_binary(head: bytes) -> bool:
    """Whether a file that starts with `head` is binary: a NUL early on, and no byte order mark."""
    return b"\0" in head[:BINARY_PROBE_BYTES] and not head.startswith(tuple(mark for mark, _ in _MARKS))


def decode(raw: bytes, encoding: str | None = None) -> Decoded:
    """The text of a file that is not binary. `encoding` is tried only if it has no mark and is not UTF-8."""
    if raw.isascii():
        return Decoded(_with_lf(raw), "utf-8", False)
    characters, used, fell_through = _characters(raw, encoding)
    return Decoded(_with_lf(compose(characters).encode(errors="replace")), used, fell_through)


def compose(characters: str) -> str:
    """Joins each letter with the accents that follow it (NFC). Lone characters, like the Kelvin sign, stay."""
    if unicodedata.is_normalized("NFC", characters):
        return characters
    return re.sub(r"[\0-\x7f]?[^\0-\x7f]+", _compose_run, characters)


def _compose_run(run: re.Match[str]) -> str:
    pieces, start = [], 0
    for at, character in enumerate(run[0]):
        if not unicodedata.combining(character) and unicodedata.normalize("NFC", character) != character:
            pieces += [unicodedata.normalize("NFC", run[0][start:at]), character]
            start = at + 1
    return "".join(pieces) + unicodedata.normalize("NFC", run[0][start:])


def _characters(raw: bytes, encoding: str | None) -> tuple[str, str, bool]:
    for mark, marked in _MARKS:
        if raw.startswith(mark):
            return raw[len(mark) :].decode(marked, "replace"), marked, False
    try:
        return raw.decode(), "utf-8", False
    except UnicodeDecodeError:
        pass
    valid = raw.decode(errors="ignore")
    repaired = raw.decode(errors="replace")
    multi_byte = len(valid) - len(valid.encode("ascii", "ignore"))
    if multi_byte >= len(repaired) - len(valid):
        return repaired, "utf-8", False
    if encoding is not None:
        try:
            return raw.decode(encoding), encoding, True
        except UnicodeError:
            # A few bad bytes never cost a file its encoding; many mean that it has another.
            attempt = raw.decode(encoding, "replace")
            if 2 * attempt.count("\ufffd") <= len(attempt) - len(attempt.encode("ascii", "ignore")):
                return attempt, encoding, True
    return raw.decode(LAST_RESORT, "replace"), LAST_RESORT, True


def _with_lf(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    return text.replace(b"\r\n", b"\n") if b"\n" in text else text.replace(b"\r", b"\n")
