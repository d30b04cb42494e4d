"""What is inside functions: parameters, locals, labels and calls."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import islice

import numpy as np

from codeloupe.languages.cfamily.heads import macro_arguments
from codeloupe.languages.cfamily.syntax import NAME, PARENS, Dialect
from codeloupe.languages.model import Deadline, FileSymbols

NAMES = re.compile(NAME)
_ELSE = re.compile(rb"\s*+else\b")
_TO_BLOCK_OR_END = re.compile(rb"[^;{}()]*+(.?)", re.DOTALL)
_TEMPLATE_MARK = re.compile(rb"[<>,;{]|%b" % PARENS)
_LAST_NAME = re.compile(rb"[\w>](?:[\s*&]|\.\.\.)++(%b)\Z" % NAME)
_LONGEST_PARAMETER = 200
# Brackets passed in search of a statement's end. Without a bound, loops nested in each other take quadratic time.
_MOST_STEPS = 200


class Blocks:
    """Pairs the braces of a text. One that is never closed ends with the text."""

    def __init__(self, code: bytes) -> None:
        cells = np.frombuffer(code, np.uint8)
        self._size = len(code)
        self._braces: list[int] = np.flatnonzero((cells == ord("{")) | (cells == ord("}"))).tolist()
        self._ends: dict[int, int] = {}
        self._open_after = []
        still_open = [-1]
        for at in self._braces:
            if code[at] == 123:  # an opening brace
                still_open.append(at)
            elif len(still_open) > 1:
                self._ends[still_open.pop()] = at + 1
            self._open_after.append(still_open[-1])

    def end_of(self, opening: int) -> int:
        return self._ends.get(opening, self._size)

    def around(self, offset: int) -> int:
        """The end of the innermost block around `offset`, or of the text."""
        passed = bisect_right(self._braces, offset)
        return self._ends.get(self._open_after[passed - 1], self._size) if passed else self._size


class BodyReader:
    def __init__(self, code: bytes, syntax: Dialect, blocks: Blocks, found: FileSymbols, deadline: Deadline) -> None:
        self._code, self._syntax, self._blocks, self._deadline = code, syntax, blocks, deadline
        self._define = found.local_definitions.append

    def read_parameters(self, parentheses: tuple[int, int], visible_end: int, macro: bytes = b"") -> None:
        if b"SYSCALL_DEFINE" in macro or macro.startswith(b"BPF_CALL_"):  # name, then type, parameter, type, ...
            for start, end in macro_arguments(self._code, parentheses)[2::2]:
                if start >= 0:
                    self._define((start, end, "parameter", start, end, start, visible_end))
            return
        for parameter in self._syntax.parameter.finditer(self._code, *parentheses):
            group = "pointer" if parameter["pointer"] else "name"
            start, end = parameter.span(group)
            if start >= 0 and parameter[group] not in self._syntax.keywords:
                self._define((start, end, "parameter", *parameter.span("whole"), start, visible_end))

    def read_template_parameters(self, opening: int, visible_end: int) -> None:
        """`opening` is just after the `<` of a `template`."""
        depth, start = 0, opening
        for mark in islice(_TEMPLATE_MARK.finditer(self._code, opening, visible_end), _MOST_STEPS):
            if depth == 0 and mark[0] in b",>":
                whole = self._code[start : mark.start()].partition(b"=")[0].rstrip()
                name = _LAST_NAME.search(whole[-_LONGEST_PARAMETER:])
                if name and name[1] not in self._syntax.keywords:
                    first, end = start + len(whole) - len(whole.lstrip()), start + len(whole)
                    self._define((end - len(name[1]), end, "parameter", first, end, opening, visible_end))
                start = mark.end()
            depth += (mark[0] == b"<") - (mark[0] == b">")
            if depth < 0 or mark[0] in b";{":
                return

    def read_names(self, start: int, end: int, kind: str, visible_end: int) -> None:
        for name in NAMES.finditer(self._code, start, end):
            self._define((*name.span(), kind, *name.span(), name.start(), visible_end))

    def read_lambdas(self, start: int, end: int) -> None:
        """Reads the lambdas of an initialiser outside any function."""
        while self._syntax.is_cpp and (head := self._syntax.lambda_head.search(self._code, start, end)):
            start = self._blocks.end_of(head.end() - 1)
            self.read_parameters(head.span(1), start)
            self.read_body(head.end() - 1, start, lambda at: at + 1)

    def read_loop(self, opening: int, end: int) -> None:
        """Reads the variables of a `for` outside any function, as in a file that is included into one."""
        statement = self._syntax.in_body.match(self._code, opening, end)
        if statement and statement.lastgroup == "rest":
            self._read_declaration(statement)

    def read_body(self, opening: int, end: int, read_type: Callable[[int], int]) -> None:
        """`read_type` takes the start of a statement that defines a type, and returns its end."""
        code, keywords, search = self._code, self._syntax.keywords, self._syntax.in_body.search
        at = opening
        while statement := search(code, at, end):
            self._deadline.check()
            at = statement.end()
            form = statement.lastgroup
            if form == "rest":
                self._read_declaration(statement)
            elif form == "aggregate":
                at = max(read_type(statement.start(form)) - 1, statement.start(form))
            elif form == "names":
                self.read_names(*statement.span(form), "local", self._visible_end(statement))
            elif statement["label"] not in keywords:
                self._define((*statement.span("label"), "label", *statement.span("label"), opening, end))
        if self._syntax.is_cpp:
            for head in self._syntax.lambda_head.finditer(code, opening, end):
                self.read_parameters(head.span(1), self._blocks.end_of(head.end() - 1))

    def _read_declaration(self, statement: re.Match[bytes]) -> None:
        code = self._code
        name, pointer, rest = statement.group("name", "pointer", "rest")
        follower = rest[:1]
        if code[statement.start()] == 40:  # in the parentheses of a `for`, an `if` or a `catch`
            if rest.startswith(b"==") or follower in (b"(", b"["):
                return
            if follower == b")" and b"catch" not in code[statement.start() - 6 : statement.start()]:
                return
        elif follower in (b":", b")") or (follower == b"(" and not self._syntax.is_cpp):
            return
        if not pointer and name in self._syntax.keywords:
            return
        start, end = statement.span("pointer" if pointer else "name")
        extent_start, extent_end = statement.start("whole"), statement.end("rest")
        visible_end = self._visible_end(statement)
        self._define((start, end, "local", extent_start, extent_end, start, visible_end))
        at = statement.end()
        while b"," in rest and (another := self._syntax.next_declarator.match(code, at, visible_end)):
            start, at = another.span(1)
            self._define((start, at, "local", extent_start, extent_end, start, visible_end))

    def _visible_end(self, statement: re.Match[bytes]) -> int:
        at = statement.start()
        if self._code[at] != 40:
            return self._blocks.around(at)
        depth = 0
        for _ in range(_MOST_STEPS):
            step = _TO_BLOCK_OR_END.match(self._code, at)
            if not step or step[1] in (b"", b"}"):
                return at
            at = self._blocks.end_of(step.start(1)) if step[1] == b"{" else step.end()
            depth += (step[1] == b"(") - (step[1] == b")")
            if depth <= 0 and step[1] in b"{;" and not _ELSE.match(self._code, at):
                return at
        return self._blocks.around(statement.start())


def find_calls(code: bytes, syntax: Dialect, found: FileSymbols) -> None:
    """Every name before a `(` that is not being declared, in macro bodies too."""
    size, backward_keywords = len(code), syntax.backward_keywords
    declared = {size - row[1] for rows in (found.definitions, found.local_definitions) for row in rows}
    backward_spans = [
        span
        for call in syntax.backward_call.finditer(code[::-1])
        if call[1] not in backward_keywords and (span := call.span(1))[0] not in declared
    ]
    found.calls += [(size - end, size - start) for start, end in reversed(backward_spans)]
