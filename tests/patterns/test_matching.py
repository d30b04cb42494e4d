import random
import shutil
import subprocess
from itertools import accumulate

import pytest
import re2

from codeloupe.errors import QueryError
from codeloupe.patterns import compile_pattern
from patterns.regex_samples import COMMON_ITEMS, UNICODE_ITEMS, random_lines, random_regex


def ends_of(lines):
    return [end - 1 for end in accumulate(len(line) + 1 for line in lines)]


@pytest.mark.parametrize(
    ("source", "options", "text", "ends"),
    [
        ("", {}, "", []),
        ("", {}, "\n", [0]),
        ("^$", {}, "a\n\nb\n", [2]),
        ("$", {}, "a\nb", [1, 3]),
        (r"\Ab\z", {}, "a\nb\nc", [3]),
        (r"a\sb|a[^x]b|(?s)a.b", {}, "a\nb\n", []),
        ("a.", {"fixed": True}, "ab\na.", [5]),
        ("k", {"ignore_case": True}, "\u212a\nK\nx\n", [3, 5]),
        ("i", {"ignore_case": True}, "İ\nı\nI", [7]),
        ("İ", {"ignore_case": True}, "i\nI\n", []),
        ("é", {"ignore_case": True}, "É\ne\n", [2]),
        ("a", {"whole_word": True}, "éa\na_\n-a-\n", [10]),
        ("a|ab", {"whole_line": True}, "ab\nabc\n", [2]),
        ("a", {"smart_case": True}, "A\n", [1]),
        ("A", {"smart_case": True}, "a\n", []),
        (r"\p{Lu}", {"smart_case": True}, "a\n", []),
        (r"a\nb", {"multiline": True}, "x\na\nb\nc\n", [3, 5]),
        (r"a\n", {"multiline": True}, "a\nb\n", [1]),
        (r"\n\n", {"multiline": True}, "a\n\nb", [1, 2]),
        (r"\Aa", {"multiline": True}, "a\na\n", [1]),
        (r"\s*", {"multiline": True}, "a\nb\n", [1, 3]),
    ],
)
def test_line_ends(source, options, text, ends):
    assert compile_pattern([source], **options).line_ends(text.encode()) == ends


@pytest.mark.parametrize(
    ("source", "options", "text", "window", "spans"),
    [
        ("aa", {}, "aaaaa", (), [(0, 2), (2, 4)]),
        ("a", {}, "a\na\na\n", (2, 4), [(2, 3)]),
        ("^a$", {}, "a\na\na\n", (2, 3), [(2, 3)]),
        ("x*", {}, "éxa\n", (), [(0, 0), (2, 3), (4, 4)]),
        ("^", {}, "", (), [(0, 0)]),
        ("a+?", {}, "aa", (), [(0, 1), (1, 2)]),
        ("(?U)a+", {}, "aa", (), [(0, 1), (1, 2)]),
        ("a|ab", {"whole_word": True}, "ab a é-a éa", (), [(0, 2), (3, 4), (8, 9)]),
    ],
)
def test_spans(source, options, text, window, spans):
    assert list(compile_pattern([source], **options).spans(text.encode(), *window)) == spans


def test_exact_text_with_a_line_break_needs_multiline():
    with pytest.raises(QueryError, match="line break"):
        compile_pattern(["a\nb"], fixed=True)
    assert compile_pattern(["a\nb"], fixed=True, multiline=True).line_ends(b"a\nb\n") == [1, 3]


@pytest.mark.parametrize("seed", range(8))
def test_lines_agree_with_re2_on_each_line(seed):
    rng = random.Random(seed)
    for _ in range(120):
        lines = [line.encode() for line in random_lines(rng, rng.choice([1, 8, 60]))]
        if rng.random() < 0.5:
            lines = [line.decode().encode("ascii", "ignore") for line in lines]
        text = b"\n".join(lines) + (rng.choice([b"", b"\n"]) if lines[-1] else b"\n")
        source, ignore_case = random_regex(rng, [*COMMON_ITEMS, r"(\b)"]), rng.random() < 0.4
        oracle = re2.compile((("(?i)" if ignore_case else "") + source).encode())
        pattern = compile_pattern([source], ignore_case=ignore_case)
        expected = [end for line, end in zip(lines, ends_of(lines), strict=True) if oracle.search(line)]
        assert pattern.line_ends(text) == expected, (source, ignore_case, text)


@pytest.mark.parametrize("seed", range(4))
def test_runs_of_classes_agree_with_re2_on_each_line(seed):
    rng = random.Random(seed)
    items = [
        "[ab]",
        "[b-k]",
        "[A-K]",
        r"\w",
        r"\d",
        r"\s",
        r"[\d-]",
        "[ab\u212a]",
        "ſ",
        "-",
        "b",
        ".",
        "(a|1[ab])",
        "[^a]",
    ]
    matches = 0
    for _ in range(150):
        lines = [bytes(rng.choices(b"aabbAkKs11 -", k=rng.randint(1, 30))) for _ in range(rng.choice([5, 40]))]
        source = "".join(rng.choice(items) + rng.choice(["", "+", "{2}", "{3,}", "{5}"]) for _ in range(3))
        source = rng.choice(["", "(?i)"]) + source
        oracle = re2.compile(source.encode())
        expected = [end for line, end in zip(lines, ends_of(lines), strict=True) if oracle.search(line)]
        assert compile_pattern([source]).line_ends(b"\n".join(lines)) == expected, source
        matches += len(expected)
    assert matches > 50


@pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep (rg) is not installed")
@pytest.mark.parametrize("seed", range(4))
def test_lines_agree_with_ripgrep(seed):
    rng = random.Random(seed)
    lines = [line.encode() for line in random_lines(rng, 80)]
    text, ends = b"\n".join(lines) + b"\n", ends_of(lines)
    flags = {"ignore_case": "-i", "whole_word": "-w", "smart_case": "-S"}
    for _ in range(40):
        # Case does not turn the class of capitals into the same set in both engines.
        source = random_regex(rng, COMMON_ITEMS[:7] + UNICODE_ITEMS)
        chosen = rng.sample(list(flags), rng.randint(0, 1))
        command = ["rg", "--no-config", "-n", *(flags[name] for name in chosen), "-e", source]
        theirs = subprocess.run(command, input=text, capture_output=True)
        assert theirs.returncode < 2, theirs.stderr
        expected = [ends[int(row.partition(b":")[0]) - 1] for row in theirs.stdout.splitlines()]
        assert compile_pattern([source], **dict.fromkeys(chosen, True)).line_ends(text) == expected, command
