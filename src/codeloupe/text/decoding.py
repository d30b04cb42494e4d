"""From a file's bytes to its *text*: UTF-8 with LF line ends, composed accents and no byte order mark.

Everything above this module sees only that form, so a file gives the same lines however it was saved.
"""

import codecs
import re
import unicodedata
from typing import NamedTuple

BINARY_PROBE_BYTES = 8192
MARKED_ENCODINGS = ("utf-16", "utf-32")
"""The names given to files with a byte order mark. Without one, the name holds the order: `utf-16-le`."""

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_WIDE_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# Source code is mostly ASCII, so chardet's scores for single-byte code pages differ by chance, by up to 0.06. Without
# this head start for the commonest one, `señor` is read as `seńor`. Double-byte encodings do not fit by chance.
_HEAD_START = dict.fromkeys(("cp1252", "cp932", "cp949", "big5hkscs", "euc_jis_2004", "gb18030"), 0.07)
# Python's Shift_JIS-2004 reads a backslash as a yen sign. The other names are those that `status` has always shown.
_RENAMED = {None: "windows-1252", "cp1252": "windows-1252", "shift_jis_2004": "cp932", "utf-8-sig": "utf-8"}
# Python's codec names, rewritten in this order to IANA's.
_CHARSET_NAMES = (
    ("_", "-"),
    ("^ascii", "us-ascii"),
    ("^big5hkscs", "big5-hkscs"),
    ("^cp950", "big5"),
    ("^cp949", "euc-kr"),
    ("^cp932", "windows-31j"),
    ("^cp(?=125|874)", "windows-"),
    ("^cp(?=858|1140)", "ibm0"),
    ("^ibm0858", "ibm00858"),
    ("^cp", "ibm"),
    ("^euc-jis.*", "euc-jp"),
    ("^shift-jis.*", "shift_jis"),
    ("^iso(?=[0-9])", "iso-"),
    ("^kz", "kz-"),
    ("^mac-roman$", "macintosh"),
    ("^mac-", "x-mac-"),
    ("-(?=[lb]e$)|-sig$", ""),
)


class Decoded(NamedTuple):
    text: bytes
    encoding: str
    """A name that Python's codecs know. See `charset_name`."""
    fell_through: bool


def is_binary(head: bytes, encoding: str | None = None) -> bool:
    """Whether a file that starts with `head` is binary: it has a NUL early on, and is not UTF-16 or UTF-32."""
    head = head[:BINARY_PROBE_BYTES]
    return b"\0" in head and not head.startswith(_MARKS) and not _unmarked_wide(head, encoding)


def decode(raw: bytes, encoding: str | None = None) -> Decoded:
    """The text of a file that is not binary. `encoding` is the one stated for it by its project or its repository."""
    used = _unmarked_wide(raw[:BINARY_PROBE_BYTES], encoding)
    if not used and raw.isascii():
        return Decoded(_with_lf(raw), "utf-8", False)
    used = used or ("utf-8" if _is_written_in(raw, "utf-8") else _detect(raw, encoding))
    characters = raw.decode(used, "replace").removeprefix("\ufeff")
    return Decoded(_with_lf(compose(characters).encode(errors="replace")), used, used != "utf-8")


def _unmarked_wide(head: bytes, stated: str | None) -> str | None:
    """The encoding of UTF-16 or UTF-32 text without a mark.

    chardet also takes some binary files for such text. They have control characters, or few NULs.
    """
    if b"\0" not in head or head.startswith(_MARKS):
        return None
    wide = stated if stated in _WIDE_ENCODINGS else None
    if not wide and 8 * head.count(0) > len(head):
        import chardet

        wide = chardet.detect(head, include_encodings=_WIDE_ENCODINGS, no_match_encoding=None)["encoding"]
    return wide if wide and not re.search(r"[\0-\x08]", head.decode(wide, "replace")) else None


def _is_written_in(raw: bytes, encoding: str) -> bool:
    """Whether `raw` is valid but for stray bytes: one beside any character outside ASCII, and one for every ten more.

    Detectors rule an encoding out at the first bad byte, and then misread the whole file.
    """
    try:
        raw.decode(encoding)
    except UnicodeError:
        kept = raw.decode(encoding, "ignore")
        strays = len(raw.decode(encoding, "replace")) - len(kept)
        return len(kept) - len(kept.encode("ascii", "ignore")) > 10 * (strays - 1)
    return True


def _detect(raw: bytes, stated: str | None) -> str:
    import chardet

    guesses = chardet.detect_all(raw, ignore_threshold=True, max_bytes=len(raw), compat_names=False)
    # A mark, a declaration such as `coding: koi8-r`, and the pattern of UTF-16 each give one answer, and no ranking.
    is_certain = len(guesses) == 1 and guesses[0]["encoding"]
    if stated and not is_certain and _is_written_in(raw, stated):
        return stated
    best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START.get(guess["encoding"] or "", 0))
    return _RENAMED.get(best["encoding"]) or str(best["encoding"])


def charset_name(encoding: str) -> str:
    """What IANA, and so HTTP, calls one of Python's codecs."""
    name = codecs.lookup(encoding).name
    for pattern, replacement in _CHARSET_NAMES:
        name = re.sub(pattern, replacement, name)
    return name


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
