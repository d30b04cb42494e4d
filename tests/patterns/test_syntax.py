import random

import pytest

from codeloupe.errors import QueryError
from codeloupe.patterns import check_regex, compile_pattern, has_capital
from patterns.regex_samples import SEEDS


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ("foo(bar", "(", "never closed"),
        ("foo)", ")", "closes no group"),
        ("a[bc", "[", "never closed"),
        ("[]", "[]", "never closed"),
        ("*a", "*", "nothing before it"),
        ("a|+", "+", "nothing before it"),
        ("a(?i)*", "*", "nothing before it"),
        ("a\\", "\\", "ends in a backslash"),
        (r"a\Z", r"\Z", "unknown escape"),
        (r"\C", r"\C", "unknown escape"),
        (r"[\b]", r"\b", "unknown escape"),
        (r"(a)\1", r"\1", "backreferences"),
        ("a(?=b)", "(?=", "look-ahead"),
        ("(?<!b)a", "(?<!", "look-ahead"),
        ("(?>a)", ">", "kind of group"),
        ("(?", "(", "never closed"),
        ("(?P<1>a)", "1", "name"),
        ("(?P<a>b)(?P<a>c)", "a", "twice"),
        (r"é\Qé{\E{x)", ")", "closes no group"),
        ("(?-u).", ".", "Unicode turned off"),
        (r"\b{starts}", "starts", "word boundary"),
        ("[[:foo:]]", "[:foo:]", "unknown class"),
        ("[z-a]", "z-a", "low to high"),
        (r"\p{Nope}", r"\p{Nope}", "unknown Unicode class"),
        (r"\p{L", "L", "inside an escape"),
        (r"\xZ1", "Z", "character's code"),
        (r"\x{D800}", "D800", "character's code"),
        ("a{3,2}", "{3,2}", "backwards"),
        ("a{1001}", "{1001}", "at most 1000"),
        ("(a{50}){50}", "{50}", "multiply"),
        (r"a\nb", r"\n", "line break"),
        ("e\u0301e\u0301(", "(", "never closed"),
        ("a\udce9", "\udce9", "not valid UTF-8"),
        (r"\w{1000}", r"\w{1000}", "too big"),
        pytest.param("(" * 51 + ")" * 51, "()", "nested", id="deep groups"),
        pytest.param("(" * 5000, "(", "never closed", id="open groups"),
        pytest.param(r"[\Sa]" * 400, r"[\Sa]" * 400, "too big", id="wide classes"),
        pytest.param("a" + "*" * 5000, "a" + "*" * 4750, "nested", id="deep repeats"),
        pytest.param("a" * 32_768 + "b", "b", "longer than", id="long"),
    ],
    ids=ascii,
)
def test_errors_point_at_the_place(source, place, cause):
    with pytest.raises(QueryError, match=cause) as caught:
        check_regex(source)
    assert source[slice(*caught.value.span)] == place
    assert caught.value.hint


@pytest.mark.parametrize(
    ("source", "matching", "other"),
    [
        (r"\w+", "naïve_語", "a-b"),
        (r"\d", "٣", "²"),
        (r"\s", "\u00a0", "\u200b"),
        (r"\s", "\v", "a"),
        (r"[^\W\d]+", "é_", "é1"),
        (r"[a\W]", "€", "é"),
        (r"\u00e9\u{e9}\U000000e9\xe9", "éééé", "eeee"),
        ("c++", "ccc", "c++"),
        ("a{ 1, 2 }", "aa", "a{ 1, 2 }"),
        ("struct x {", "struct x {", "struct x"),
        ("a{b}", "a{b}", "a"),
        ("a{,2}", "aa", "aaa"),
        ("[{1, 2}]a{1, }", " a", "  a"),
        (r"{a\b{2,x}", "{a{2,x}", "a"),
        (r"[\w-.]+", "a-.", ","),
        (r"[\pL-.]+", "a-.", ","),
        (r"[\<\>]+", "<>", "\\"),
        (r"\<a\> \b{start}b\b{end}", "a b", "<a> b"),
        ("[a-z&&[^b]][a-z--b]", "ac", "ab"),
        (r"(?-u:\w)", "e", "é"),
        (r"\p{Letter}\p{greek}", "aα", "aa"),
        (r"(?i)[\w.][^\W\d]", ".É", ".1"),
        ("[]a]+", "]a", "b"),
        ("[--a]+", "-a", "A"),
        ("[a-]+", "-a", "b"),
        ("[[:^alpha:]]", "é", "e"),
        (r"\p{^Greek}", "a", "α"),
        ("(?P<one>a)(?<two>b)", "ab", "a"),
        ("a(?i)b|c", "C", "Ab"),
        ("((?i)a)b", "Ab", "AB"),
        (r"(?x) a \  [b c] # note", "a c", "a  "),
        (r"\Qa.\E+", "a..", "a.a."),
        (r"\/\-\#\"", '/-#"', "a"),
        ("cafe\u0301", "café", "cafe"),
    ],
)
def test_meaning(source, matching, other):
    pattern = compile_pattern([source])
    assert pattern.matches_whole(matching.encode())
    assert not pattern.matches_whole(other.encode())


@pytest.mark.parametrize("source", ["Foo", "[A-Z]", r"\x41", "é|É", r"\QA\E"])
def test_capitals(source):
    assert has_capital(source)


@pytest.mark.parametrize("source", ["foo", r"\S\W\D\B\A", r"\p{Lu}", "(?P<Name>a)", "(?U)a", r"\x2A", "[[:upper:]]"])
def test_not_capitals(source):
    assert not has_capital(source)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_source_either_runs_or_is_refused_with_its_place(seed):
    rng = random.Random(seed)
    pieces = [
        *r"\\\[]()(){}|*+?^$.-,:aPpxQE12iU#é ",
        "(?",
        "[:",
        ":]",
        "{2}",
        "[^",
        r"\w",
        "(?x)",
        "(?-u)",
        r"\p{^",
        r"\b{",
        "\n",
    ]
    accepted = 0
    for _ in range(3000):
        source = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            pattern = compile_pattern([source])
        except QueryError as error:
            assert 0 <= error.span[0] < error.span[1] <= len(source), source
            with pytest.raises(QueryError):
                check_regex(source)
        else:
            check_regex(source)
            assert pattern.line_ends(b"a") or not pattern.matches_whole(b"a"), source
            accepted += 1
    assert accepted > 400
