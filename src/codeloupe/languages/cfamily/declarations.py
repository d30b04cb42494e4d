"""Walks the statements of a file, a namespace or a class, and leaps over function bodies and initialisers."""

import re
from typing import NamedTuple

from codeloupe.languages.cfamily.bodies import NAMES, Blocks, BodyReader
from codeloupe.languages.cfamily.heads import Declarator, Head
from codeloupe.languages.cfamily.syntax import DEEPEST, PARENS, Dialect
from codeloupe.languages.model import Deadline, FileSymbols

_AGGREGATE = re.compile(r"(s+)((?:w\(?)*w|w\(|)(?::[^=]*)?$")
_IN_MEMBER_INITIALISERS = re.compile(r"\(w*:.*w$")
# `class EXPORT_API Name;` declares a class, and no variable.
_ANNOTATED_CLASS = re.compile(rb"\b(?:class\s++[A-Z_0-9]++\s++\w|struct\s++[A-Z0-9]*+_[A-Z_0-9]++\s++[A-Z])")
_TEMPLATE = re.compile(rb"[\s;]*+(?:(?:public|protected|private)\s*+:\s*+)*+template\s*+<")
_LOOP_HEAD = re.compile(rb"[\s;]*+for ?(\()(?:[^(){}]++|%b){0,200}+\)" % PARENS)
_STATEMENT_GOES_ON = re.compile(rb"\s*+[;,(.)]")
_OLD_STYLE_PARAMETERS = re.compile(rb"\s*+(?:\w[\w\s*,\[\]]++;\s*+){1,20}+\{")


class _Container(NamedTuple):
    start: int
    """Of its name, or -1."""
    name: bytes
    is_class: bool
    depth: int


