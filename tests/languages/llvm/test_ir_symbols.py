import re

import pytest

from codeloupe._core import analyse_ir
from codeloupe.errors import StorageError
from codeloupe.languages import Analyser, analyser, keywords, load_symbols
from codeloupe.languages.llvm.symbols import IrSymbols
from codeloupe.languages.llvm.values import value_at
from languages.llvm.samples import MODERN, OLD, line_at, line_number


def binding(text, needle):
    """The binding of the name that starts at the `^` in `needle`."""
    offset = text.index(needle.replace(b"^", b"")) + needle.index(b"^")
    return IrSymbols(analyse_ir(text).packed).binding_at(text, offset)


def lines_of(text, needle):
    return [line_number(text, start) for start, _ in binding(text, needle).spans]


@pytest.mark.parametrize(
    ("needle", "kind", "lines"),
    [
        (b"%base, i32 ^%n)", "parameter", [17, 20]),
        (b"[ ^%next,", "local", [25, 34, 35]),
        (b"\n^loop:", "block", [22, 24, 25, 27, 36]),
        (b'label ^%"the end"', "block", [36, 38]),
        (b"alloca ^%pair", "type", [2, 19]),
        (b"volatile i32, ptr ^@counter", "variable", [5, 46, 51, 98]),
        (b"comdat(^$shared)", "comdat", [4, 5]),
        (b") ^#0 {", "attribute", [17, 120]),
        (b"!range ^!0", "metadata", [30, 121]),
        (b"@jumps, ^%second", "block", [8, 76, 77, 80, 81]),
        (b"extractvalue ^%0 %0", "type", [3, 65, 66]),
        (b"extractvalue %0 ^%0", "parameter", [66]),
        (b"label ^%4", "block", [67, 68]),
        (b"ret i64 ^%3", "local", [69]),
    ],
)
def test_names_resolve_in_their_function_or_module(needle, kind, lines):
    assert binding(MODERN, needle).definition.kind == kind
    assert lines_of(MODERN, needle) == lines


def test_a_value_that_is_only_numbered_is_defined_where_it_begins():
    definition = binding(OLD, b"icmp eq i32 ^%1").definition
    assert definition.start == definition.end == OLD.index(b"call i32")


def test_declarations_lead_on():
    assert binding(MODERN, b"ptr ^@source()\n  %swap").definition.is_declaration
    assert binding(MODERN, b"^@outside").definition.is_declaration
    assert not binding(MODERN, b"^@jumps,").definition.is_declaration


def test_spellings_of_one_name():
    text = b'define void @f(i8 %"a\\62", i8 %"0") {\n  %1 = add i8 %ab, %"0"\n  %2 = add i8 %"ab", %1\n}\n'
    assert lines_of(text, b"^%ab") == [1, 2, 3]
    assert binding(text, b', ^%"0"').definition.kind == "parameter"


def test_each_part_of_a_split_file_is_a_module():
    text = b"; RUN: split-file %s %t\n" + b";--- a.ll\n@g = global i8 0\n@p = global ptr @g\n" * 2
    assert lines_of(text, b"ptr ^@g") == [3, 4]
    assert IrSymbols(analyse_ir(text).packed).binding_at(text, text.rindex(b"@g")).definition.start == text.rindex(
        b"@g ="
    )


def test_name_at():
    symbols = IrSymbols(analyse_ir(MODERN).packed)

    def name(needle):
        span = symbols.name_at(MODERN, MODERN.index(needle))
        return span and MODERN[span[0] : span[1]]

    assert name(b"ptr.1,") == b"%incdec.ptr.1"
    assert name(b"oop: ") == b"loop"
    assert name(b"name") == b'@"odd name"'
    assert name(b"zext") is None
    assert name(b"@walk(\n") is None


