"""Words and case, as the kernel defines them.

A word is a run of Unicode letters, marks, digits and `_`. Chinese, Japanese and Korean are written without
spaces, so each of their characters is a word by itself, and is found inside longer runs.
"""

from codeloupe._core import fold, is_word_character, word_spans

__all__ = ["ASCII_WORD_BYTES", "fold", "is_boundary", "is_word_character", "split_words", "word_spans"]

ASCII_WORD_BYTES = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"


def is_boundary(text: str, at: int) -> bool:
    """Whether no word runs across offset `at`."""
    return at <= 0 or word_spans(text[at - 1 : at + 1]) != [(0, 2)]


def split_words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]
