"""The characters of a query: white space, quotes, escapes and where a term ends.

Offsets always refer to the text as typed, so an error can point into it. Cleaning happens to the pieces taken out.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from codeloupe.errors import QueryError

SPACE = r"\s\u200b\ufeff"
"""For a character class: white space, with the invisible characters that come along when text is copied."""

CURLY_QUOTES = "“”„"
QUOTES = '"' + CURLY_QUOTES
TERM_BREAK = rf"{SPACE}{QUOTES}()\[\]{{}}^~"
"""For a character class: what ends a bare term unless it is escaped."""

CLAUSE_END = rf"(?=[{SPACE})]|\Z)"

_SPACES = re.compile(f"[{SPACE}]*")
_TO_STRAIGHT_QUOTE = re.compile(r'((?:[^"\\]|\\.)*+)"', re.DOTALL)
_TO_CURLY_QUOTE = re.compile(rf"((?:[^{CURLY_QUOTES}\\]|\\.)*+)[{CURLY_QUOTES}]", re.DOTALL)
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\(.)", re.DOTALL)


class DefiniteError(QueryError):
    """A fault in what was clearly meant as a query, so searching for it as pasted code would hide the mistake."""


class Scanner:
    """A place in the text of a query. It only moves forward."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self) -> str:
        """The next character, or "" at the end."""
        return self.text[self.at : self.at + 1]

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.at) is not None

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        if found:
            self.at = found.end()
        return found

    def skip_space(self) -> bool:
        """Whether there was any."""
        start = self.at
        self.take(_SPACES)
        return self.at > start

    def take_quoted(self) -> str | None:
        """What stands between the quotes that open here, escapes kept. Quotes of the other style may be inside."""
        opening, start = self.peek(), self.at
        if not opening or opening not in QUOTES:
            return None
        self.at += 1
        same, other = (_TO_STRAIGHT_QUOTE, _TO_CURLY_QUOTE) if opening == '"' else (_TO_CURLY_QUOTE, _TO_STRAIGHT_QUOTE)
        found = self.take(same) or self.take(other)
        if not found:
            raise self.error("this quote is never closed", 'Add the closing ", or write \\" for a quote itself.', start)
        return found[1]

    def error(self, message: str, hint: str, start: int | None = None) -> QueryError:
        """An error about the text from `start` up to here, or else about the next character."""
        if start is None or start == self.at:
            start = max(0, min(self.at, len(self.text) - 1))
            return QueryError(message, span=(start, min(start + 1, len(self.text))), hint=hint)
        return QueryError(message, span=(start, self.at), hint=hint)


@contextmanager
def definite(when: bool = True) -> Iterator[None]:
    """Makes each `QueryError` raised inside a `DefiniteError`."""
    try:
        yield
    except QueryError as error:
        if not when:
            raise
        raise DefiniteError(error.message, span=error.span, hint=error.hint) from None


def unescape(raw: str, *, keep: str = "") -> str:
    r"""Removes Lucene's escapes, `\x` and `\uXXXX`. The characters in `keep` stay escaped."""

    def replace(escape: re.Match[str]) -> str:
        characters = escape[1] or bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")
        return "".join("\\" + character if character in keep else character for character in characters)

    return _ESCAPE.sub(replace, raw)