def test_outline_scopes_and_calls():
    symbols = load_symbols("llvm", Analyser().analyse("llvm", "a.ll", MODERN).packed)
    walk = symbols.definition_at(MODERN.index(b"@walk(ptr"))
    blocks = [each for each in symbols.definitions() if each.kind == "block" and each.parent == walk.start]
    assert [MODERN[each.start : each.end] for each in blocks] == [b"entry", b"loop", b'"the end"']
    assert MODERN[walk.extent_start : walk.signature_end] == b"define i32 @walk(ptr %base, i32 %n)"
    assert MODERN[: walk.extent_end].endswith(b"%least\n}")
    assert symbols.scope_at(MODERN.index(b"%odd")).name == "@walk"
    assert symbols.is_call(MODERN.index(b"sink(ptr nonnull"))
    assert not symbols.is_call(MODERN.index(b"sink(ptr, ..."))
    assert b"getelementptr" in keywords("llvm")


@pytest.mark.parametrize("text", [MODERN, OLD], ids=["modern", "old"])
def test_word_lists_agree_with_the_symbols(text):
    analysis = analyse_ir(text)
    symbols = IrSymbols(analysis.packed)
    words = [(found[0], found.start()) for found in re.finditer(rb"\w+", text)]
    assert {*analysis.references.split(), *analysis.definitions.split()} == {
        word for word, at in words if symbols.is_reference(word, at)
    }
    assert set(analysis.definitions.split()) == {word for word, at in words if symbols.definition_at(at)}
    assert set(analysis.calls.split()) == {word for word, at in words if symbols.is_call(at)}
    assert b"i32" in analysis.references.split()
    assert b"preds" not in analysis.references.split()


def test_ir_inside_mir():
    text = b"""# RUN: llc %s -o - | FileCheck %s
--- |
  define void @f() {
    ret void
  }
...
---
name: f
body: |
  bb.0.entry:
    ; CHECK: CALL
    $eax = CALL @f
...
"""
    symbols = load_symbols("mir", Analyser().analyse("mir", "a.mir", text).packed)
    assert [text[each.start : each.end] for each in symbols.definitions()] == [b"@f", b"f", b"bb.0.entry"]
    assert lines_of(text, b"CALL ^@f") == [3, 12]
    assert [region.kind for region in symbols.regions(0, len(text))] == ["run", "check"]
    assert symbols.scope_at(text.index(b"$eax")).name == "f"


def test_following_a_value():
    value = value_at(MODERN, MODERN.index(b"%sum\n  %least"))
    assert value.place.text == "%sum = phi i32 [ 1, %entry ], [ %least, %loop ]"
    assert (value.place.line, value.place.column) == (26, 3)
    assert [(each.kind, each.name, each.role) for each in value.operands] == [
        ("constant", "", "%entry"),
        ("instruction", "%least", "%loop"),
    ]
    assert [each.name for each in value.users] == ["%less", "%least"]
    further = value_at(MODERN, value.operands[1].offset)
    assert [line_at(MODERN, each.offset)[:7] for each in further.users] == ["%sum = ", "ret i32"]


def test_values_of_other_kinds():
    call = value_at(MODERN, MODERN.index(b"call void (ptr"))
    assert [(each.kind, each.name, each.role) for each in call.operands] == [
        ("global", "@sink", "callee"),
        ("instruction", "%slot", ""),
        ("parameter", "%n", ""),
    ]
    assert [len(value_at(MODERN, each.offset).users) for each in call.operands] == [4, 2, 1]
    assert value_at(MODERN, 0) is None


@pytest.mark.parametrize("limit", ["LARGEST_NATIVE_BYTES", "TIME_LIMIT_S"])
def test_a_file_past_a_limit_keeps_its_regions_and_references(monkeypatch, limit):
    whole = Analyser().analyse("llvm", "a.ll", MODERN)
    monkeypatch.setattr(analyser, limit, 0)
    lexed = Analyser().analyse("llvm", "a.ll", MODERN)
    assert lexed.problem.startswith("no definitions or calls")
    assert set(lexed.references.split()) == {*whole.references.split(), *whole.definitions.split()}
    assert list(IrSymbols(lexed.packed).regions(0, len(MODERN))) == list(
        IrSymbols(whole.packed).regions(0, len(MODERN))
    )


def test_a_newer_format_is_refused():
    with pytest.raises(StorageError, match="format 9"):
        IrSymbols(b"\x09" + analyse_ir(OLD).packed[1:])
