"""From a file's bytes to its *text*: UTF-8 with LF line ends, composed accents and no byte order mark.

Everything above this module sees only that form, so a file gives the same lines however it was saved.
"""

import re
import unicodedata
from typing import NamedTuple

BINARY_PROBE_BYTES = 8192
MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
"""chardet's names for a file with a byte order mark. Without one, the name holds the order: `utf-16-le`."""

# chardet's confidence in a mark, in a declaration such as `coding: koi8-r`, and in the pattern of UTF-16.
_CERTAIN = 0.95


class Decoded(NamedTuple):
    text: bytes
    encoding: str
    """A name that Python's codecs know."""


def is_binary(head: bytes, encoding: str | None = None) -> bool:
    """Whether a file that starts with `head` is binary: it has a NUL early on, and is no text in UTF-16 or UTF-32."""
    if b"\0" not in (head := head[:BINARY_PROBE_BYTES]):
        return False
    text, used = decode(head, encoding)
    return used not in MARKED_ENCODINGS and (b"\0" in text or not re.search(rb"\s", text))


def decode(raw: bytes, encoding: str | None = None) -> Decoded:
    """The text of a file that is not binary. `encoding` is the one that its project or repository states for it."""
    may_be_wide = b"\0" in raw[:BINARY_PROBE_BYTES]
    if not may_be_wide and raw.isascii():
        return Decoded(_with_lf(raw), "utf-8")
    used = "utf-8" if not may_be_wide and _is_valid(raw, "utf-8") else _detect(raw, encoding)
    characters = raw.decode(used, "replace").removeprefix("\ufeff")
    return Decoded(_with_lf(compose(characters).encode(errors="replace")), used)


def _detect(raw: bytes, stated: str | None) -> str:
    """What the file itself declares, else the stated encoding if it fits, else chardet's guess."""
    import chardet  # Most trees never need it, and it takes longer to import than a `grep` runs.

    guess = chardet.detect(raw, max_bytes=len(raw))
    confidence = guess["confidence"] if guess["encoding"] else 0
    if stated and confidence < _CERTAIN and _is_valid(raw, stated):
        return stated
    # In code, which is mostly ASCII, single-byte code pages fit by chance: `señor` would become `seńor`.
    is_likely = confidence > chardet.MINIMUM_THRESHOLD or guess["language"] in ("zh", "ja", "ko")
    return str(guess["encoding"]).lower() if is_likely else "windows-1252"


def _is_valid(raw: bytes, encoding: str) -> bool:
    """Whether `raw` is in `encoding`, but for a few stray bytes: one for every ten non-ASCII characters, rounded up.

    chardet rules an encoding out at the first bad byte, and would then misread the whole file.
    """
    kept = raw.decode(encoding, "ignore")
    strays = len(raw.decode(encoding, "replace")) - len(kept)
    return not strays or len(kept) - len(kept.encode("ascii", "ignore")) > 10 * (strays - 1)


def argument_text(argument: str) -> str:
    """A command's argument, with the bytes that the locale could not read taken as UTF-8."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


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


def _with_lf(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    return text.replace(b"\r\n", b"\n") if b"\n" in text else text.replace(b"\r", b"\n")
