import random
from itertools import groupby

import pytest

from codeloupe.indexing.pipeline import streaks
from codeloupe.text.streaks import FOREIGN, KINDS, STREAKS, is_chameleon


def longest(text, members):
    def is_member(character):
        return ord(character) in members if character.isascii() else FOREIGN in members or is_chameleon(character)

    return max((len(list(run)) for inside, run in groupby(text, is_member) if inside), default=0)


@pytest.mark.parametrize("seed", range(4))
def test_the_streaks_found_are_those_that_counting_finds(seed, monkeypatch):
    monkeypatch.setattr(streaks, "_SLICE_BYTES", 100)
    rng, seen = random.Random(seed), set()
    alphabets = ["0", "aF7", "Z9", "xY", "x+/", "_é語", " \t", "-\0", "\n", "٣\xa0"]
    for _ in range(200):
        lengths = [rng.choice(STREAKS)[1] - rng.randint(0, 1) for _ in range(rng.randint(0, 3))]
        text = "".join("".join(rng.choices(rng.choice(alphabets), k=length)) for length in lengths)
        reached = {kind: longest(text, members) for kind, (members, _) in KINDS.items()}
        found = streaks.streaks_in(text.encode())
        expected = [(kind, length) for kind, length in STREAKS if length <= reached[kind]]
        assert [streak for number, streak in enumerate(STREAKS) if found >> number & 1] == expected, text
        seen.update(expected)
    assert seen == set(STREAKS)
