"""Reads textual IR of any era into modules, functions, blocks and instructions.

It never fails and takes linear time. Whatever opens no statement is skipped, which covers the YAML around the IR
of a `.mir` file, and after a statement that cannot be read it goes on at the next line.
"""

import re
from bisect import bisect_right

from codeloupe.languages.llvm import regions
from codeloupe.languages.llvm.instructions import WITHOUT_RESULT, InstructionReader, MalformedError
from codeloupe.languages.llvm.syntax import Block, File, Function, Instruction, Module, Operand, Parameter
from codeloupe.languages.llvm.tokens import Tokens
from codeloupe.languages.llvm.vocabulary import TERMINATORS, key_of
from codeloupe.languages.model import Deadline, Definition

_BATCH_BYTES = 1 << 20
"""Tokens take some thirty times the room of their text, so a huge module is cut up between its statements."""
_BATCH_END = re.compile(rb"\n(?=define |declare |[@!][\w.]++ = )")
_IN_FUNCTION = re.compile(r"[ATdokBr}({]")
_AT_TOP_LEVEL = re.compile(r"[Td]")
_STATEMENT = re.compile(r"[ATdo]")
_OPENING = re.compile(r"[(\[{<]")
_BLOCK_ADDRESS = re.compile(r"v\(G,L\)")
_LABEL_COMMENT = re.compile(rb"; <label>:(\d+)")
_KINDS = {b"@": "variable", b"%": "type", b"!": "metadata", b"^": "metadata", b"#": "attribute", b"$": "comdat"}


def read(text: bytes, deadline: Deadline | None = None) -> File:
    deadline = deadline or Deadline()
    partition = regions.part(text)
    starts = regions.module_starts(text)
    modules = [Module(start, end) for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]
    for module in modules:
        reader = _ModuleReader(text, module)
        start = module.start
        while start < module.end:
            cut = _BATCH_END.search(partition.code, start + _BATCH_BYTES, module.end)
            end = cut.end() if cut else module.end
            reader.read(Tokens(partition.code, start, end), deadline)
            start = end
    return File(modules, partition.regions, partition.code)


