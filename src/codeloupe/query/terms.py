"""What a term or a quoted phrase means in each field, once its quotes and escapes are gone."""

import re

from codeloupe.query.scanner import SPACE
from codeloupe.query.tree import Boolean, Clause, Code, Name, Node, Phrase, Word, WordField
from codeloupe.text.decoding import compose
from codeloupe.text.paths import path_words
from codeloupe.text.words import is_word_character, split_words

NAME_FIELDS = ("defs", "refs", "calls")
SIGILS = "%@!#$"
QUOTED_NAME = re.compile(f'[{SIGILS}]"[^"]+"')
"""An LLVM name that holds any characters: `%"a b"`."""

_SPACES = re.compile(f"[{SPACE}]+")
_STRAIGHTENED = str.maketrans("‘’“”„", '\'\'"""')


def straighten(text: str) -> str:
    """Undoes the curling of quotes and apostrophes by word processors and phones."""
    return text.translate(_STRAIGHTENED)


def read_term(field: WordField, text: str) -> Node | None:
    """A bare term. `None` if it holds nothing to search for."""
    if field in NAME_FIELDS and "::" in text:
        parts = [part for part in compose(text).split("::") if part]
        if parts and all(map(_is_word, parts)):
            words = [Word(field, part) for part in parts]
            return words[0] if len(words) == 1 else Boolean(tuple(Clause("must", word) for word in words))
    return read_phrase(field, text)


def read_phrase(field: WordField, text: str, slop: int = 0) -> Node | None:
    """A quoted phrase. `None` if it holds nothing to search for."""
    if field in NAME_FIELDS and QUOTED_NAME.fullmatch(text) and not slop:
        return Name(field, compose(text))
    text = compose(_SPACES.sub(" ", text).strip())
    if field == "path":
        return _in_order(field, path_words(text.removeprefix("./")), slop)
    words = split_words(text)
    if words == text.split() or (slop and words):
        return _in_order(field, words, slop)
    if field in NAME_FIELDS and _is_name(text):
        return Name(field, text)
    return Code(field, text.replace("‘", "'").replace("’", "'"))


def _in_order(field: WordField, words: list[str], slop: int) -> Node | None:
    if not words:
        return None
    return Word(field, words[0]) if len(words) == 1 else Phrase(field, tuple(words), slop)


def _is_word(text: str) -> bool:
    return split_words(text) == [text]


def _is_name(text: str) -> bool:
    has_sigil = text[0] in SIGILS
    body = text[1:] if has_sigil else text
    if not any(map(is_word_character, body)) or not all(is_word_character(c) or c in ".-$" for c in body):
        return False
    return has_sigil or (body[0] not in ".-" and body[-1] not in ".-" and any(mark in body for mark in ".-$"))
