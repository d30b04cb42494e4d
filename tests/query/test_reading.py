"""What each form of input becomes: trees, notes and errors."""

import pytest

from codeloupe.errors import QueryError
from codeloupe.query import exact_query, format_query, parse_query, respects_case
from codeloupe.query.grammar import MAX_BOOST, MAX_NESTING, MAX_TERMS
from codeloupe.query.parser import MAX_LENGTH
from codeloupe.query.terms import MAX_SLOP
from codeloupe.query.tree import (
    Code,
    Filter,
    Name,
    Phrase,
    Query,
    Regex,
    Shape,
    Text,
    Wildcard,
    Word,
    WordRange,
)

LEAVES = {
    "Größe": Word("full", "Größe"),
    "字": Word("full", "字"),
    "数量": Code("full", "数量"),
    '"open  socket"': Phrase("full", ("open", "socket")),
    '"a->b, c"~2': Phrase("full", ("a", "b", "c"), 2),
    '"a;"~2': Word("full", "a"),
    '"3 << 12"': Code("full", "3 << 12"),
    '"a*"': Code("full", "a*"),
    **{
        typed: Code("full", typed)
        for typed in ("%incdec.ptr", "@x", "::x", "->", "->next", "++", "/", "a!=b", "a&&b", "type::value", "default:")
    },
    "full:::x": Code("full", "::x"),
    "refs:AND": Word("refs", "AND"),
    "refs:a->b": Code("refs", "a->b"),
    "defs:operator==": Code("defs", "operator=="),
    "defs:::main": Word("defs", "main"),
    **{
        f"refs:{name}": Name("refs", name)
        for name in ("%incdec.ptr", "@main", "!12", "#0", "$comdat", '%"a  b\\01"', "llvm.memcpy", "foo-bar", "a$b")
    },
    'calls:"llvm.memcpy"': Name("calls", "llvm.memcpy"),
    "refs:%incdec.*": Wildcard("refs", "%incdec.*"),
    r"path:a\*\(b?": Wildcard("path", r"a\*(b?"),
    'hist:"fix it"': Phrase("hist", ("fix", "it")),
    "path:src/main": Phrase("path", ("src", "main")),
    "path:/src/main": Phrase("path", ("src", "main")),
    'path:". c"': Phrase("path", (".", "c")),
    "path:c++": Word("path", "c++"),
    "path:*.c": Wildcard("path", "*.c"),
    "path:src/*/x.h": Wildcard("path", "src/*/x.h"),
    '{"a b" TO *]': WordRange("full", "a b", None, False, True),
    "lang:c++": Filter("lang", "c++"),
    "type:cxx": Filter("lang", "cxx"),
    'project:"My Tree"': Filter("project", "My Tree"),
    "branch:release/1.*": Filter("branch", "release/1.*"),
    "kind:function": Filter("kind", "function"),
    'text:"a->b[0]"': Text("a->b[0]"),
    r'text:"\"a\\b\n\""': Text(r'"a\b\n"'),
    'text:" “a”\xa0’ "': Text(" “a”\xa0’ "),
    'text:“puts("a")”': Text('puts("a")'),
    "(text:f(a[0]))": Text("f(a[0])"),
    r"re:/spin_\w+\(/": Regex(r"spin_\w+\("),
    "re:/a/b c/": Regex("a/b c"),
    r"(re:/a\/ b//)": Regex("a/ b/"),
    r're:"\"\\\d"': Regex(r'"\\\d'),
    'ir:"getelementptr(_, zext)"': Shape("getelementptr(_, zext)"),
}


@pytest.mark.parametrize(("typed", "leaf"), LEAVES.items())
def test_leaf(typed, leaf):
    assert parse_query(typed) == Query(leaf)


@pytest.mark.parametrize(
    ("typed", "printed"),
    {
        "Foo in:comment AND case:YES": "case:yes in:comment full:Foo",
        "lang:(c OR go) -project:old*": "+(lang:c OR lang:go) -project:old*",
        'a OR text:"b" AND c': 'full:a OR +text:"b" AND +full:c',
        r"calls:f path:a\(b": r"+calls:f +path:a\(b",
    }.items(),
)
def test_additions_print_so_that_they_read_back(typed, printed):
    assert format_query(parse_query(typed)) == printed


@pytest.mark.parametrize(
    ("typed", "clean"),
    {
        "“open socket”~2": '"open socket"~2',
        "„open socket“": '"open socket"',
        '"open socket”': '"open socket"',
        "\ufeffa\xa0OR\u3000b\u200b": "a OR b",
        '"a\xa0->\r\nb"': '"a -> b"',
        "a\r\n-b\n": "a -b",
        "cafe\u0301 path:e\u0301* re:/e\u0301/ text:e\u0301": "café path:é* re:/é/ text:é",
        "don’t": "don't",
        "a[“k”]\xa0= e\u0301\r\n": 'a["k"] = é',
    }.items(),
)
def test_queries_as_people_type_them(typed, clean):
    assert parse_query(typed).root == parse_query(clean).root