class _ModuleReader:
    """Each method that reads a statement takes its first token and returns the token to go on from."""

    _tokens: Tokens
    _instructions: InstructionReader

    def __init__(self, text: bytes, module: Module) -> None:
        self._text = text
        self._module = module
        self._function: Function | None = None
        self._block: Block | None = None
        self._next_number = 0

    def read(self, tokens: Tokens, deadline: Deadline) -> None:
        self._tokens = tokens
        self._instructions = InstructionReader(tokens, self._module.types)
        classes, at = tokens.classes, 0
        while found := (_IN_FUNCTION if self._function else _AT_TOP_LEVEL).search(classes, at, tokens.count):
            deadline.check()
            at, first, function = found.start(), found[0], self._function
            if first == "d":
                at = self._header(at)
            elif first == "T" or function is None:
                at = self._top_level(at)
            elif first in "Aok":
                at = self._instruction(function, at)
            elif first == "B":
                start, end = tokens.start(at), tokens.ends[at]
                self._open_block(function, start, end - 1, key_of(b"%" + tokens.words[at][:-1])).end = end
                function.end = end
                at += 1
            elif first == "}":
                function.end = tokens.ends[at]
                at += 1
                if classes[at] not in "AokB":
                    self._function = None
            elif first == "r":
                self._instructions.note_mentions(at, tokens.after.get(at + 1, at))
                at += 1
            else:
                at = tokens.after.get(at, at + 1)
        for found in _BLOCK_ADDRESS.finditer(classes):
            self._module.block_addresses.append((self._name(found.start() + 2).key, self._name(found.start() + 4)))

    def _name(self, at: int) -> Operand:
        return Operand(self._tokens.start(at), self._tokens.ends[at], key_of(self._tokens.words[at]), b"")

    def _next_statement(self, at: int) -> int:
        found = _STATEMENT.search(self._tokens.classes, at + 1)
        return found.start() if found else self._tokens.count

    def _next_line(self, at: int, limit: int) -> int:
        """The first token on a later line than token `at`, or `limit` if that comes first."""
        ends = self._tokens.ends
        line_end = self._text.find(b"\n", ends[at], ends[limit])
        return limit if line_end < 0 else bisect_right(ends, line_end, at, limit)

    def _statement_end(self, at: int) -> int:
        """The end of the line of token `at`, or of the line on which its brackets close."""
        tokens, limit = self._tokens, self._next_statement(at)
        end = self._next_line(at, limit)
        while end < limit and (opening := _OPENING.search(tokens.classes, at, end)):
            at = tokens.after.get(opening.start(), opening.end())
            if at > end:
                end = self._next_line(at - 1, limit)
        return end

    def _top_level(self, at: int) -> int:
        tokens = self._tokens
        name, following = self._name(at), tokens.words[at + 2]
        kind = _KINDS[name.key[:1]]
        if kind == "comdat" and following != b"comdat":
            return at + 1
        end = self._statement_end(at)
        if kind == "type":
            spelling = self._instructions.spelling
            self._module.types.setdefault(spelling(at, at + 1), spelling(at + 3, end))
        start = tokens.start(at - 1) if tokens.words[at - 1] == b"attributes" else name.start
        is_declaration = following in (b"external", b"extern_weak")
        extent_end = tokens.ends[end - 1]
        self._module.definitions.append(
            Definition(name.start, name.end, kind, start, extent_end, name.end, -1, is_declaration)
        )
        return end

    def _header(self, at: int) -> int:
        tokens = self._tokens
        start, limit = tokens.start(at), self._next_statement(at)
        named = tokens.classes.find("G", at, limit)
        if named < 0:
            # The body still counts, as that of a function without a name.
            name, after = Operand(start, start, b"", b""), self._next_line(at, limit)
        else:
            name, after = self._name(named), tokens.after.get(named + 1) or self._next_line(named, limit)
        end = tokens.ends[after - 1]
        function = Function(start, end, name, end, tokens.words[at] == b"declare")
        self._module.functions.append(function)
        self._function = None if function.is_declaration else function
        self._instructions.mentions = function.mentions
        self._block, self._next_number = None, 0
        if named >= 0:
            self._parameters(function, named + 2, after - (named + 1 in tokens.after))
        return after

    def _parameters(self, function: Function, start: int, end: int) -> None:
        tokens = self._tokens
        for first, after in self._instructions.items(start, end):
            last = after - 1
            is_named = last > first and tokens.classes[last] == "L"
            if is_named or (tokens.words[first] != b"..." and not function.is_declaration):
                key = self._numbered(key_of(tokens.words[last]) if is_named else b"")
                name_start = tokens.start(last) if is_named else tokens.ends[last]
                parameter = Parameter(tokens.start(first), tokens.ends[last], name_start, key, len(function.parameters))
                function.parameters.append(parameter)
                function.locals.setdefault(key, parameter)

    def _numbered(self, key: bytes) -> bytes:
        """`key`, or the next number if there is none. Parameters, blocks and results share one count."""
        if not key:
            key = b"%%%d" % self._next_number
            self._next_number += 1
        elif key[-1] < 58 and key[1:].isdigit() and len(key) < 12:
            self._next_number = int(key[1:]) + 1
        return key

    def _open_block(self, function: Function, start: int, name_end: int, key: bytes) -> Block:
        self._block = block = Block(start, name_end, name_end, self._numbered(key))
        function.blocks.append(block)
        function.locals.setdefault(block.key, block)
        return block

    def _open_unlabelled_block(self, function: Function, start: int) -> Block:
        comment = _LABEL_COMMENT.search(self._text, function.end, start)
        if comment and comment[1] == b"%d" % self._next_number:
            return self._open_block(function, comment.start(1), comment.end(1), b"")
        return self._open_block(function, start, start, b"")

    def _instruction(self, function: Function, first: int) -> int:
        tokens = self._tokens
        classes, words, ends = tokens.classes, tokens.words, tokens.ends
        start = ends[first] - len(words[first])
        block = self._block or self._open_unlabelled_block(function, start)
        is_named = classes[first] == "A"
        at = first + 2 * is_named
        flags: tuple[bytes, ...] = ()
        if classes[at] == "k" or words[at] == b"volatile":
            flags = (words[at],)
            at += 1
        opcode = words[at] if classes[at] == "o" else b""
        instruction = Instruction(start, 0, ends[at] - len(words[at]) if opcode else start, opcode, flags, [])
        if opcode not in WITHOUT_RESULT:
            instruction.type = b""
        try:
            if not opcode:
                raise MalformedError
            self._instructions.read(instruction, at + 1)
            after = self._instructions.at
        except MalformedError:
            last = at if opcode else at - 1
            after = self._next_line(last, self._next_statement(last))
        instruction.end = block.end = function.end = ends[after - 1]
        instruction.name_end = ends[first] if is_named else start
        if is_named or (instruction.type and instruction.type != b"void"):
            instruction.key = self._numbered(key_of(words[first]) if is_named else b"")
            function.locals.setdefault(instruction.key, instruction)
        block.instructions.append(instruction)
        if opcode in TERMINATORS:
            self._block = None
        return after
