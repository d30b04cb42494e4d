"""Random regexes and texts over one small alphabet, so that matches are common."""

LETTERS = ["a", "b", "c", "A", "B", "k", "K", "\u212a", "s", "ſ", "é", "É", "i", "İ", "ß", "_", " ", "-", "1", "語"]
# These mean the same to RE2 as to ripgrep, so RE2 can be given the source itself.
COMMON_ITEMS = [".", "(?s:.)", "[ab]", "[a-c]", "[^a]", "[kK_]", "[é-]", "[[:upper:]]", r"\pL", r"\P{Ll}", r"\x61"]
UNICODE_ITEMS = [r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", r"[\w-]", r"[^\W_]", r"[\s\d]", r"[^\S ]"]
REPEATS = ["?", "*", "+", "{2}", "{0,2}", "{2,}", "{1,3}", "+?", "{0}"]


def random_regex(rng, items, depth=2):
    def piece():
        roll = rng.random()
        if roll < 0.55:
            atom = "".join(rng.choices(LETTERS[: rng.choice([3, len(LETTERS)])], k=rng.randint(1, 3)))
        elif roll < 0.8 or not depth:
            atom = rng.choice(items)
        else:
            atom = f"({rng.choice(['', '?:', '?i:', '?-i:'])}{random_regex(rng, items, depth - 1)})"
        return atom + rng.choice(REPEATS) if rng.random() < 0.3 else atom

    def branch():
        body = "".join(piece() for _ in range(rng.randint(1, 3)))
        return rng.choice(["^", *[""] * 9]) + body + rng.choice(["$", *[""] * 9])

    return "|".join(branch() for _ in range(rng.choice([1, 1, 1, 2, 3])))


def random_lines(rng, count):
    sizes = [3, 5, len(LETTERS)]
    return ["".join(rng.choices(LETTERS[: rng.choice(sizes)], k=rng.randint(0, 12))) for _ in range(count)]
