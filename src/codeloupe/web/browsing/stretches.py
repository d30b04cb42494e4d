"""The stretches of a text that have a colour of their own: from stored symbols, or else from Pygments."""

import time
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from codeloupe.languages import keywords, language_named
from codeloupe.store.files import StoredFile
from codeloupe.text.words import is_boundary

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Pygments reads about 1 MB in this time. What it has not reached by then keeps its links, without colours.
_PYGMENTS_LIMIT_S = 1.5

# The classes are those of `code.css`.
_REGION_CLASSES = {"comment": b"c", "string": b"s", "run": b"run", "check": b"chk"}
_TOKEN_CLASSES = {
    "Comment": b"c",
    "Comment.Preproc": b"k",
    "Comment.PreprocFile": b"s",
    "Generic.Deleted": b"gone",
    "Generic.Heading": b"head",
    "Generic.Inserted": b"s",
    "Generic.Subheading": b"head",
    "Keyword": b"k",
    "Keyword.Type": b"t",
    "Literal.Number": b"n",
    "Literal.String": b"s",
    "Name.Attribute": b"t",
    "Name.Builtin": b"t",
    "Name.Class": b"t",
    "Name.Constant": b"m",
    "Name.Decorator": b"m",
    "Name.Function": b"f",
    "Name.Label": b"m",
    "Name.Tag": b"f",
    "Name.Variable": b"m",
    "Operator.Word": b"k",
}


class Stretch(NamedTuple):
    start: int
    end: int
    style: bytes
    holds_names: bool = False


def stretches(file: StoredFile, offset: int, text: bytes) -> list[Stretch]:
    """Those of `text`, which lies at `offset` in the file: in order, apart, and counted from `text`'s start."""
    if not keywords(file.info.language) and (lexer := _lexer(language_named(file.info.language).pygments)):
        return list(_lexed(lexer, text))
    regions = file.symbols().regions(offset, offset + len(text))
    return [Stretch(start - offset, end - offset, _REGION_CLASSES[kind]) for start, end, kind in regions]


def _lexer(name: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        # Code inside Markdown would come back with offsets of its own.
        return get_lexer_by_name(name, handlecodeblocks=False) if name else None
    except ClassNotFound:
        return None


def _lexed(lexer: "Lexer", text: bytes) -> Iterator[Stretch]:
    characters, is_ascii = text.decode(), text.isascii()
    deadline = time.thread_time() + _PYGMENTS_LIMIT_S
    done = offset = 0
    for count, (start, token, value) in enumerate(lexer.get_tokens_unprocessed(characters + "\n")):
        if count % 16 == 0 and time.thread_time() > deadline:
            return
        style, holds_names = _style_of(token)
        # A lexer that hands part of its text to another may report places that are not the text's.
        if style and start >= done and (value := value.rstrip("\n")) and characters.startswith(value, start):
            # Colouring the `2` of assembly's `2f` would leave an `f` that looks like a name.
            if style != b"s" and not (is_boundary(characters, start) and is_boundary(characters, start + len(value))):
                continue
            first = start if is_ascii else offset + len(characters[done:start].encode())
            done, offset = start + len(value), first + len(value.encode())
            yield Stretch(first, offset, style, holds_names)


@cache
def _style_of(token: tuple[str, ...]) -> tuple[bytes, bool]:
    names = (".".join(token[:depth]) for depth in range(len(token), 0, -1))
    return next(filter(None, map(_TOKEN_CLASSES.get, names)), b""), token[:1] == ("Name",)
