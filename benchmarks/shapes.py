"""Source text of shapes that make careless readers quadratic: deep nesting, long chains, and things left open.

A shape is `(opening, middle, closing)`. Its text at size N is N openings, the middle, and N closings, with each `§`
replaced by a running number. It is placed in the body of a function of the language.
"""

_C_BODY = ("void f(int a) {\n", ";\n}\n")
_C_NESTS = ("if (a) { int a§ = a;\n", "}\n")
_JS = ("function f(a) {\n", "\n}\n"), ("function f§(a) { var b = a;\n", "}\n")
# Each language's text around a statement, and the opening and closing of a nested function or block.
FRAMES = {
    "c": (_C_BODY, _C_NESTS),
    "cpp": (_C_BODY, ("auto f§ = [&](int a) { a;\n", "};\n")),
    "csharp": (("class A { void F(int a) {\n", ";\n} }\n"), ("void F§(int a) { var b = a;\n", "}\n")),
    "go": (("package p\nfunc f(a int) {\n", "\n}\n"), ("f§ := func(a int) { b := a\n", "}\n")),
    "java": (("class A { void f(int a) {\n", ";\n} }\n"), ("class B§ { void f(int a) { int b = a;\n", "} }\n")),
    "javascript": _JS,
    "kotlin": (("fun f(a: Int) {\n", "\n}\n"), ("fun f§(a: Int) { val b = a\n", "}\n")),
    "lua": (("function f(a)\n", "\nend\n"), ("local function f§(a) b§ = a\n", "end\n")),
    "php": (("<?php function f($a) {\n", ";\n}\n"), ("function f§($a) { $b = $a;\n", "}\n")),
    "python": (("def f(a):\n    ", "\n"), ("lambda a§: (b§ := ", ")")),
    "ruby": (("def f(a)\n", "\nend\n"), ("a.each do |a§| b§ = a\n", "end\n")),
    "rust": (("fn f(a: u8) {\n", ";\n}\n"), ("fn f§(a: u8) { let b = a;\n", "}\n")),
    "scala": (("def f(a: Int) = {\n", "\n}\n"), ("def f§(a: Int) = { val b = a\n", "}\n")),
    "shell": (("f() {\n", "\n}\n"), ("f§() { b§=$a\n", "}\n")),
    "swift": (("func f(a: Int) {\n", "\n}\n"), ("func f§(a: Int) { let b = a\n", "}\n")),
    "tsx": _JS,
    "typescript": _JS,
    "llvm": (("define void @f(i32 %a) {\n  %x = call i32 @g", "\n}\n"), ("define void @f§() {\nb§:\n", "}\n")),
    "mir": (("---\nname: f\nbody: |\n", "\n...\n"), ("  bb.§:\n", "")),
    "mlir": (("func.func @f(%a: i32) {\n", "\n}\n"), ("module @m§ {\nfunc.func @f(\n", "}\n")),
    "tablegen": (("class A {\n", ";\n}\n"), ("multiclass M§ { def d : A;\n", "}\n")),
}
_PLAIN_FRAME = (("", "\n"), ("sub f§ {\n", "}\n"))

SHAPES = {
    "parentheses": ("(", "a", ")"),
    "brackets": ("[", "a", "]"),
    "braces": ("{", "a", "}"),
    "angles": ("A<", "a", ">"),
    "nested calls": ("f(", "a", ")"),
    "call chain": ("", "a", ".f§()"),
    "curried calls": ("", "f", "(a)"),
    "member chain": ("", "a", ".b"),
    "scoped name": ("a::", "b", ""),
    "sum": ("a + ", "a", ""),
    "assignments": ("a§ = ", "a", ""),
    "conditionals": ("a ? b : ", "c", ""),
    "else if": ("if (a) { b(); } else ", "{}", ""),
    "loops": ("for (int i§ = 0; i < a; i++) ", "f()", ""),
    "arrows": ("a§ => ", "a", ""),
    "list": ("a§, ", "a = b", ""),
    "words": ("a ", "a", ""),
    "one word": ("aaaa", "", ""),
    "spaces": ("    ", "a", ""),
    "blank lines": ("\n", "a", ""),
    "statements": ("int a§ = f(a); ", "a", ""),
    "definitions on one line": ("def f§; sub g§ {} x§: y§=1; ", "", ""),
    "classes": ("class A§ { ", "", "};"),
    "structs": ("struct { ", "int a;", "} b;"),
    "comments": ("// a\n# a\n", "a", ""),
    "annotations": ("@a§\n", "class A {}", ""),
    "interpolations": ('"${', "a", '}"'),
    "directives": ("#if A§\n", "a", "#else\n#endif\n"),
    **{f"open {mark.strip()}": (mark, "", "") for mark in ("(", "[", "{", "a<", "f(a, ", "/* ", '"', '\\"', "'", "`")},
    **{f"stray {mark.strip()}": (mark, "", "") for mark in (")", "}", ";", "*", "-", "\\\n", "%a ", "a:", "<<A ")},
}


def shapes_for(language):
    return {"nested functions": (_frame(language)[1][0], "", _frame(language)[1][1]), **SHAPES}


def text_of(language, shape, size):
    opening, middle, closing = shapes_for(language)[shape]
    before, after = _frame(language)[0]
    opened, closed = ("".join(part.replace("§", str(number)) for number in range(size)) for part in (opening, closing))
    return f"{before}{opened}{middle}{closed}{after}".encode()


def _frame(language):
    return FRAMES.get(language, _PLAIN_FRAME)