@pytest.mark.parametrize(
    ("typed", "printed"),
    {
        **{
            code: f'text:"{code}"'
            for code in ("foo()", "a[0]", "--flag", "++i", "foo AND", "/usr/bin", "/* why */", "// why", "a^b", "~T()")
        },
        '"foo': r'text:"\"foo"',
        "case: 3": 'text:"case: 3"',
        "def f(a, type: list[int])": 'text:"def f(a, type: list[int])"',
        "lang:c flush()": '+lang:c +text:"flush()"',
        "flush() -path:test case:yes": 'case:yes +text:"flush()" -path:test',
        "lang:(c OR go) AND f() NOT path:x": '+(lang:c OR lang:go) +text:"f()" -path:x',
        '"open lang:c': r'+text:"\"open" +lang:c',
        'a[0] = "of type:%d"': r'text:"a[0] = \"of type:%d\""',
        "if (a[0]) {\r\n\tf();\r\n": '+text:"if (a[0]) {" +text:"f();"',
    }.items(),
)
def test_pasted_code(typed, printed):
    query = parse_query(typed)
    assert format_query(query) == printed
    assert "Searched for the exact text" in query.notes[0]
    with pytest.raises(QueryError):
        parse_query(typed, strict=True)


@pytest.mark.parametrize(
    ("typed", "note"),
    {
        "x = -1": 'search for text:"x = -1"',
        "!ptr": 'search for text:"!ptr"',
        "-Wall": 'search for text:"-Wall"',
        "lang:c free(p)": 'search for +lang:c +text:"free(p)"',
        "type: int": 'search for text:"type: int"',
        "defz:foo": "Did you mean 'defs:'?",
        "lnag:c f()": "Did you mean 'lang:'?",
        "Path:src": "Did you mean 'path:'?",
        "file:main.c": "Did you mean 'path:'?",
        "a b OR c": "parentheses",
        "-a -b": "A query that only excludes",
        "a (NOT b)": "A group that only excludes",
        "foo.b*": "full:foo.b* matches nothing",
        "数量*": "full:数量* matches nothing",
    }.items(),
)
def test_note(typed, note):
    assert any(note in given for given in parse_query(typed).notes)


@pytest.mark.parametrize(
    "typed", ["a -b", "(a OR b) c", "a->b c", "std::vector", "https://x.example", "*:* -a", "a.b~1"]
)
def test_no_note(typed):
    assert parse_query(typed).notes == ()


@pytest.mark.parametrize(
    ("typed", "place", "cause"),
    [
        ("x defs:(a OR b", "(a OR b", "never closed"),
        ("f() defs:(a OR b", "(a OR b", "never closed"),
        ("(x OR defs:)", "defs:", "no value"),
        ("defs:f()", "(", "unexpected"),
        ("path:-test", "-", "cannot follow"),
        ("path:/", "/", "nothing to search for"),
        ("lang:c OR", "OR", "missing"),
        ("lang:/c.*/", "/c.*/", "no regex"),
        ('x text:"a', '"', "never closed"),
        ('text:""', '""', "empty"),
        ("text:(a)", "(", "group"),
        ("x re:/a", "/", "never closed"),
        ("re:a", "a", "slashes or quotes"),
        ("re://", "//", "empty"),
        (r"x re:/a\/\/b(c/", "(", "never closed"),
        ("x /a.*&b/", "&", "intersection"),
        ("/~a/", "~", "complement"),
        ("/[z-a]/", "z-a", "backwards"),
        ("refs:a~1.5", "1.5", "whole number"),
        ("case:maybe x", "case:maybe", "does not take"),
        ("(in:code x)", "in:code", "whole query"),
        ("-in:code x", "-in:code", "whole query"),
        ("case:no OR x", "case:no", "whole query"),
        ("case:yes x case:no", "case:no", "twice"),
        ("case:yes", "case:yes", "nothing to search for"),
        (" ", " ", "nothing to search for"),
        ("caf\udce9", "\udce9", "not valid Unicode"),
    ],
)
def test_error(typed, place, cause):
    with pytest.raises(QueryError, match=cause) as caught:
        parse_query(typed)
    assert typed[slice(*caught.value.span)] == place
    assert caught.value.hint


@pytest.mark.parametrize(
    ("limit", "build"),
    [
        (MAX_LENGTH, lambda size: "a" * size),
        (MAX_NESTING, lambda size: "(a " * size + ")" * size),
        (MAX_NESTING, lambda size: "/" + "(" * size + "a" + ")" * size + "/"),
        (MAX_TERMS, lambda size: "a " * size),
        (MAX_TERMS, lambda size: "f()\n" * size),
        (MAX_SLOP, lambda size: f'"a b"~{size}'),
        (MAX_BOOST, lambda size: f"full:a^{size}"),
    ],
)
def test_limit(limit, build):
    assert format_query(parse_query(build(limit)))
    with pytest.raises(QueryError, match=f"{limit:,}"):
        parse_query(build(limit + 1))


def test_exact_query():
    assert exact_query(' lang:c "e\u0301\\ ') == Query(Text(' lang:c "é\\ '))
    with pytest.raises(QueryError, match="nothing"):
        exact_query("")


@pytest.mark.parametrize(
    ("typed", "unset", "auto"),
    [
        ("Foo", False, True),
        ("hist:Foo", False, True),
        ("path:Src/a", False, True),
        ("foo*", False, False),
        ("[A TO b]", False, True),
        (r"/\W#@/", False, False),
        ("/A./", False, True),
        ("defs:foo", True, False),
        ("refs:%Foo", True, True),
        ("calls:foo~", True, False),
        ("ir:add", True, False),
        ("text:foo", False, False),
        ("text:Été", True, True),
        (r"re:/\S+/", False, False),
        ("re:/aB/", True, True),
    ],
)
def test_case(typed, unset, auto):
    leaf = parse_query(typed).root
    assert [respects_case(case, leaf) for case in (None, "auto", "yes", "no")] == [unset, auto, True, False]


@pytest.mark.parametrize("case", [None, "auto", "yes", "no"])
def test_case_leaves_filters_alone(case):
    assert respects_case(case, Filter("project", "a"))
    assert not respects_case(case, Filter("lang", "C"))
