"""How names are spelt, and when two spellings are one name."""

import re

NAME_BYTE = rb"[-\w$.\x80-\xff]"
QUOTED = rb'"[^"\n]*+"'

_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")


def key_of(name: bytes) -> bytes:
    r"""The one spelling of a name that has its sigil: `%"a\62"` is `%ab`. `%"1"` keeps its quotes, not being `%1`."""
    if name[1:2] != b'"':
        return name
    bare = _ESCAPE.sub(lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1], 16)]), name[2:-1])
    return name[:1] + (b'"%s"' % bare if bare.isdigit() else bare)


def shown(key: bytes) -> str:
    """A key as people read it, without its sigil."""
    return key[1:].decode(errors="backslashreplace")


def printable(text: str) -> str:
    """`text` with control characters and the like written as escapes, since XML cannot hold them at all."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
