"""Reads a fragment of code as ast-grep patterns, and tells what text a match must hold.

A grammar parses files, not fragments: at the top of a C file, `f($A)` is a type. So the fragment is put into each of
its language's *contexts*, such as `void f() { return …; }`. Where that parses, and one node covers just the fragment,
the context and the node's kind are a *reading*: what ast-grep calls a pattern's `context` and `selector`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ast_grep_py import Pattern, Rule, SgNode, SgRoot

from codeloupe.errors import QueryError
from codeloupe.text import Span


class Grammar(NamedTuple):
    """In a context, `…` stands for the fragment."""

    name: str
    """As ast-grep spells it."""
    sigil: str = "µ"
    """What ast-grep puts for a variable's `$`, to make it a name of the language."""
    expression: str = ""
    """The context to try first, where an expression on its own would be taken for something else."""
    statements: Sequence[str] = ("…",)
    members: Sequence[str] = ()
    """Where a declaration is another kind of node, as a field is. Such a reading counts beside the statement's."""
    parts: Sequence[str] = ()
    """For what can stand only inside something else, such as a `case`."""
    example: str = "f($A, $$$REST)"


_CLASS = "class C {\n…\n}"
_CASE, _CATCH = "switch (x) {\n…\n}", "try {} …"

_C = Grammar(
    "c",
    "\U00010000",
    "void f() { return …; }",
    ("void f() {\n…\n}", "…\n"),
    ("struct s {\n…\n};",),
    ("int x[] = { … };", "void f(…);", f"void f() {{ {_CATCH} }}"),
)
_JAVASCRIPT = Grammar(
    "javascript",
    "$",
    members=(_CLASS,),
    parts=("x = { … }", _CASE, _CATCH, "…\nclass C {}", "interface I {\n…\n}", "function f(…) {}", "let x: …"),
)
_PYTHON = Grammar("python", parts=("…\ndef f(): pass", "try: pass\n…", "if x: pass\n…", "{…}", "f(…)", "def f(…): 0"))
_CSS = Grammar("css", "_", statements=("a { … }", "…"), parts=("a { b: …; }",), example="color: $VALUE")
_HCL = Grammar("hcl", parts=("x = …",), example="name = $VALUE")

GRAMMARS = {
    "c": _C,
    "cpp": _C._replace(name="cpp"),
    "csharp": Grammar(
        "csharp",
        statements=("…", "class C { void f() {\n…\n} }"),
        members=(_CLASS,),
        parts=("x = …;", _CASE, _CATCH, "…\nclass C {}"),
    ),
    "css": _CSS,
    "dart": Grammar("dart", "$", statements=("void f() {\n…\n}", "…"), members=(_CLASS,)),
    "elixir": Grammar("elixir"),
    "go": Grammar(
        "go",
        expression="func f() { _ = … }",
        statements=("…\n", "func f() {\n…\n}"),
        parts=(
            "var x = T{…}\n",
            "type T struct {\n…\n}\n",
            "func f() { switch {\n…\n} }",
            "func f() { select {\n…\n} }",
        ),
    ),
    "haskell": Grammar("haskell", expression="x = …", example="f $A $B"),
    "hcl": _HCL,
    "html": Grammar("html", "z", example="<a href=$URL>$$$TEXT</a>"),
    "java": Grammar(
        "java", "$", members=(_CLASS,), parts=("x = …;", _CASE, _CATCH, "…\nclass C {}", "void f(…) {}", "… x;")
    ),
    "javascript": _JAVASCRIPT,
    "json": Grammar("json", "$", parts=("{…}",), example='"name": "$VALUE"'),
    "kotlin": Grammar("kotlin", members=(_CLASS,), parts=("when (x) {\n…\n}", _CATCH, "…\nclass C")),
    "lua": Grammar("lua", "$", parts=("x = …", "x = {…}")),
    "markdown": Grammar("markdown", "$", statements=("…\n",), example="# $TITLE"),
    "php": Grammar(
        "php",
        statements=("<?php …",),
        members=(f"<?php {_CLASS}",),
        parts=(f"<?php {_CASE}", f"<?php {_CATCH}", "<?php […];"),
    ),
    "python": _PYTHON,
    "ruby": Grammar("ruby", parts=("x = { … }", "case x\n…\nend", "begin\n…\nend")),
    "rust": Grammar(
        "rust",
        statements=("…", "fn f() {\n…\n}"),
        parts=("struct S { … }", "match x { … }", "S { … };", "type T = …;", "fn f(…) {}"),
    ),
    "scala": Grammar("scala", "$", parts=("x match {\n…\n}",)),
    "scss": _CSS,
    "shell": Grammar("bash", "$", example="grep $PATTERN $FILE"),
    "starlark": _PYTHON,
    "swift": Grammar("swift", members=(_CLASS,), parts=(_CASE,)),
    "terraform": _HCL,
    "tsx": _JAVASCRIPT._replace(name="tsx"),
    "typescript": _JAVASCRIPT._replace(name="typescript"),
    "yaml": Grammar("yaml", "$", example="name: $VALUE"),
    "zig": Grammar("zig", "_", statements=("fn f() void {\n…\n}", "…"), parts=("const x = …;",)),
}
"""By our names of languages."""

