import random

import pytest

from codeloupe._core import analyse_ir
from codeloupe.errors import QueryError
from codeloupe.languages.llvm.patterns import ShapePattern
from languages.llvm.samples import MODERN, OLD, line_at

TEXT = MODERN + b"; RUN: split-file\n;--- old.ll\n" + OLD


@pytest.fixture(scope="module")
def analysis():
    return analyse_ir(TEXT)


def is_offered(pattern, analysis):
    return all(clause.intersection(analysis.shapes.split()) for clause in pattern.needs())


def roots(pattern, analysis):
    return [match.span for match in pattern.in_text(TEXT, analysis.packed)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("zext", "%wide %long"),
        ("or(phi, 2)", "%odd"),
        ("or(2, phi)", ""),
        ("or(phi)", ""),
        ("or( phi , ... )", "%odd"),
        ("xor($x, $x)", "%zero"),
        ("xor($x, $y)", "%zero %not"),
        ("xor(arg, -1)", "%not"),
        ("xor(_, 255)", "%not"),
        ("and(arg, const)", "%mask"),
        ("ptrtoint", ""),
        ("getelementptr(_, zext:i64)", "%incdec.ptr.1"),
        ("getelementptr(_, zext:i32)", ""),
        ("select(icmp.slt($a, $b), $a, $b)", "%least"),
        ("select(icmp.slt($a, $b), $b, $a)", ""),
        ("or(shl($x, _), lshr($x, _))", "%turned"),
        ("phi(0, add.nsw(phi(0, add), 1))", "%i"),
        ("add.nuw", ""),
        ("fmul.fast", "%square"),
        ("call.@llvm.memcpy*(alloca, arg, 8, 0)", "call"),
        ("call.@*mem*i64", "call"),
        ("call.@llvm.memcpy", ""),
        ("call:ptr()", "%from"),
        ("load.volatile(@counter)", "%seen"),
        ("atomicrmw.add.acquire", "%old"),
        ("cmpxchg.weak:{i32, i1}", "%swap"),
        ("extractvalue:i64", "extractvalue"),
        ("shufflevector:<4 x i32>(arg, const, const)", "%mixed"),
        ("landingpad.cleanup(@count*)", "%caught"),
        ("switch(arg)", "switch"),
        ("load.volatile:i16(getelementptr:i16*)", "%value"),
        ("getelementptr:ptr", "%incdec.ptr.1 %field"),
        ("call.@callee(load)", "call"),
        ("br(icmp.eq(call.@printf:i32, 0))", "br"),
        ("free(malloc)", "free"),
    ],
)
def test_matches(analysis, source, expected):
    pattern = ShapePattern("ir", source)
    spans = roots(pattern, analysis)
    assert [line_at(TEXT, start).split()[0] for start, _ in spans] == expected.split()
    assert all(source.encode().startswith(TEXT[start:end]) for start, end in spans)
    assert is_offered(pattern, analysis) or not expected


@pytest.mark.parametrize("source", ["or(2, phi)", "add.nuw", "shl($x, $x)", "call.@free", "select(icmp($a, _), _, $a)"])
def test_terms_rule_files_out(analysis, source):
    assert not is_offered(ShapePattern("ir", source), analysis)


def test_terms_never_rule_out_a_match(analysis):
    chance, matched = random.Random(1), 0
    heads = [
        "phi",
        "add.nsw",
        "xor",
        "or",
        "icmp",
        "select",
        "load",
        "zext:i64",
        "shl",
        "lshr",
        "br",
        "ret",
        "call",
        "call.@s*",
        "getelementptr:ptr",
    ]

    def shape(depth):
        operands = [
            shape(depth - 1)
            if depth and chance.random() < 0.3
            else chance.choice(["_", "_", "$a", "$a", "$b", "0", "-1", "const", "arg", "@*"])
            for _ in range(chance.randrange(4))
        ]
        return f"{chance.choice(heads)}({', '.join(operands + ['...'] * chance.randrange(2))})"

    for source in (shape(2) for _ in range(1500)):
        pattern = ShapePattern("ir", source)
        if roots(pattern, analysis):
            matched += 1
            assert is_offered(pattern, analysis), source
    assert matched > 150


def test_ignoring_case(analysis):
    pattern = ShapePattern("ir", "CALL.@LLVM.MemCpy*", ignore_case=True)
    assert len(roots(pattern, analysis)) == 1
    assert is_offered(pattern, analysis)
    assert not roots(ShapePattern("ir", "call.@LLVM.MemCpy*"), analysis)


@pytest.mark.parametrize(
    ("source", "place", "advice"),
    [
        ("add(zxet, 1)", "zxet", "'zext'"),
        ("gep", "gep", "'getelementptr'"),
        ("ZEXT", "ZEXT", "'zext'"),
        ("icmp.sltt", "sltt", "'slt'"),
        ("", "", "starts with an opcode"),
        ("$x", "$", "starts with an opcode"),
        ("add(_, 1", "", "')' expected"),
        ("add(_,)", ")", "operand expected"),
        ("add(..., 1)", ",", "last operands"),
        ("add(%x)", "%", "A variable is written $x"),
        ("load.@g", "@", "no callee"),
        ("zext:", "", "type expected"),
        ("zext:<4 x i32", "<4 x i32", "not closed"),
        ("add sub", "sub", "unexpected text"),
        pytest.param("add(" * 17, "add", "nested", id="deep"),
        pytest.param("add".ljust(2000) + "x", "x", "longer", id="long"),
    ],
)
def test_errors_point_at_the_place(source, place, advice):
    with pytest.raises(QueryError) as caught:
        ShapePattern("ir", source)
    assert source[slice(*caught.value.span)] == place
    assert advice in f"{caught.value.message} {caught.value.hint}"
