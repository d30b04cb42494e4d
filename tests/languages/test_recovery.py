"""Syntax that a grammar lacks does not lose the definitions around it."""

import pytest

from codeloupe.languages import Analyser, load_symbols


@pytest.fixture(scope="module")
def read():
    def read(language, source):
        analysis = analyser.analyse(language, "file", source.encode())
        symbols = load_symbols(language, analysis.packed)
        names = {each.start: source[each.start : each.end] for each in symbols.shared_definitions()}
        found = [names.get(each.parent, "") + "." + names[each.start] for each in symbols.shared_definitions()]
        return " ".join(each.lstrip(".") for each in found), analysis.problem

    with Analyser() as analyser:
        yield read


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("class A {\n    fun f() {\n        open()\n    }\n    fun g() {}\n}\n", "A A.f A.g"),
        ("class A {\n    fun suspend(n: Int): Int { return n }\n    fun g() {}\n}\n", "A A.suspend A.g"),
        ("fun f() {\n" + '    val a = 1\n    get("/") { b() }\n' * 200 + "}\nfun g() {}\n", "f g"),
        ("class A { fun f() }\nfun g() {}\n", "A A.f g"),
    ],
    ids=["call", "method", "many", "one line"],
)
def test_a_keyword_as_a_name_loses_nothing(read, source, expected):
    assert read("kotlin", source) == (expected, None)


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        (
            "kotlin",
            "fun f(x: Any) = when (x) {\n    is A if x.b -> 1\n    is B if x.c -> 1\n    else -> 2\n}\nfun g() {}\n",
            "f g",
        ),
        ("kotlin", "class A {\n    context(log: Logger)\n    fun f() {}\n    fun g() {}\n}\n", "A A.f A.g"),
        ("kotlin", 'val price = $$"cost: $5"\nfun g() {}\n', "price g"),
        ("kotlin", 'val a = $$"""\n  $b {\n"""\nfun g() {}\n', "a g"),
        (
            "csharp",
            "class A {\n  extension(string s) {\n    int F() => 1;\n  }\n  void G() {}\n}\nclass B {}\n",
            "A A.G B",
        ),
        ("csharp", "class A(int x) : B(x) {\n  int[] a = [1, ..b];\n  void G() {}\n}\nclass C {}\n", "A A.a A.G C"),
        ("swift", "struct A: ~Copyable {\n  func f() throws(E) {}\n  func g() {}\n}\nfunc h() {}\n", "A A.f A.g h"),
        (
            "php",
            "<?php\nclass A {\n  function f() {\n    $a = $b |> g(...) @@ {;\n  }\n  function g() {}\n}\n",
            "A A.f A.g",
        ),
        ("ruby", "class A\n  def f\n    x = @@ ( [\n  end\n  def g\n  end\nend\n", "A A.f A.g"),
        ("scala", "class A {\n  def f = {\n    val x = ) (\n  }\n  def g = 1\n}\n", "A A.f A.g"),
        ("shell", "f() {\n  echo ${(j:,:)a} *(.N) ${${b}\n}\ng() { :; }\n", "f g"),
    ],
)
def test_definitions_outlast_unknown_syntax(read, language, source, expected):
    assert set(expected.split()) <= set(read(language, source)[0].split())


def test_what_stays_unread_is_reported(read):
    found, problem = read("kotlin", 'fun f() {}\nclass @ ) "fun no" fun g( {\n')
    assert found == "f g"
    assert "from line 2" in problem
