"""Which letters of a path stand for what was typed in the file finder, and how good a reading that is."""

import re
from typing import NamedTuple

from codeloupe.text import Span
from codeloupe.text.words import fold

# A word starts after punctuation, at a capital after a small letter, and at the last capital of `DAGTo`.
_WORD_START = re.compile(r"(?<![^\W_]).|(?<![A-Z])[A-Z]|[A-Z](?=[a-z])|[./]", re.DOTALL)


class Alignment(NamedTuple):
    cost: int
    """Low for few runs of letters that start words, the last of them in the file's name."""
    spans: list[Span]


def align(path: str, words: list[str]) -> Alignment:
    """Finds the folded `words` whole, in any order, or else their letters in order."""
    folded, starts = fold(path), [found.start() for found in _WORD_START.finditer(path)]
    whole = [(at, at + len(word)) for word in words if (at := folded.rfind(word)) >= 0]
    letters = "".join(words)
    runs = whole if len(whole) == len(words) else _from_starts(folded, letters, starts) or _anywhere(folded, letters)
    spans: list[Span] = []
    for start, end in sorted(runs):
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    inside_words = sum(start not in starts for start, _ in spans)
    return Alignment(len(spans) + 2 * inside_words + 2 * (not spans or "/" in path[spans[-1][1] :]), spans)


def _from_starts(path: str, letters: str, starts: list[int]) -> list[Span]:
    """`ksc` in `kernel/sched/core.c`: the fewest runs that each begin at one of `starts`, if there are any."""
    best: dict[int, list[Span]] = {0: []}  # By how many of the letters they cover.
    for start in starts:
        for done, runs in list(best.items()) if path[start] in letters else ():
            length = 0
            while done + length < len(letters) and path.startswith(letters[done + length], start + length):
                length += 1
                known = best.get(done + length)
                is_better = known is None or len(runs) + 1 < len(known)
                is_nearer_name = known and done + length == len(letters) and "/" in path[known[-1][1] : start]
                if (is_better or is_nearer_name) and (not runs or runs[-1][1] <= start):
                    best[done + length] = [*runs, (start, start + length)]
    return best.get(len(letters), [])


def _anywhere(path: str, letters: str) -> list[Span]:
    """Runs that are as long, and as near the end, as they can be."""
    earliest = [0]  # Where the first N letters end at the soonest.
    for letter in letters:
        earliest.append(path.find(letter, earliest[-1]) + 1)
        if not earliest[-1]:
            return []
    runs, end, rest = [], len(path), len(letters)
    while rest:
        first = rest - 1
        while first and path.find(letters[first - 1 : rest], earliest[first - 1], end) >= 0:
            first -= 1
        end = path.rfind(letters[first:rest], earliest[first], end)
        runs.append((end, end + rest - first))
        rest = first
    return runs