VARIABLE = re.compile(r"\${1,3}[A-Z_][A-Z_0-9]*|\$\$\$")
# Where only a name can stand, tree-sitter takes a keyword for one.
_STATEMENT_WORDS = {"if", "else", "for", "while", "switch", "catch"}
_DECLARATION = re.compile("declaration|definition")
# `a * b` is a product and `a *b` a pointer, though C's grammar can read either as both.
_SPACED_OPERATOR = re.compile(r"\S+\s+[*&]+\s[^=]*")


class Token(NamedTuple):
    """Text that every match holds."""

    text: str
    is_name: bool
    """Then it is a whole word there. The `foo` of the string `"\\nfoo"` is not."""
    is_keyword: bool
    """Then its case may differ, as in PHP."""


class Reading(NamedTuple):
    rule: Rule
    kind: str
    tokens: frozenset[Token]


class _Misfit(Exception):
    """Why a fragment does not fit a context. The one with the highest `rank` tells the user most."""

    def __init__(self, rank: int, message: str, span: Span) -> None:
        self.rank, self.message, self.span = rank, message, span


def read_pattern(pattern: str, language: str) -> list[Reading]:
    """The readings of a fragment, at least one. A node matches if it fits any."""
    grammar, misfits = GRAMMARS[language], list[_Misfit]()

    def first(contexts: Sequence[str], endings: Sequence[str] = ("", ";")) -> list[Reading]:
        for context, ending in product(filter(None, contexts), endings):
            try:
                return [_read(pattern, grammar, context, ending)]
            except _Misfit as misfit:
                misfits.append(misfit)
        return []

    if VARIABLE.fullmatch(pattern) and not pattern.startswith("$$$"):
        return [Reading(Rule(pattern=pattern), "", frozenset())]
    if language == "cpp" and (readings := _read_cpp_function(pattern)):
        return readings
    if readings := first([grammar.expression], [""]):
        if not _SPACED_OPERATOR.fullmatch(pattern):
            readings += [each for each in first(grammar.statements[:1], [";"]) if each.kind == "declaration"]
        return readings
    readings = first(grammar.statements)
    if not readings or _DECLARATION.search(readings[0].kind):
        readings += first(grammar.members)
    if not readings or readings[0].kind == "labeled_statement":  # `a: $B` more often means a key and its value.
        readings += first(grammar.parts, [""])
    if readings:
        return readings
    misfit = _unpaired_bracket(pattern) or max(misfits, key=lambda each: (each.rank, each.span[0]))
    raise QueryError(
        f"the pattern is not valid in {language}: {misfit.message}",
        span=misfit.span,
        hint=f"Write one whole expression, statement or definition, such as {grammar.example}. $A and $_ stand for one "
        "node, and $$$REST for any number. Variables are in capitals.",
    )


def _read(pattern: str, grammar: Grammar, context: str, ending: str) -> Reading:
    before, after = context.split("…")
    root = _parse(before + pattern + ending + after, grammar)

    def place(node: SgNode) -> Span:
        """In the pattern, without the white space at the node's ends."""
        text, start = node.text(), node.range().start.index - len(before)
        return start + len(text) - len(text.lstrip()), start + len(text.rstrip())

    def is_variable(node: SgNode) -> bool:
        start, end = place(node)
        return 0 <= start < end <= len(pattern) and VARIABLE.fullmatch(pattern, start, end) is not None

    def misfit(rank: int, message: str, node: SgNode) -> _Misfit:
        start, end = place(node)
        start = max(0, min(start, len(pattern) - 1))
        return _Misfit(rank, message, (start, max(start + 1, min(end, len(pattern)))))

    def walk(top: SgNode) -> Iterator[SgNode]:
        """Parents first. A variable is a leaf, even where the grammar takes it for an error, as in `{ $$$BODY }`."""
        pending = [top]
        while pending:
            yield (node := pending.pop())
            pending += [] if is_variable(node) else reversed(node.children())

    def stands_for_items(node: SgNode) -> bool:
        """Of a block or list, where a bare name is an error that ast-grep overlooks."""
        head = pattern[: place(node)[0]].rstrip()
        return is_variable(node) and (node.text().startswith(grammar.sigil * 3) or head.endswith(tuple("{;}[,")))

    nodes = list(walk(root))
    for node in reversed(nodes):
        if node.kind() == "ERROR" and not stands_for_items(node):
            raise misfit(0, "this part cannot be read", node)
        if node.kind().endswith("identifier") and place(node)[0] == 0 and node.text() in _STATEMENT_WORDS:
            raise misfit(0, "this statement is not whole", node)
        if _is_missing(node):
            raise misfit(0, "something is missing here", node)

    for end in (len(pattern), len(pattern) + len(ending)):
        if covering := [node for node in nodes[1:] if node.is_named() and place(node) == (0, end)]:
            break
    else:
        raise _Misfit(1, "it is not one expression, statement or definition", (0, len(pattern)))
    selected = covering[-1]
    # A selector picks the first node of its kind, which may be the context's own.
    if selected.kind() == "ERROR" or place(next(node for node in nodes if node.kind() == selected.kind()))[0] != 0:
        raise _Misfit(-1, "this part cannot be read", (0, len(pattern)))

    tokens = set()
    for leaf in (node for node in walk(selected) if node.is_leaf() and not is_variable(node)):
        if grammar.sigil != "$" and VARIABLE.search(pattern, *place(leaf)):
            raise misfit(2, "a variable stands for a whole node, not for a part of a name or string", leaf)
        if token := _token(leaf, grammar):
            tokens.add(token)

    rule = _selecting(selected.kind(), before + pattern + ending + after)
    try:
        root.find(**rule)
    except RuntimeError:
        raise _Misfit(1, "it is not one expression, statement or definition", (0, len(pattern))) from None
    return Reading(rule, selected.kind(), frozenset(tokens))


