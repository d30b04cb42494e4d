"""Reads one instruction from tokens (see `tokens` for their classes).

Each form takes what its grammar needs, over any number of lines, and leaves the rest (alignment, attributes,
metadata) unread. An instruction that cannot be read keeps its opcode and the operands before the fault.
"""

import re
from collections.abc import Callable, Iterator

from codeloupe.languages.llvm import types, vocabulary
from codeloupe.languages.llvm.syntax import Instruction, Operand, Target
from codeloupe.languages.llvm.tokens import Tokens
from codeloupe.languages.llvm.vocabulary import key_of

_STATEMENT = re.compile(r"[ATdokBr]")
_TARGET = re.compile("lL")
_MENTION = re.compile(r"L(?=[,)])")
_TYPE_STARTS = "tL<[{l"


class MalformedError(Exception):
    """The tokens at hand are not what the grammar needs. It never leaves the reader."""


class InstructionReader:
    def __init__(self, tokens: Tokens, named_types: dict[bytes, bytes]) -> None:
        self._words, self._classes, self._ends, self._after = tokens.words, tokens.classes, tokens.ends, tokens.after
        self._named_types = named_types
        self.at = 0
        """The next token."""
        self.mentions: list[int] = []
        """Where `note_mentions` adds."""

    def read(self, instruction: Instruction, at: int) -> None:
        """Fills in `instruction`, whose opcode is the token before `at`."""
        self.at = at
        if self._classes[at] != "t" and instruction.opcode not in _WITHOUT_FLAGS:
            self._flags(instruction)
        _FORMS[instruction.opcode](self, instruction)

    def items(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The first token and the end of each item in a list with commas."""
        classes, after = self._classes, self._after
        at = start
        while at < end:
            if classes[at] == ",":
                if at > start:
                    yield start, at
                start = at + 1
            at = after.get(at, at + 1)
        if start < end:
            yield start, end

    def note_mentions(self, start: int, end: int) -> None:
        for found in _MENTION.finditer(self._classes, start, end + 1):
            self.mentions.append(self._ends[found.start()] - len(self._words[found.start()]))

    def spelling(self, start: int, end: int) -> bytes:
        return b"".join(self._words[start:end]).replace(b" ", b"")

    # Pieces

    def _skip_group(self, at: int) -> int:
        if at not in self._after:
            raise MalformedError
        return self._after[at]

    def _expect(self, word: bytes) -> None:
        if self._words[self.at] != word:
            raise MalformedError
        self.at += 1

    def _flags(self, instruction: Instruction) -> None:
        """Words before the first type: flags, a predicate, a calling convention, attributes of the result."""
        classes, words, at = self._classes, self._words, self.at
        skipped = "wcoans=" if instruction.opcode == b"atomicrmw" else "wcans="
        while classes[at] in skipped and (classes[at] != "o" or words[at] in vocabulary.FLAGS):
            if words[at] in vocabulary.FLAGS:
                instruction.add_flag(words[at])
            at = self._skip_group(at + 1) if classes[at + 1] == "(" else at + 1
        self.at = at

    def _type(self) -> bytes:
        classes = self._classes
        start = self.at
        if classes[start] in "tLl":
            at = start + 1
            if classes[at] not in "*a(":
                self.at = at
                word = self._words[start]
                return word.replace(b" ", b"") if word[-1] in b'>"' else word
        elif classes[start] in "<[{":
            at = self._skip_group(start)
        else:
            raise MalformedError
        while classes[at] in "*a(":
            at = self._skip_group(at) if classes[at] == "(" else at + 1
        self.at = at
        return self.spelling(start, at)

    def _value(self, type_: bytes) -> Operand:
        classes, words, ends = self._classes, self._words, self._ends
        start = self.at
        first, key, at = classes[start], b"", start + 1
        if first in "LG":
            key = words[start]
            if key[-1] == 34:
                key = key_of(key)
        elif first in "<[{":
            at = self._skip_group(start)
        elif first in "ev":
            at = self._compound_end(start)
            # Before opaque pointers a global was often cast on the spot. It is that global all the same.
            if words[start] == b"bitcast" and words[at - 2] == b"*":
                cast = classes.rfind("Gw", start, at)
                if cast > 0 and classes.count("e", start, at) == 1:
                    self.at = at
                    return Operand(ends[cast] - len(words[cast]), ends[cast], key_of(words[cast]), type_)
        elif first not in "ncst":
            raise MalformedError
        self.at = at
        return Operand(ends[start] - len(words[start]), ends[at - 1], key, type_)

    def _compound_end(self, start: int) -> int:
        classes, at = self._classes, start + 1
        while classes[at] in "wcu":
            at = self._skip_group(at + 1) if self._words[at] == b"inrange" else at + 1
        if classes.startswith("s,s", at):
            return at + 3
        return at + 1 if classes[at] == "G" else self._skip_group(at)

    def _typed_values(self, instruction: Instruction) -> None:
        classes, operands = self._classes, instruction.operands
        operands.append(self._value(self._type()))
        while classes[self.at] == "," and classes[self.at + 1] in _TYPE_STARTS:
            self.at += 1
            operands.append(self._value(self._type()))

    def _arguments(self, into: list[Operand]) -> None:
        """A bracketed list in which attributes may stand between a type and its value."""
        classes, words = self._classes, self._words
        after = self._skip_group(self.at)
        for start, end in self.items(self.at + 1, after - 1):
            if words[start] == b"metadata":
                self.note_mentions(start, end)
                into.append(Operand(self._ends[start] - len(b"metadata"), self._ends[end - 1], b"", b"metadata"))
            elif words[start] != b"...":
                self.at = start
                type_ = self._type()
                at = self.at
                while at < end - 1 and classes[at] in "ws=(":
                    at = self._after.get(at, at + (2 if words[at] == b"align" and classes[at + 1] == "n" else 1))
                self.at = at
                into.append(self._value(type_))
        self.at = after

    def _targets(self, instruction: Instruction, label_of: Callable[[int, int], str]) -> None:
        """Every `label %name` left in the statement. `label_of` takes a target's number and its first token."""
        following = _STATEMENT.search(self._classes, self.at)
        targets: list[Target] = []
        for found in _TARGET.finditer(self._classes, self.at, following.start() if following else self.at):
            at = found.start()
            if b"uselistorder" in self._words[self.at : at]:  # It may follow the last terminator, and name a label.
                break
            self.at = at + 1
            label = "unwind" if self._classes[at - 1] == "u" else label_of(len(targets), at)
            targets.append(Target(self._value(b"label"), label))
        if self._classes[self.at] == "]":
            self.at += 1
        instruction.targets = tuple(targets)

    # Forms

    def _binary(self, instruction: Instruction) -> None:
        type_ = self._type()
        is_comparison = instruction.opcode in (b"icmp", b"fcmp")
        instruction.type = types.shaped_like(type_, b"i1") if is_comparison else type_
        instruction.operands.append(self._value(type_))
        self._expect(b",")
        instruction.operands.append(self._value(type_))

    def _cast(self, instruction: Instruction) -> None:
        instruction.operands.append(self._value(self._type()))
        self._expect(b"," if instruction.opcode == b"va_arg" else b"to")
        instruction.type = self._type()

    def _like_first(self, instruction: Instruction) -> None:
        self._typed_values(instruction)
        instruction.type = instruction.operands[0].type

    def _like_last(self, instruction: Instruction) -> None:
        self._typed_values(instruction)
        instruction.type = instruction.operands[-1].type
        self._orderings(instruction)
        if instruction.opcode == b"cmpxchg":
            instruction.type = b"{%s,i1}" % instruction.type

    def _effect(self, instruction: Instruction) -> None:
        if self._words[self.at] == b"void" and self._classes[self.at + 1] != "(":
            self.at += 1
        elif instruction.opcode != b"fence":
            self._typed_values(instruction)
        self._orderings(instruction)

    def _orderings(self, instruction: Instruction) -> None:
        if self._words[self.at] == b"syncscope":
            self.at = self._skip_group(self.at + 1)
        elif self._words[self.at] == b"singlethread":
            self.at += 1
        while self._classes[self.at] == "w" and self._words[self.at] in vocabulary.FLAGS:
            instruction.add_flag(self._words[self.at])
            self.at += 1

    def _bare(self, instruction: Instruction) -> None:
        """An opcode that stands alone."""

    def _extract_element(self, instruction: Instruction) -> None:
        self._typed_values(instruction)
        instruction.type = types.element(instruction.operands[0].type)

    def _shuffle(self, instruction: Instruction) -> None:
        self._typed_values(instruction)
        operands = instruction.operands
        instruction.type = types.shaped_like(operands[-1].type, types.element(operands[0].type))

    def _extract_value(self, instruction: Instruction) -> None:
        self._like_first(instruction)
        while self._classes.startswith(",n", self.at):
            instruction.type = types.member(instruction.type, self._words[self.at + 1], self._named_types)
            self.at += 2

    def _skip_explicit_type(self) -> bytes:
        """Since LLVM 3.7, `load` and `getelementptr` begin with a type of their own."""
        start = self.at
        type_ = self._type()
        if self._classes[self.at] == ",":
            self.at += 1
            return type_
        self.at = start
        return b""

    def _load(self, instruction: Instruction) -> None:
        instruction.type = self._skip_explicit_type()
        instruction.operands.append(self._value(self._type()))
        instruction.type = instruction.type or types.pointee(instruction.operands[0].type)
        self._orderings(instruction)

    def _address(self, instruction: Instruction) -> None:
        self._skip_explicit_type()
        start = self.at
        self._typed_values(instruction)
        operands = [operand.type for operand in instruction.operands]
        indices = [self._words[end - 1] for _, end in self.items(start, self.at)][1:] if b"*" in operands[0] else []
        instruction.type = types.address(operands, indices, self._named_types)

    def _allocation(self, instruction: Instruction) -> None:
        self._type()
        instruction.type = b"ptr"
        if self._classes[self.at] == "," and self._classes[self.at + 1] in _TYPE_STARTS:
            self.at += 1
            self._typed_values(instruction)
        if self._classes.startswith(",wn", self.at):
            self.at += 3
        if self._classes.startswith(",a(", self.at):
            instruction.type += self.spelling(self.at + 1, self._skip_group(self.at + 2))

    def _phi(self, instruction: Instruction) -> None:
        instruction.type = self._type()
        instruction.incoming = incoming = []
        while self._classes[self.at] == "[":
            self.at += 1
            value = self._value(instruction.type)
            self._expect(b",")
            incoming.append(self._value(b"label"))
            instruction.operands.append(value)
            self._expect(b"]")
            self.at += self._classes.startswith(",[", self.at)

    def _call(self, instruction: Instruction) -> None:
        classes, start = self._classes, self.at
        instruction.type = self._type()
        if classes[self.at - 1] in ")*":
            instruction.type = self.spelling(start, self._result_end(start, self.at))
        instruction.callee = self._value(b"")
        self._arguments(instruction.operands)
        at = self.at
        while classes[at] in "wHs=n(" and self._words[at] != b"to":
            at = self._after.get(at, at + 1)
        if classes.startswith("[s(", at):
            bundled: list[Operand] = []
            after = self._skip_group(at)
            for tag, _ in self.items(at + 1, after - 1):
                self.at = tag + 1
                self._arguments(bundled)
            instruction.bundled = tuple(bundled)
            at = self.at = after
        if instruction.opcode != b"call":
            self.at = at
            self._targets(instruction, lambda number, _: "indirect" if number else "")

    def _result_end(self, start: int, end: int) -> int:
        """Where the result's type ends in the type that a call spells out.

        That is the result's own, or a function's, or before LLVM 3.7 a pointer to a function that is variadic or
        that returns a pointer to a function.
        """
        classes, lists = self._classes, []
        at = self._after.get(start + 1, start) if self._words[start] == b"target" else start
        while at < end:
            if classes[at] == "(" and classes[at - 1] != "a":
                lists.append(at)
            at = self._after.get(at, at + 1)
        if lists:
            after = self._after[lists[-1]]
            if after == end or (after == end - 1 and (len(lists) > 1 or self._words[after - 2] == b"...")):
                return lists[-1]
        return end

    def _branch(self, instruction: Instruction) -> None:
        if self._classes[self.at] == "l":
            self._targets(instruction, lambda *_: "")
        else:
            instruction.operands.append(self._value(self._type()))
            self._targets(instruction, lambda number, _: "false" if number else "true")

    def _switch(self, instruction: Instruction) -> None:
        instruction.operands.append(self._value(self._type()))
        if instruction.opcode == b"switch":
            self._targets(instruction, lambda number, at: self._words[at - 2].decode() if number else "default")
        else:
            self._targets(instruction, lambda *_: "")

    def _landing_pad(self, instruction: Instruction) -> None:
        instruction.type = self._type()
        while (clause := self._words[self.at]) in (b"personality", b"cleanup", b"catch", b"filter"):
            self.at += 1
            if clause == b"cleanup":
                instruction.add_flag(clause)
            else:
                value = self._value(self._type())
                if clause != b"personality":
                    instruction.operands.append(value)

    def _funclet(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        self._expect(b"from" if opcode.endswith(b"ret") else b"within")
        instruction.operands.append(self._value(b"token"))
        instruction.type = b"void" if opcode.endswith(b"ret") else b"token"
        if opcode.endswith(b"pad"):
            self._arguments(instruction.operands)
        else:
            self._targets(instruction, lambda *_: "catch" if opcode == b"catchswitch" else "")


_FUNCLETS = (b"catchswitch", b"catchpad", b"cleanuppad", b"catchret", b"cleanupret")
_WITHOUT_FLAGS = frozenset((*_FUNCLETS, b"unreachable", b"unwind"))
_FORMS: dict[bytes, Callable[[InstructionReader, Instruction], None]] = {
    opcode: form
    for opcodes, form in (
        (vocabulary.BINARY | vocabulary.COMPARISONS, InstructionReader._binary),
        (vocabulary.CASTS | {b"va_arg"}, InstructionReader._cast),
        (vocabulary.CALLS, InstructionReader._call),
        ((b"fneg", b"freeze", b"insertelement", b"insertvalue"), InstructionReader._like_first),
        ((b"select", b"atomicrmw", b"cmpxchg"), InstructionReader._like_last),
        ((b"ret", b"resume", b"store", b"free", b"fence"), InstructionReader._effect),
        ((b"unreachable", b"unwind"), InstructionReader._bare),
        ((b"extractelement",), InstructionReader._extract_element),
        ((b"shufflevector",), InstructionReader._shuffle),
        ((b"extractvalue", b"getresult"), InstructionReader._extract_value),
        ((b"load",), InstructionReader._load),
        ((b"getelementptr",), InstructionReader._address),
        ((b"alloca", b"malloc"), InstructionReader._allocation),
        ((b"phi",), InstructionReader._phi),
        ((b"br",), InstructionReader._branch),
        ((b"switch", b"indirectbr"), InstructionReader._switch),
        ((b"landingpad",), InstructionReader._landing_pad),
        (_FUNCLETS, InstructionReader._funclet),
    )
    for opcode in opcodes
}
WITHOUT_RESULT = frozenset((b"store", b"free", b"fence", *vocabulary.TERMINATORS - vocabulary.CALLS - {b"catchswitch"}))
