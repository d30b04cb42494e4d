import random
import sys

import pytest
import re2

from codeloupe._core import word_terms
from codeloupe.text.clipping import clip
from codeloupe.text.paths import path_bytes, path_text, path_words
from codeloupe.text.words import fold, split_words


def test_words():
    text = "%incdec.ptr 0x1F a_b→x² नमस्ते 数量size"
    assert split_words(text) == ["incdec", "ptr", "0x1F", "a_b", "x²", "नमस्ते", "数", "量", "size"]
    assert word_terms(text.encode()).decode().split() == [fold(word) for word in split_words(text)]


def test_letters_that_re2_takes_as_one_fold_alike():
    """Otherwise a trigram plan would drop a match of a regex that ignores case."""
    cased = [letter for letter in map(chr, range(sys.maxunicode)) if letter.swapcase() != letter or letter.istitle()]
    alphabet = "".join(cased)
    for letter in cased:
        assert {fold(other) for other in re2.findall(f"(?i){letter}", alphabet)} == {fold(letter)}, letter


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
