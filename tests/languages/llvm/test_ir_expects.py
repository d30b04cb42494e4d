import random

import pytest

from codeloupe._core import expected_ir_terms
from codeloupe.languages.llvm.patterns import ShapePattern
from languages.llvm.samples import FOLDS
from trees import hits

CLANG = b"""// RUN: %clang_cc1 -emit-llvm -o - %s | FileCheck %s
// CHECK-LABEL: define{{.*}} i32 @twice(i32 noundef %x)
// CHECK: %[[A:.+]] = load i32, ptr %x.addr
// CHECK: shl nsw i32 %[[A]], 1
int twice(int x) { return x * 2; }
"""
ASSEMBLY = b"; RUN: llc < %s | FileCheck %s\n; CHECK: add a0, a0, a1\n; CHECK: and dword ptr [rax], 1\n; CHECK: ret\n"
ANSWERS = {
    'expects:"icmp.ugt(2, call.@llvm.ctpop(arg))"': "folds.ll:14",
    'expects:"ret(icmp(and($x, $x), _))"': "folds.ll:17",
    "expects:call.nounwind": "folds.ll:12",
    'expects:"%b = call i8 @llvm.ctpop.i8(i8 %x); %c = icmp ult i8 %b, 2"': "folds.ll:14",
    "expects:mul OR expects:udiv OR expects:add": "",
    "expects:and OR expects:ret": "folds.ll:13 folds.ll:17",
    'expects:"shl.nsw(load, 1)"': "twice.c:4",
    'like:"shl(load, 1)"': "",
    'like:"icmp.eq(and($x, add($x, -1)), 0)"': "folds.ll:20",
    'function:(like:"and($x, add($x, -1))" expects:call.@llvm.ctpop)': "folds.ll:12 folds.ll:19",
}
CHECKS = ({"CHECK": []}, [["CHECK"]])


def test_queries_over_an_index(indexed):
    index = indexed({"folds.ll": FOLDS, "twice.c": CLANG, "assembly.ll": ASSEMBLY})
    assert {query: " ".join(hits(index, query)) for query in ANSWERS} == ANSWERS


def matches(source, lines):
    text = "".join(f"; CHECK{line if line.startswith('-') else ': ' + line}\n" for line in lines.split(" / ")).encode()
    pattern = ShapePattern("expects", source)
    found = list(pattern.in_checks(text, CHECKS, None))
    terms = {term[1:] for term in expected_ir_terms(text, CHECKS).split()}
    assert not found or all(terms & clause for clause in pattern.needs())
    return text, found


@pytest.mark.parametrize(
    ("source", "lines", "count"),
    [
        ("mul(add, 2)", "[[A:%.*]] = add i8 %x, 1 / mul i8 [[A]], 2", 1),
        ("mul(add, 2)", "%[[#A:]] = add i8 %x, 1 / %[[#A+1]] = mul i8 %[[#A]], 2", 1),
        ("mul(add, 2)", "%0 = add i8 %x, 1 / {{.*}} = mul {{.*}} %0, 2", 1),
        ("mul(add, 2)", "[[A:%.*]] = add i8 %x, 1 / -LABEL: @g( / mul i8 [[A]], 2", 0),
        ("mul(add, 2)", "[[A:%.*]] = add i8 %x, 1 / [[A:%.*]] = sub i8 %x, 1 / mul i8 [[A]], 2", 0),
        ("mul(sub, 2)", "%a = add i8 %x, 1 / %a = sub i8 %x, 1 / = mul{{.*}}i8 %a, 2", 1),
        ("xor($x, $x)", "xor i8 {{.*}}, {{.*}} / xor i8 %{{.*}}, %{{.*}} / xor i{{32|64}} [[X:%.*]], [[X]]", 1),
        ("shl(_, const)", "shl i8 %x, {{[0-9]+}} / shl i8 %x, [[#N:]] / shl i8 %x, {{.*}}", 2),
        ("ret(const)", "ret i32 / ret i32 {{.*}} / ret i32 0", 1),
        ("call.@f(1, null)", "call {{.*}}void @f(i8 {{.*}}1, / -SAME: ptr noundef null)", 1),
        ("call.@llvm.memcpy", "tail call void @llvm.memcpy.{{.*}}(ptr %a / call{{.*}} @llvm.memcpy.p0.p0.i64(", 2),
        ("add(arg, 1)", "-LABEL: @f( / -NEXT: add i8 [[X:%.*]], 1 / -LABEL: @g( / add i8 [[Y:%.*]], 1", 1),
        ("add(arg, 1)", "define i8 @f( / -SAME: i8 [[X:%.*]]) { / add i8 [[X]], 1", 1),
        ("add", "-NOT: add i8 / -DAG: add i8 / -COUNT-2: add / Cost of 1 for: %a = add i8 %x, 1", 2),
        ("load.!range", "load i8, ptr %p, align 1, !range [[R:![0-9]+]] / load i8, ptr %p{{$}}", 1),
        (
            "phi.header(0, add.in_loop(phi, 1))",
            "br label [[FOR_BODY:%.*]] / for.body: / [[I:%.*]] = phi i8 [ 0, [[E:%.*]] ], [ [[N:%.*]], [[FOR_BODY]] ]"
            " / [[N]] = add i8 [[I]], 1 / br label [[FOR_BODY]]",
            1,
        ),
        ("br.in_loop", "br label %[[L:.*]] / [[L]]: / br label %[[L]]", 1),
    ],
)
def test_check_lines_are_read_as_ir(source, lines, count):
    assert len(matches(source, lines)[1]) == count


def test_a_match_lies_in_the_check_lines():
    text, [match] = matches("mul(add($x, 1), $c)", "%[[A:.+]] = add i8 [[X:%.*]], 1 / mul i8 {{[0-9]+}}, %[[A]] ; why")
    assert text[slice(*match.span)] == b"mul"
    assert [text[slice(*part)] for part in match.parts] == [
        b"%[[A:.+]] = add i8 [[X:%.*]], 1",
        b"mul i8 {{[0-9]+}}, %[[A]]",
    ]
    assert [binding[:2] for binding in match.bindings] == [("$x", "[[X:%.*]]"), ("$c", "{{[0-9]+}}")]


def test_any_check_line_is_read():
    chance = random.Random(0)
    noise = [*'[]{}%@#!=:;"`\\, é', "[[", "]]", "{{", "}}", "[[#", " / ", " / -SAME: ", " / -LABEL: ", "define "]
    for _ in range(300):
        pieces = list("define @f([[X:%.*]]) / l: / [[A:%.*]] = add i8 [[X]], {{.*}} / %b = call i8 @g(i8 %[[A]]) #0")
        for _ in range(chance.randrange(1, 8)):
            at = chance.randrange(len(pieces))
            pieces[at : at + chance.randrange(3)] = [chance.choice(noise)]
        text, found = matches("add($x, ...)|call($x, ...)", "".join(pieces))
        assert all(text[slice(*match.span)] in (b"add", b"call") for match in found)
