"""Names that are declared in passing: type parameters, patterns, and fields that a constructor makes."""

import pytest

from codeloupe.navigation.definitions import definitions
from pointing import position

# The file, its text, the use, and the definition.
CASES = [
    ("a.py", "def f[T](a: T): pass", "a: ^T", "[^T]"),
    ("b.py", "def f(n):\n match n:\n  case [*more]: g(more)", "g(^more", "*^more"),
    ("c.py", "def f(n):\n match n:\n  case str() as s: g(s)", "g(^s", "as ^s"),
    ("a.java", "class A<T> { T item; }", "^T item", "<^T>"),
    ("a.cs", "class A { T F<T>() {} }", "^T F", "<^T>"),
    ("a.rs", "fn f<T>(a: T) {}", "a: ^T", "<^T>"),
    ("a.ts", "type A<T> = T[];\ntype T = 1;\nlet a: T;", "= ^T[", "<^T>"),
    ("b.ts", "type A<U> = U[];\ntype U = 1;\nlet a: U;", "a: ^U", "^U = 1"),
    ("c.ts", "class A { constructor(private repo: R) {} f() { this.repo; } }", "this.^repo", "^repo:"),
    ("a.js", "class A { constructor() { this.n = 0; } f() { this.n++; } }", "^n++", "^n = 0"),
    ("b.js", "class B { constructor() { this.go = this.go.bind(this); } go() {} }", "^go.bind", "^go() {"),
    ("a.rb", "class A\n def a; @size = 1; end\n def b; g(@size); end\nend", "g(@^size", "^@size = 1"),
    ("a.php", "<?php class A { function __construct(private $r) {} function f() { $this->r; } }", ">^r", "$^r)"),
    ("a.go", "package a\nfunc f[T any](a T) {}", "a ^T", "[^T"),
    ("b.go", "package a\nfunc g(k int) { use(map[int]int{k: 2}) }", "{^k", "(^k int"),
    ("c.go", "package a\ntype P struct{ w int }\nfunc h(w int) { use(P{w: 2}) }", "P{^w", "{ ^w"),
    ("a.swift", "func f(a: Int?) { if let a = a { g(a) } }", "= ^a", "f(^a"),
    ("a.kt", "interface A { fun go() }\nfun <T> f(a: A, b: T) = a.go()", "a.^go", "fun ^go"),
    ("b.kt", "fun <T> h(b: T) = 1", "b: ^T", "<^T>"),
    ("a.cpp", "template <class T> class API_MACRO Vec;\nclass Vec {};\nVec v;", "^Vec v", "^Vec {"),
]


@pytest.fixture(scope="module")
def tree(tree_of):
    return tree_of({path: text + "\n" for path, text, _, _ in CASES})


@pytest.mark.parametrize(("path", "text", "use", "definition"), CASES, ids=[case[0] for case in CASES])
def test_the_use_leads_to_the_declaration(tree, path, text, use, definition):
    found = definitions(*tree.at(path, use))
    best = [(each.path, each.line, each.column) for each in found.locations[: found.best]]
    assert best == [(path, *position(text, definition))]
