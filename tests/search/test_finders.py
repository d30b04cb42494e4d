"""The finders' fast paths against testing every word in turn."""

import random

import pytest
from rapidfuzz.distance import OSA

from codeloupe.patterns import Finder
from codeloupe.query import parse_query, tree
from codeloupe.search.terms import Setting, read_term
from codeloupe.search.word_sets import word_set_finder
from codeloupe.text.words import fold, word_spans
from generated import WORDS, random_text
from search import plain_search as plain


def assert_finds(finder, text, accepts):
    found = [(start, end) for start, end in word_spans(text) if accepts(text[start:end])]
    spans = [(len(text[:start].encode()), len(text[:end].encode())) for start, end in found]
    data = text.encode()
    assert list(finder.spans(data)) == spans
    assert finder.line_ends(data) == sorted({(data + b"\n").index(b"\n", start) for start, _ in spans})


@pytest.mark.parametrize("ignore_case", [True, False])
def test_words_and_prefixes_in_long_mixed_text(ignore_case):
    rng, spelled = random.Random(ignore_case), fold if ignore_case else str
    for _ in range(150):
        word = rng.choice(WORDS)
        text = "\n".join(random_text(rng) + f" {word}" * rng.choice([0, 30]) for _ in range(4))
        finder = Finder.word(word, ignore_case=ignore_case)
        assert_finds(finder, text, lambda each, word=word: spelled(each) == spelled(word))
        finder = Finder.word(word[:2], ignore_case=ignore_case, is_prefix=True)
        assert_finds(finder, text, lambda each, word=word: spelled(each).startswith(spelled(word[:2])))


def edited(rng, word):
    at, letter = rng.randrange(len(word)), rng.choice("abé_")
    middle = rng.choice([letter, "", letter + word[at], word[at] + letter])
    swapped = word[:at] + word[at : at + 2][::-1] + word[at + 2 :]
    return rng.choice([swapped, word[:at] + middle + word[at + 1 :]]) or word


@pytest.mark.parametrize("distance", [1, 2])
def test_a_fuzzy_word_survives_any_edits(distance):
    rng = random.Random(distance)
    for length in range(1, 20):
        word = "".join(rng.sample("cdefghijklmnopqrstuvwxyzß", length))
        text = "\n".join(edited(rng, edited(rng, word) if rng.random() < 0.7 else word) for _ in range(150))
        finder = word_set_finder(tree.Fuzzy("full", word, distance), ignore_case=True)
        assert_finds(finder, text, lambda each, word=word: OSA.distance(each, word) <= distance)


@pytest.mark.parametrize("letter", "eé")
def test_a_wildcard_with_many_words_in_one_text(letter):
    text = " ".join(f"{letter}{number}" for number in range(400))
    finder = word_set_finder(tree.Wildcard("full", "*1"), ignore_case=True)
    assert_finds(finder, text, lambda word: word.endswith("1"))


def test_phrases_code_and_near_words_agree_with_a_plain_reading():
    rng, words = random.Random(0), ["a", "A", "ab", "sk", "ſK", "é", "語"]
    found = 0
    for _ in range(1500):
        gaps = [" ", " ", "\n", "", "->", "\xa0", " \n\n"]
        text = "".join(rng.choice(words) + rng.choice(gaps) for _ in range(rng.randint(0, 20)))
        typed, slop = (
            rng.choice([" ", " ", "->"]).join(rng.choices(words, k=rng.randint(2, 3))),
            rng.choice([0, 0, 1, 4]),
        )
        term, case = plain.Phrase(typed, slop), rng.choice(["yes", "no"])
        finder = read_term(parse_query(str(term)).root, Setting(ignore_case=case == "no"))[0]
        data = text.encode()
        lines = [data.count(b"\n", 0, end) + 1 for end in finder.line_ends(data)]
        assert lines == sorted(term.lines(plain.File("p", "f", text), case) or ()), (term, case, text)
        found += bool(lines)
    assert found > 100