def _parse(source: str, grammar: Grammar) -> SgNode:
    """As ast-grep parses a pattern."""
    code = VARIABLE.sub(lambda variable: variable[0].replace("$", grammar.sigil), source)
    return SgRoot(code, grammar.name).root()


def _selecting(kind: str, context: str) -> Rule:
    return Rule(pattern=Pattern(context=context, selector=kind, strictness="smart"))


def _read_cpp_function(pattern: str) -> list[Reading]:
    """In any context `void f() { $$$BODY }` is a variable with an initialiser, so its parts are matched one by one."""
    head, brace, body = pattern.rpartition("{")
    if not brace or not body.endswith("}") or not VARIABLE.fullmatch(body[:-1].strip()):
        return []
    readings, grammar = [], GRAMMARS["cpp"]
    for context in ("…", "struct {\n…\n};"):
        try:
            reading = _read(head + "{;}", grammar, context, "")
        except _Misfit:
            continue
        source = context.replace("…", head + "{;}")
        if reading.kind != "function_definition" or not (function := _parse(source, grammar).find(kind=reading.kind)):
            continue
        parts = []
        for child in function.named_children()[:-1]:
            text = source[child.range().start.index : child.range().end.index]
            if VARIABLE.fullmatch(text):
                parts.append(Rule(pattern=text))
            else:
                parts.append(Rule(regex=f"^{text}$") if text.isidentifier() else _selecting(child.kind(), source))
        parts.append(_selecting("compound_statement", "if (x) {" + body))
        children = [Rule(has={"all": [part], "nthChild": number}) for number, part in enumerate(parts, 1)]
        readings.append(reading._replace(rule=Rule(kind=reading.kind, all=children)))
    return readings


def _is_missing(node: SgNode) -> bool:
    """Whether the parser made it up. ast-grep drops such nodes from a pattern, which is harmless for a `;`."""
    kind = node.kind()
    return node.is_leaf() and not node.text() and kind != ";" and not kind.endswith(("content", "body", "block"))


def _token(leaf: SgNode, grammar: Grammar) -> Token | None:
    """ast-grep compares a named leaf by its text and any other by its kind, and may pass over comments."""
    text, kind = leaf.text(), leaf.kind()
    if "comment" in kind or re.fullmatch(rf"{re.escape(grammar.sigil)}+[A-Z_0-9]*", text):
        return None
    if leaf.is_named():
        is_name = kind.endswith("identifier") and text.isascii() and text.isidentifier()
        return Token(max(text.split("\n"), key=len), is_name, False) if text.strip() else None
    # A keyword is passed over after `$$$`, and the parser may make up a closing one that a file lacks.
    before = leaf.prev()
    is_sure = before is None or (leaf.next() is not None and grammar.sigil * 3 not in "".join(_texts_before(leaf)))
    return Token(text, False, True) if is_sure and text == kind and text.isalpha() else None


def _texts_before(leaf: SgNode) -> Iterator[str]:
    """Of its siblings, back to the nearest named one."""
    node = leaf.prev()
    while node:
        yield node.text()
        node = None if node.is_named() else node.prev()


def _unpaired_bracket(pattern: str) -> _Misfit | None:
    """The parser blames the whole pattern for these."""
    opened: list[re.Match[str]] = []
    for mark in re.finditer(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|[][(){}]""", pattern):
        if mark[0] in "([{":
            opened.append(mark)
        elif mark[0] in ")]}" and (not opened or opened.pop()[0] + mark[0] not in ("()", "[]", "{}")):
            return _Misfit(0, f"this '{mark[0]}' has no partner", mark.span())
    return _Misfit(0, f"this '{opened[-1][0]}' is never closed", opened[-1].span()) if opened else None
