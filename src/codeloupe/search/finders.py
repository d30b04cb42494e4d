"""Finding words, phrases and punctuated code in text."""

from codeloupe._core import Finder as Finder
from codeloupe.text.words import word_spans


def code_tokens(code: str) -> list[str]:
    """`a->b c` gives `a`, `-`, `>`, `b` and `c`."""
    tokens, at = [], 0
    for start, end in [*word_spans(code), (len(code), len(code))]:
        tokens += [*"".join(code[at:start].split()), code[start:end]]
        at = end
    return tokens[:-1]
