"""`pass:`, `triple:` and `tool:`, and RUN and check lines outside IR."""

from clusters import on_both_engines
from trees import hits

FILES = {
    "a.ll": """; RUN: opt %s -S \\
; RUN:   -passes='function(loop-mssa(licm<allowspeculation>),instcombine)' | FileCheck %s
; END.
; RUN: opt -passes=gvn %s
target triple = "riscv64-unknown-linux"
""",
    "old.ll": "; RUN: opt -instcombine -loop-unroll -O2 %s\n; RUN: llc -march=arm %s\n",
    "b.mlir": "// RUN: mlir-opt %s -canonicalize | FileCheck %s\n// CHECK: cpop\n",
    "c.c": "// RUN: %clang_cc1 -triple riscv32 %s | FileCheck %s -check-prefix=A\n// A: cpop\n// CHECK: cpop\n",
    "d.test": "RUN: not llc %s | FileCheck %s\nCHECK: cpop\ncpop\n",
    "writer.py": 'TEST = """\n; RUN: opt -passes=instcombine %s\n"""\n',
}
ANSWERS = {
    "pass:instcombine": "a.ll:2 old.ll:1",
    "pass:InstCombine -pass:licm": "old.ll:1",
    'pass:"default<O2>"': "old.ll:1",
    "pass:l*": "a.ll:2 old.ll:1",
    "pass:*unroll*": "old.ll:1",
    "pass:c?nonicalize": "b.mlir:1",
    "pass:gvn OR pass:function OR pass:S OR pass:*z?z": "",
    "triple:riscv*": "a.ll:5 c.c:1",
    "triple:arm tool:llc": "old.ll:2",
    "tool:llc": "d.test:1 old.ll:2",
    "tool:%clang_cc1": "c.c:1",
    "tool:clang": "c.c:1",
    "in:run (gvn OR canonicalize)": "b.mlir:1",
    "in:check cpop": "b.mlir:2 c.c:2 d.test:2",
}


@on_both_engines
def test_answers(indexed):
    index = indexed(FILES)
    assert {query: " ".join(hits(index, query)) for query in ANSWERS} == ANSWERS
    assert index.search("tool:*l*", limit=1, fresh=False).total_is_exact


def test_a_name_that_no_test_has_gets_a_note(indexed):
    index = indexed(FILES)
    assert [index.search(query).notes for query in ("triple:riscv64", "pass:gvn", "pass:licm")] == [
        ["No test has the triple 'riscv64'. triple:riscv64* finds such as 'riscv64-unknown-linux'."],
        ["No test has the pass 'gvn'."],
        [],
    ]
