import random
import sys
import unicodedata

import pytest

from codeloupe._core import word_terms
from codeloupe.text.clipping import clip
from codeloupe.text.paths import path_bytes, path_text, path_words
from codeloupe.text.words import fold, is_boundary, is_word_character, split_words


def test_words():
    text = "%incdec.ptr 0x1F a_b→x² नमस्ते 数量size"
    assert split_words(text) == ["incdec", "ptr", "0x1F", "a_b", "x²", "नमस्ते", "数", "量", "size"]
    assert word_terms(text.encode()).decode().split() == [fold(word) for word in split_words(text)]
    assert [at for at in range(8) if is_boundary("aé 数量x", at)] == [0, 2, 3, 4, 5, 6, 7]


def test_words_and_case_are_what_older_indexes_hold():
    """Those were written by Python's own tables. Three pairs of letters have no one-character form in common."""
    twins = {"\u1fd3": "\u0390", "\u1fe3": "\u03b0", "\ufb05": "\ufb06"}
    for letter in map(chr, range(sys.maxunicode + 1)):
        if (category := unicodedata.category(letter)) not in ("Cn", "Co", "Cs"):
            assert is_word_character(letter) == (category[0] in "LMN" or letter == "_"), ascii(letter)
            same = twins.get(letter, letter)
            assert fold(letter) == (same.casefold() if len(same.casefold()) == 1 else same.lower()[0]), ascii(letter)


def test_path_escape_is_reversible():
    rng = random.Random(0)
    for _ in range(2000):
        raw = b"".join(rng.choices([b"\\", b"x", b"5c", b"e9", b"\xe9", "é".encode(), b"a"], k=6))
        assert path_bytes(path_text(raw).encode().decode()) == raw
    assert path_text(b"caf\xe9 a\\b") == "caf\\xe9 a\\b"


def test_path_words():
    assert path_words("p/.hidden/My File_x-y.tar.gz") == ["p", ".hidden", "My", "File_x-y", ".", "tar", ".", "gz"]


@pytest.mark.parametrize(
    ("length", "indent", "first", "last", "shown"),
    [
        (100, 0, 90, 95, (0, 100)),
        (105, 2, 47, 49, (2, 100)),
        (131, 2, 46, 115, (4, 102)),
        (121, 0, 10, 121, (0, 99)),
        (161, 0, 30, 161, (19, 117)),
        (192, 2, 17, 190, (17, 115)),
        (117, 0, 115, 117, (18, 117)),
        (110, 20, 30, 35, (11, 110)),
    ],
)
def test_clipping(length, indent, first, last, shown):
    assert clip(" " * indent + "x" * (length - indent), [(first, last)]) == shown


def test_clipping_counts_utf16_units_and_splits_no_character():
    assert clip("😀" * 60, [(0, 1)]) == (0, 49)
    assert clip("😀" * 60, [(59, 60)]) == (11, 60)
