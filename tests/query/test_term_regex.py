"""Lucene's regex dialect, judged by what its translation matches."""

import random

import pytest

from codeloupe.patterns import compile_pattern
from codeloupe.query import parse_query


def matcher(source):
    pattern = compile_pattern([parse_query(f"/{source}/", strict=True).root.pattern])
    return lambda word: pattern.matches_whole(word.encode())


@pytest.mark.parametrize(
    ("source", "fitting", "other"),
    [
        ("ma[a-z]+", "main map", "ma xmain"),
        ("a|bc", "a bc", "ac"),
        ("a@z", "az abcz", "a"),
        ("a#|b", "b", "a a#"),
        ('"a.*"+', "a.* a.*a.*", "ab"),
        ("^a$", "^a$", "a"),
        ("ba+?", "b baa", "a"),
        ("(ab){2,}", "abab", "ab"),
        (r"\d\b\&", "1b&", "1&"),
        ("[^a-c]", "d", "b"),
        ("[]&~^-]", "] & ~ ^ -", "a"),
        ("[[:a:]]", "a] :] []", "a"),
        ("r<1-12>", "r1 r12 r007", "r0 r13"),
        ("r<01-12>", "r01 r12", "r1 r001"),
    ],
)
def test_meaning(source, fitting, other):
    fits = matcher(source)
    assert [word for word in f"{fitting} {other}".split() if fits(word)] == fitting.split()


def test_intervals_agree_with_arithmetic():
    rng = random.Random(1)
    for _ in range(40):
        low, high = sorted(rng.randrange(10 ** rng.randint(1, 3)) for _ in range(2))
        fits = matcher(f"<{low}-{high}>")
        assert [number for number in range(1100) if fits(str(number))] == list(range(low, high + 1))
