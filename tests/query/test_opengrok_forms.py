"""OpenGrok's syntax: what we read and print as it does, and where we depart on purpose."""

import pytest

from codeloupe.errors import QueryError
from codeloupe.query import format_query, parse_boxes, parse_query

AS_OPENGROK = {
    "Stack": "full:stack",
    "(stack)": "full:stack",
    '"stack"': "full:stack",
    "+foo": "+full:foo",
    "foo bar": "+full:foo +full:bar",
    "foo OR bar": "full:foo full:bar",
    "foo || bar": "full:foo full:bar",
    "foo and bar": "+full:foo +full:and +full:bar",
    "ORDER ANDROID NOTE": "+full:order +full:android +full:note",
    "a b OR c": "+full:a full:b full:c",
    "a AND b OR c": "+full:a full:b full:c",
    "a OR b AND c": "full:a +full:b +full:c",
    "a -b": "+full:a -full:b",
    "a NOT b": "+full:a -full:b",
    "a && !b": "+full:a -full:b",
    "a OR -b": "full:a -full:b",
    "-a OR b": "-full:a full:b",
    "(a OR b) c": "+(full:a full:b) +full:c",
    "defs:Foo refs:(A OR B)": "+defs:Foo +(refs:A refs:B)",
    "defs: Foo": "defs:Foo",
    "defs:(A refs:B)": "+defs:A +refs:B",
    '"Foo Bar"': 'full:"foo bar"',
    '"Foo Bar"~3': 'full:"foo bar"~3',
    "Foo*": "full:foo*",
    "*Foo": "full:*foo",
    "te?t": "full:te?t",
    "*": "full:*",
    "foo.b*": "full:foo.b*",
    "refs:Foo*": "refs:Foo*",
    "*:*": "*:*",
    "Foo~": "full:foo~2",
    "foo~5": "full:foo~2",
    "foo~1": "full:foo~1",
    "foo~0.8": "full:foo~0",
    "foobar~0.5": "full:foobar~2",
    "/Ma[A-Z]+/": "full:/ma[a-z]+/",
    "[A TO c]": "full:[a TO c]",
    "{a TO c]": "full:{a TO c]",
    "foo^4 bar": "+(full:foo)^4.0 +full:bar",
    "(a b)^0.5": "(+full:a +full:b)^0.5",
    r"\u0041b": "full:ab",
    "foo(x)": "+full:foo +full:x",
    "type:C foo": "+type:c +full:foo",
}

DEPARTURES = {
    "foo.bar baz": '+full:"foo.bar" +full:baz',
    "foo.bar -x": '+full:"foo.bar" -full:x',
    "foo-bar": 'full:"foo-bar"',
    "foo->bar": 'full:"foo->bar"',
    "foo - bar": '+full:foo +full:"-" +full:bar',
    "a != b": '+full:a +full:"!=" +full:b',
    "std::vector": 'full:"std::vector"',
    '"foo->bar"': 'full:"foo->bar"',
    r"foo\(\)": 'full:"foo()"',
    "foo ;": '+full:foo +full:";"',
    ";": 'full:";"',
    "a/b": 'full:"a/b"',
    "a/b/c": 'full:"a/b/c"',
    "0x1F": "full:0x1f",
    "[* TO c]": "full:[* TO c]",
    "nosuch:x": 'full:"nosuch:x"',
    r"/\W\w/": r"full:/\W\w/",
}

BOXES = [
    ({"defs": "Foo::bar"}, "defs:Foo::bar"),
    ({"defs": "Foo::bar -x"}, "+defs:Foo::bar -defs:x"),
    ({"path": '"src/Main.c"'}, 'path:"src main . c"'),
    ({"path": '". c"'}, 'path:". c"'),
    ({"path": "*.c"}, "path:*.c"),
    ({"path": "/src/"}, "path:/src/"),
    ({"path": "/src"}, "path:src"),
    ({"path": "a /src/"}, "+path:a +path:src"),
    ({"path": "defs:x"}, "path:defs:x"),
    ({"refs": "/A.*/"}, "refs:/A.*/"),
    ({"full": "a OR b", "path": "src -test"}, "+(full:a full:b) +path:src -path:test"),
    ({"full": "a", "path": "-test"}, "+full:a -path:test"),
    ({"full": "a b OR c", "type": "c OR cxx"}, "+full:a full:b full:c +(type:c type:cxx)"),
    ({"full": "a OR b", "path": "", "defs": " "}, "full:a full:b"),
    ({"full": "defs:A\tb\n", "sort": "fullpath"}, "+defs:A +full:b"),
    (
        {"type": "C", "refs": "R", "path": "P", "hist": "H", "full": "F", "defs": "D"},
        "+defs:D +full:f +hist:h +path:p +refs:R +type:c",
    ),
]

BOX_DEPARTURES = [
    ({"path": "src/Main.c"}, 'path:"src main . c"'),
    ({"path": "/src/main/"}, 'path:"src main"'),
    ({"path": r"src\/main"}, 'path:"src main"'),
    ({"hist": "the"}, "hist:the"),
    ({"hist": '"fix the bug"'}, 'hist:"fix the bug"'),
    ({"hist": "path:x"}, 'hist:"path:x"'),
    ({"defs": "Foo::bar baz"}, "+defs:Foo::bar +defs:baz"),
    ({"full": "case:yes", "path": "Src"}, "case:yes path:Src"),
    ({"full": "flush()", "type": "c"}, '+text:"flush()" +type:c'),
]


@pytest.mark.parametrize(("typed", "printed"), [*AS_OPENGROK.items(), *DEPARTURES.items()])
def test_printed_form(typed, printed):
    assert format_query(parse_query(typed, strict=True)) == printed
    assert format_query(parse_query(typed)) == printed
    assert format_query(parse_boxes({"full": typed})) == printed


@pytest.mark.parametrize(("boxes", "printed"), BOXES + BOX_DEPARTURES)
def test_boxes(boxes, printed):
    assert format_query(parse_boxes(boxes)) == printed


@pytest.mark.parametrize("typed", ["foo()", "a[0]", '"foo', "foo AND", "--x", "foo\\"])
def test_its_parse_errors_are_errors_when_strict(typed):
    with pytest.raises(QueryError):
        parse_query(typed, strict=True)
    with pytest.raises(QueryError):
        parse_boxes({"full": typed}, strict=True)


@pytest.mark.parametrize("boxes", [{}, {"full": "", "defs": ""}, {"path": " "}, {"full": "case:no"}])
def test_all_boxes_empty(boxes):
    with pytest.raises(QueryError, match="nothing to search for"):
        parse_boxes(boxes)


def test_a_box_of_spaces_is_an_error_when_strict():
    with pytest.raises(QueryError, match="File Path"):
        parse_boxes({"full": "a", "path": " "}, strict=True)


def test_an_error_names_its_box_and_points_into_it():
    with pytest.raises(QueryError, match=r"^Definition: ") as caught:
        parse_boxes({"full": "something", "defs": "x (a"})
    assert caught.value.span == (2, 4)