class DeclarationReader:
    def __init__(self, code: bytes, syntax: Dialect, found: FileSymbols, deadline: Deadline) -> None:
        self._code, self._syntax, self._found, self._deadline = code, syntax, found, deadline
        self._define = found.definitions.append
        self._blocks = Blocks(code)
        self._bodies = BodyReader(code, syntax, self._blocks, found, deadline)

    def read(self) -> None:
        self._read_statements(0, len(self._code), _Container(-1, b"", False, 0))

    def _read_statements(self, at: int, end: int, container: _Container) -> None:
        plain_field = self._syntax.plain_field.match
        while at < end:
            self._deadline.check()
            field = plain_field(self._code, at, end) if container.is_class else None
            if field and field[2] not in self._syntax.keywords:
                start, at = field.span(1)
                self._define((*field.span(2), "field", start, at, at - 1, container.start, False))
            elif loop := _LOOP_HEAD.match(self._code, at, end):
                self._bodies.read_loop(loop.start(1), end)
                at = loop.end()
            else:
                template = _TEMPLATE.match(self._code, at, end) if self._syntax.is_cpp else None
                at = self._read_statement(at, end, container)
                if template:
                    self._bodies.read_template_parameters(template.end(), at)

    def _read_statement(self, at: int, end: int, container: _Container) -> int:
        """Returns where the next statement starts."""
        if container.depth > DEEPEST:
            self._found.problem = f"declarations nested more than {DEEPEST} deep were not read"
            return end
        head = Head(self._code, self._syntax, self._deadline)
        start = signature_end = -1
        unnamed: tuple[str, int] | None = None
        while True:
            statement = self._syntax.statement.match(self._code, at, end)
            assert statement
            if start < 0:
                start = statement.start(1)
            elif b";" in self._code[at : statement.start(1)]:
                at = self._code.index(b";", at) + 1
                break
            head_end = statement.start(1) + len(statement[1].rstrip())
            head.extend(statement.start(1), head_end)
            at = statement.end()
            if signature_end < 0:
                signature_end = head_end
            if statement[2] != b"{":
                break
            self._deadline.check()
            opening, at = at - 1, self._blocks.end_of(at - 1)
            shape = head.shape
            if shape.endswith("=") or _IN_MEMBER_INITIALISERS.search(shape):
                self._bodies.read_lambdas(start, at)
                if shape.endswith("w"):
                    head.replace(len(shape) - 1, len(shape), "t")
            elif "N" in shape or shape.endswith('"'):
                self._read_namespace(head, (start, at, head_end), opening, container)
                return at
            elif "s" in shape and (aggregate := _AGGREGATE.search(shape)):
                unnamed = self._read_aggregate(head, aggregate, (start, at, head_end), opening, container)
            elif "(" in shape or "p" in shape:
                self._read_function(head, (start, at, head_end), opening, container)
                return at
            elif not _STATEMENT_GOES_ON.match(self._code, at):
                return at
        is_type = "T" in head.shape
        first = len(self._found.definitions)
        at = self._declare(head, (start, at, signature_end), container)
        if unnamed:
            is_named_here = (is_type or not container.is_class) and first < len(self._found.definitions)
            parent = self._found.definitions[first][0] if is_named_here else container.start
            self._read_members(*unnamed, _Container(parent, b"", True, container.depth + 1))
        return at

    def _read_namespace(self, head: Head, extent: tuple[int, int, int], opening: int, container: _Container) -> None:
        parent = container.start
        if (at := head.shape.find("Nw")) >= 0:
            for name in NAMES.finditer(self._code, *head.tokens[at + 1].span()):  # each of `a::b`
                self._define((*name.span(), "namespace", *extent, parent, False))
                parent = name.start()
        self._read_statements(opening + 1, extent[1], _Container(parent, b"", False, container.depth + 1))

    def _read_aggregate(
        self, head: Head, shape: re.Match[str], extent: tuple[int, int, int], opening: int, container: _Container
    ) -> tuple[str, int] | None:
        """Leaves a plain type in `head`. An aggregate without a tag is returned unread: its name may yet follow."""
        kind = head.tokens[shape.start()][2].decode()
        words = [] if shape[2] == "w(" else [head.tokens[at] for at in range(*shape.span(2)) if head.shape[at] == "w"]
        is_type = "T" in head.shape
        head.replace(0, len(head.shape), "t")
        if is_type:
            head.shape, head.tokens = "Tt", head.tokens * 2
        if not words:
            return kind, opening
        name = next((word for word in reversed(words) if not word[2].startswith(b"__")), words[-1])
        self._define((*name.span(2), kind, *extent, container.start, False))
        self._read_members(kind, opening, _Container(name.start(2), name[2], True, container.depth + 1))
        return None

    def _read_members(self, kind: str, opening: int, container: _Container) -> None:
        end = self._blocks.end_of(opening)
        if kind != "enum":
            self._read_statements(opening + 1, end, container)
            return
        for item in self._syntax.enumerator.finditer(self._code, opening, end):
            start, name_end = item.span(1)
            if start >= 0 and self._code[name_end : name_end + 1] != b"(":
                last = item.start() + len(item[0].rstrip())
                self._define((start, name_end, "enumerator", start, last, last, container.start, False))

    def _read_function(self, head: Head, extent: tuple[int, int, int], opening: int, container: _Container) -> None:
        is_friend = head.take("F")
        if (colon := head.shape.find("(:")) >= 0:  # in `A(int x) : x(x)`, the first `x` after the colon is a member
            members = zip(head.tokens[colon:], head.shape[colon:], strict=True)
            self._found.namesakes += [token.span(2) for token, letter in members if letter in "wt"]
        function = next(head.declarators(container.name, has_body=True), None)
        if function and function.parameters:
            kind = "function" if is_friend else self._function_kind(function, container)
            self._define((function.start, function.end, kind, *extent, container.start, False))
            self._bodies.read_parameters(function.parameters, extent[1], function.macro)
        self._read_body(opening, function.start if function else container.start, container)

    def _read_body(self, opening: int, parent: int, container: _Container) -> None:
        inside = _Container(parent, b"", False, container.depth + 1)
        end = self._blocks.end_of(opening)
        self._bodies.read_body(opening, end, lambda at: self._read_local_type(at, end, inside))

    def _read_local_type(self, at: int, end: int, container: _Container) -> int:
        """Reads `struct {...} name;` in a function: the type as any other, the variable as a local."""
        definitions = self._found.definitions
        first = len(definitions)
        after = self._read_statement(at, end, container)
        rows, definitions[first:] = definitions[first:], []
        for row in rows:
            if row[2] == "variable":
                self._found.local_definitions.append((*row[:2], "local", *row[3:5], row[0], self._blocks.around(at)))
            else:
                definitions.append(row)
        return after

    @staticmethod
    def _function_kind(function: Declarator, container: _Container) -> str:
        return "method" if container.is_class or function.is_qualified else "function"

    def _declare(self, head: Head, extent: tuple[int, int, int], container: _Container) -> int:
        """Defines the names of a statement without a body, and returns its end."""
        shape = head.shape
        if len(shape) < 2 or "F" in shape or "N" in shape:
            return extent[1]
        if "U" in shape:
            if (at := shape.find("Uw=")) >= 0:
                self._define((*head.tokens[at + 1].span(2), "type", *extent, container.start, False))
            return extent[1]
        if shape == "sww" and self._syntax.is_cpp and _ANNOTATED_CLASS.search(self._code, *extent[:2]):
            return extent[1]
        is_type, is_extern = head.take("T"), head.take("E")
        for name in head.declarators(container.name, has_body=False):
            if is_type:
                kind, is_declaration = "type", False
            elif not name.parameters:
                kind = "field" if container.is_class else "variable"
                is_declaration = (is_extern and "=" not in shape) or name.macro.startswith(b"DECLARE_PER_CPU")
            elif not self._syntax.is_cpp and (old := _OLD_STYLE_PARAMETERS.match(self._code, name.parameters[1])):
                end = self._blocks.end_of(old.end() - 1)
                self._define((*name[:2], "function", extent[0], end, name.parameters[1], container.start, False))
                self._bodies.read_names(*name.parameters, "parameter", end)
                self._read_body(old.end() - 1, name.start, container)
                return end
            else:
                kind = self._function_kind(name, container)
                is_declaration = not shape.endswith("=") or b"0" in head.tokens[-1][3]
                self._bodies.read_parameters(name.parameters, extent[1])
            self._define((name.start, name.end, kind, *extent, container.start, is_declaration))
        return extent[1]
