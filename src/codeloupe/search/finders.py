"""Finding words, phrases and punctuated code in text."""

from collections.abc import Iterable

from codeloupe._core import Finder as Finder
from codeloupe.text.words import word_spans


def code_tokens(code: str) -> list[str]:
    """`a->b c` gives `a`, `-`, `>`, `b` and `c`."""
    tokens, at = [], 0
    for start, end in [*word_spans(code), (len(code), len(code))]:
        tokens += [*"".join(code[at:start].split()), code[start:end]]
        at = end
    return tokens[:-1]


def line_ends_of(text: bytes, starts: Iterable[int]) -> list[int]:
    """Where the lines that hold these rising offsets end."""
    ends = []
    end = -1
    for start in starts:
        if start > end:
            end = text.find(b"\n", start)
            if end < 0:
                end = len(text)
            ends.append(end)
    return ends
