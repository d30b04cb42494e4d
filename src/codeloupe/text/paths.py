"""Paths as text: the reversible escape for names that are not UTF-8, and the words of a path."""

import re

_NEEDS_ESCAPE = re.compile(r"[\udc80-\udcff]|\\(?=x(?:5c|[89a-f][0-9a-f]))")
_ESCAPE = re.compile(rb"\\x(5c|[89a-f][0-9a-f])")
_PATH_WORD = re.compile(r"([^/\s][^/.\s]*)(\.?)")


def path_text(raw: bytes) -> str:
    r"""A name as valid Unicode: a byte that is not UTF-8 becomes `\xe9`. `path_bytes` undoes it."""
    if raw.isascii() and b"\\" not in raw:
        return raw.decode()
    return _NEEDS_ESCAPE.sub(lambda odd: f"\\x{ord(odd[0]) & 0xFF:02x}", raw.decode(errors="surrogateescape"))


def path_bytes(path: str) -> bytes:
    return _ESCAPE.sub(lambda odd: bytes([int(odd[1], 16)]), path.encode(errors="surrogateescape"))


def path_words(path: str) -> list[str]:
    """OpenGrok's path tokens, case kept: `src/Foo-Bar.c` gives `src`, `Foo-Bar`, `.` and `c`."""
    return [word for pair in _PATH_WORD.findall(path) for word in pair if word]
