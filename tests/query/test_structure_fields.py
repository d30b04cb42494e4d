"""The grammar of `function:`, of the fields of tests, and of shapes."""

import pytest

from codeloupe.errors import QueryError
from codeloupe.query import Boxes, format_query, parse_query
from codeloupe.query.tree import Code, Shape, Text, Word, wanted_leaves


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("function:lock", "function:(full:lock)"),
        ("function:calls:lock^2", "(function:(calls:lock))^2.0"),
        ("function:(calls:a -calls:b)", "function:(+calls:a -calls:b)"),
        ("in:code function:(a in:comment) b", "in:code +function:(in:comment full:a) +full:b"),
        ("refs:(a function:(b OR c))", "+refs:a +function:(full:b OR full:c)"),
        ('run:"+zbb" check:cpop', '+run:full:"+zbb" +check:full:cpop'),
        ("run:-o2", 'run:full:"-o2"'),
        ("run:(a -text:b)", 'run:(+full:a -text:"b")'),
        (r"check:/a\.b/", r"check:re:/a\.b/"),
        ("check:a^3", "(check:full:a)^3.0"),
        ("pass:(licm OR gvn) -triple:x86* tool:llc", "+(pass:licm OR pass:gvn) -triple:x86* +tool:llc"),
        ("like:add(_,1) expects:sub ast:f($A)", '+like:"add(_,1)" +expects:"sub" +ast:"f($A)"'),
        ('like:"%a = call @\\"f g\\"()\n  ret %a"', 'like:"%a = call @\\"f g\\"()\n  ret %a"'),
    ],
)
def test_a_query_is_printed_so_that_it_reads_back(typed, printed):
    query = parse_query(typed, strict=True)
    assert format_query(query) == printed
    assert parse_query(printed, strict=True) == query


@pytest.mark.parametrize(
    "pasted",
    [
        "CHECK: ret",
        "; RUN: opt -S",
        "function: foo",
        "check::x",
        "run: make test",
        "first pass:",
        "f(tool: x)",
        "ast::Expr",
    ],
)
def test_pasted_text_stays_text(pasted):
    leaves = list(wanted_leaves(parse_query(pasted).root))
    assert leaves and all(isinstance(leaf, Word | Code | Text) for leaf in leaves)
    assert not any(f"{field}:(" in format_query(parse_query(pasted)) for field in ("function", "run", "check"))


@pytest.mark.parametrize(
    ("typed", "fault", "hint"),
    [
        ("function:(a b", "(a b", "Add ')'"),
        ("function:-a", "-", "Write -function:"),
        ("function:in:code", "in:", "Put it first"),
        ("function:(a (in:code b))", "in:code", "Put it first"),
        ("function:(a case:yes)", "case:yes", "Put it first"),
        ("check:(a defs:b)", "defs:", "check:… defs:…"),
        ("run:function:a", "function:", "run:… function:…"),
        ("check:/(a/", "(", ""),
        ("like:(a b)", "(", 'like:"(…)"'),
        ('ast:"f(', '"', "closing"),
        ("pass:/a/", "/a/", "pass:(a* OR b)"),
    ],
)
def test_a_mistake_is_an_error_at_its_place(typed, fault, hint):
    with pytest.raises(QueryError) as caught:
        parse_query(typed)
    assert typed[slice(*caught.value.span)] == fault
    assert hint in caught.value.hint


def test_prefixes_nest_no_deeper_than_groups():
    with pytest.raises(QueryError, match="nest"):
        parse_query("function:" * 1000 + "a")


def test_a_place_in_a_pattern_is_found_in_the_query_past_its_escapes():
    typed = r'x like:"@\"a\\b\" oops \n"'
    [_, shape] = wanted_leaves(parse_query(typed).root)
    start = shape.pattern.index("oops")
    assert typed[slice(*shape.place((start, start + 4)))] == "oops"
    assert typed[slice(*shape.place(None))] == typed[8:-1]


def test_the_box_for_ir_is_a_pattern_as_it_stands():
    pasted = '%a = call @"f g"()\r\nret %a'
    assert Boxes({"like": pasted}).query().root == Shape(pasted, "like")
