"""How words, trigrams and a file's attributes are spelled as terms. Indexing and planning must agree on all of it.

A distinct term costs an engine several microseconds and its bytes in each field, and generated headers define
millions of names. So no name is listed where `defs` implies it: `refs` leaves out all that a file defines, and
`principal` leaves out constants, each definition of which counts as principal. `narrowing` puts them back.
"""

from binascii import b2a_base64
from typing import Literal, TypeAlias

from codeloupe.engine.plan import Term
from codeloupe.text.decoding import compose
from codeloupe.text.words import fold

# OpenSearch splits terms at 255 characters. A longer word is cut, and marked so that it equals no whole word.
MAX_TERM_BYTES = 200
# A word this short cannot be confused with a cut one, even by a prefix, a range or two edits of four bytes each.
EXACT_TERM_BYTES = MAX_TERM_BYTES - 16
# A shorter name in capitals is often a local or a template's parameter.
_CONSTANT_LENGTHS = range(12, EXACT_TERM_BYTES)

TagKind: TypeAlias = Literal["is", "project", "lang", "within", "suffix", "stem", "kind", "streak"]
"""`within` is the file's `PROJECT/PATH` and each folder above it; `suffix` and `stem` are folded parts of names."""


def word_term(word: bytes) -> bytes:
    if len(word) <= MAX_TERM_BYTES:
        return word
    return word[:MAX_TERM_BYTES].decode(errors="ignore").encode() + b"~"


def is_constant(name: bytes) -> bool:
    return name.isupper() and len(name) in _CONSTANT_LENGTHS and name.isascii()


def tag_text(kind: TagKind, value: str) -> str:
    """A tag is `KIND=VALUE`, or `KIND#HASH` where the value would not make one term."""
    if len(value) <= MAX_TERM_BYTES and value.isprintable() and " " not in value:
        return f"{kind}={value}"
    return f"{kind}#{digest(value)}"


def tag(kind: TagKind, value: str) -> Term:
    return Term("tags", tag_text(kind, value))


def streak_tag(kind: str, length: int) -> Term:
    return tag("streak", f"{kind}:{length}")


def digest(*texts: str) -> str:
    from hashlib import blake2b

    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=12).hexdigest()


def trigrams(literal: str) -> list[bytes]:
    """The distinct runs of three bytes in a folded literal, leaving out those that hold a line's end."""
    lines = literal.encode().split(b"\n")
    return list(dict.fromkeys(line[at : at + 3] for line in lines for at in range(len(line) - 2)))


def trigram_term(trigram: bytes) -> str:
    return b2a_base64(trigram, newline=False).decode()


def searchable_path(project: str, path: str, *, folded: bool = True) -> str:
    """What `path:` looks at."""
    whole = compose(f"{project}/{path}").replace("\n", " ")
    return fold(whole) if folded else whole


CURRENT = Term("tags", "is=current")
"""The files of each project's work tree: what a search covers unless it names a branch."""

PROJECTS = Term("tags", "is=project")
OVERSIZE = tag("is", "oversize")
