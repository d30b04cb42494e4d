"""Names that cross LLVM's languages."""

import pytest

from codeloupe import Index
from codeloupe.navigation.definitions import definitions
from codeloupe.navigation.references import references
from codeloupe.navigation.subjects import NoNameError, subject_named
from codeloupe.service.file_view import _highlighted
from codeloupe.store.files import Piece
from codeloupe.store.reader import Place
from pointing import places, position
from trees import write_tree

INTRINSICS, GENERIC = "include/llvm/IR/Intrinsics.td", "include/llvm/Target/Target.td"
FORMATS, INSTRUCTIONS = "lib/Target/Toy/ToyFormats.td", "lib/Target/Toy/ToyInstrInfo.td"
OTHER, LOWERING = "lib/Target/PowerPC/PPC.td", "lib/Target/Toy/ToyLowering.cpp"
REGISTRY, FOLD, SINK = "lib/Passes/PassRegistry.def", "include/llvm/Fold.h", "lib/CodeGen/Sink.cpp"
PASSES, LLC = "mlir/include/Passes.td", "tools/llc/llc.cpp"
IR, MIR, BY_FOLDER, MLIR = "test/fold.ll", "test/sink.mir", "test/CodeGen/PowerPC/add.mir", "mlir/test/tidy.mlir"

FILES = {
    INTRINSICS: """class Intrinsic<list<int> types, string name = "">;
def int_count : Intrinsic<[]>;
def int_count_ones : Intrinsic<[]>;
def int_vastart : Intrinsic<[], "llvm.va_start">;
multiclass Masked {
  def "int_toy_" # NAME : Intrinsic<[]>;
  def "int_toy_" # NAME # "_mask" : Intrinsic<[]>;
}
defm vadd : Masked;
""",
    GENERIC: 'let Namespace = "TargetOpcode" in\ndef G_ADD : Instruction;\n',
    FORMATS: """class Width<int bits, string tag = "W" # bits> { string Tag = tag; }
defset list<Width> Widths = {
  def Narrow : Width<8>;
  def Wide : Width<64> { let Tag = "Q"; }
}
multiclass Named<string name> { def name # "_V" : Inst; }
multiclass Forms<bit hasMemory = true> {
  def rr : Inst<(outs), (ins)>;
  if hasMemory then
    def rm : Inst;
}
multiclass Sized {
  foreach w = Widths in {
    defvar suffix = "_" # w.Tag;
    defm suffix : Forms<hasMemory = !eq(w.Tag, "Q")>;
  }
}
multiclass Both : Sized { def Pseudo # NAME : Inst; }
""",
    INSTRUCTIONS: """def ADDI : Inst;
defm MUL : Both, Sched;
foreach i = 0...3 in def R#i : Reg<i>;
foreach i = {8-9, 12} in def "F" # !add(i, 1) : Reg<i>;
def "Quoted" : Inst;
def GPR : RegisterClass<(add R0, R1)>;
def : Pat<(int_count GPR:$a), (MUL_Qrm (ADDI GPR:$a))>;
defm DIVIDE : Elsewhere;
class Shadow<int ADDI> { int Size = ADDI; }
def Written : Inst;
defm "" : Named<"LOAD">;
""",
    OTHER: 'let Namespace = "PPC" in\ndef ADDI : Inst;\ndef R1 : Reg;\n',
    LOWERING: """namespace Toy { enum { Written }; }
void lower() {
  use(Toy::ADDI, Toy::R1, Toy::GPRRegClass, Toy::Written);
  use(PPC::ADDI, TargetOpcode::G_ADD, Toy::G_ADD);
  use(Intrinsic::count, Intrinsic::vastart, Intrinsic::toy_vadd_mask);
  use(Toy::MUL_W8rr, Toy::MUL_W8rm, Toy::PseudoMUL, Toy::F13, Toy::F11, Toy::DIVIDErr, Other::ADDI);
  CASE(MUL_Qrr);
  puts("fold", Toy::LOAD_V);
}
""",
    REGISTRY: """FUNCTION_ANALYSIS("tree", TreeAnalysis())
FUNCTION_PASS_WITH_PARAMS(
    "fold", "FoldPass", [](Options O) { return FoldPass(O); }, parse, "fast")
DUMMY_MACHINE_FUNCTION_PASS("sink", SinkingPass)
// FUNCTION_PASS("gone", FoldPass())
""",
    FOLD: "namespace llvm {\nclass FoldPass {};\nclass TreeAnalysis {};\n}\n",
    SINK: """#define DEBUG_TYPE "sink"
static cl::opt<std::vector<int>>
    Limit("sink-limit", cl::Hidden);
static cl::alias Short{"sl", cl::aliasopt(Limit)};
class Sinking {};
INITIALIZE_PASS_BEGIN(Sinking, DEBUG_TYPE, "Sinks", false, false)
struct OldFold {};
INITIALIZE_PASS(OldFold, "fold", "Folds", false, false)
""",
    LLC: 'static cl::opt<std::string> Output("o");\n',
    PASSES: 'def Tidy : Pass<"fold", "ModuleOp"> {\n}\n',
    IR: """; RUN: opt -passes='function(require<tree>,fold<fast>),gone' -o %t %s
; RUN: opt -fold -sl=2 %s | grep -sink-limit
; RUN: clang -mllvm -sink-limit=1 -sl %s
; RUN: llc -stop-before=sink -o - %s
define void @f() {
  call i32 @llvm.count.i32(i32 0)
  call i32 @llvm.count.ones.v2i32(i32 0)
  call i32 @llvm.count.zeros.i32(i32 0)
  call void @llvm.va_start.p0()
  call void @llvm.toy.vadd.mask.nxv1i8.i64()
}
declare i32 @llvm.count.i32(i32)
""",
    MIR: """# RUN: llc -mtriple=toy64-linux -run-pass=sink %s
--- |
  define void @first(ptr %p) {
  entry:
    ret void
  }
...
---
name: first
stack:
  - { id: 0, size: 4 }
body: |
  bb.0 (%ir-block.entry):
    successors: %bb.1, %bb.10
    %0:gpr = ADDI $r1, %stack.0.x :: (load 4 from %ir.p)
    %1:gpr, %2:gpr = G_ADD %0, @first
    MUL_Qrr %2, %bb.1.exit ; not %bb.1
  bb.1.exit:
  bb.10:
...
---
name: second
body: |
  bb.1:
    JUMP %bb.1
""",
    BY_FOLDER: "---\nname: f\nbody: |\n  bb.0:\n    $r1 = ADDI 0\n",
    MLIR: "// RUN: mlir-opt -fold %s\n// RUN: mlir-opt -pass-pipeline='builtin.module(fold{a=1})' %s\n",
}


@pytest.fixture(scope="module")
def tree(tree_of):
    return tree_of(FILES)


def line(path, marked):
    return f"{path}:{position(FILES[path], '^' + marked)[0]}"


@pytest.mark.parametrize(
    ("path", "marked", "home", "definition"),
    [
        (IR, ",^fold<", FOLD, "class FoldPass"),
        (IR, "<^tree>", FOLD, "class TreeAnalysis"),
        (IR, "opt -^fold", SINK, "struct OldFold"),
        (IR, "before=^sink", SINK, "class Sinking"),
        (MIR, "pass=si^nk", SINK, "class Sinking"),
        (MLIR, "-^fold", PASSES, "def Tidy"),
        (MLIR, "(^fold", PASSES, "def Tidy"),
        (REGISTRY, '"^fold"', FOLD, "class FoldPass"),
        (REGISTRY, '"^sink"', REGISTRY, "DUMMY"),
        (SINK, 'TYPE "^sink"', SINK, "class Sinking"),
        (IR, "-^sink-limit=1", SINK, 'Limit("'),
        (IR, "-^sl=2", SINK, "Short"),
        (IR, "-^o - ", LLC, "Output"),
        (IR, "call i32 @llvm.^count.i32", INTRINSICS, "int_count :"),
        (IR, "declare i32 @^llvm", INTRINSICS, "int_count :"),
        (IR, "count.^ones", INTRINSICS, "int_count_ones"),
        (IR, "^va_start", INTRINSICS, "int_vastart"),
        (IR, "toy.^vadd", INTRINSICS, "defm vadd"),
        (LOWERING, "::^count", INTRINSICS, "int_count :"),
        (LOWERING, "::^vastart", INTRINSICS, "int_vastart"),
        (LOWERING, "::^toy_vadd_mask", INTRINSICS, "defm vadd"),
        (LOWERING, "Toy::^ADDI", INSTRUCTIONS, "def ADDI"),
        (LOWERING, "PPC::^ADDI", OTHER, "def ADDI"),
        (LOWERING, "Toy::^R1", INSTRUCTIONS, "def R#i"),
        (LOWERING, "Toy::^F13", INSTRUCTIONS, 'def "F"'),
        (LOWERING, "Toy::^GPRRegClass", INSTRUCTIONS, "def GPR"),
        (LOWERING, "Toy::^Written", LOWERING, "enum"),
        (LOWERING, "Toy::^MUL_W8rr", INSTRUCTIONS, "defm MUL"),
        (LOWERING, "Toy::^PseudoMUL", INSTRUCTIONS, "defm MUL"),
        (LOWERING, "Toy::^LOAD_V", INSTRUCTIONS, 'defm ""'),
        (LOWERING, "CASE(^MUL", INSTRUCTIONS, "defm MUL"),
        (LOWERING, "Opcode::^G_ADD", GENERIC, "def G_ADD"),
        (LOWERING, "Toy::^G_ADD", GENERIC, "def G_ADD"),
        (INSTRUCTIONS, "(^MUL_Qrm", INSTRUCTIONS, "defm MUL"),
        (INSTRUCTIONS, ", ^R1", INSTRUCTIONS, "def R#i"),
        (MIR, "^ADDI", INSTRUCTIONS, "def ADDI"),
        (MIR, "$^r1", INSTRUCTIONS, "def R#i"),
        (MIR, "^G_ADD", GENERIC, "def G_ADD"),
        (MIR, "^MUL_Qrr", INSTRUCTIONS, "defm MUL"),
        (BY_FOLDER, "^ADDI", OTHER, "def ADDI"),
        (BY_FOLDER, "^$r1", OTHER, "def R1"),
        (MIR, ": %bb.^1,", MIR, "bb.1.exit:"),
        (MIR, "%bb.1.^exit", MIR, "bb.1.exit:"),
        (MIR, "JUMP ^%bb.1", MIR, "bb.1:"),
        (MIR, "G_ADD ^%0", MIR, "%0:gpr"),
        (MIR, "Qrr ^%2", MIR, "%2:gpr"),
        (MIR, "^%stack.0", MIR, "id: 0"),
        (MIR, "^%ir.p", MIR, "ptr %p"),
        (MIR, "^%ir-block", MIR, "entry:"),
        (MIR, ", ^@first", MIR, "define void"),
    ],
)
def test_a_click_leads_to_one_place(tree, path, marked, home, definition):
    found = definitions(*tree.at(path, marked))
    assert places(found.locations[: found.best]) == [line(home, definition)]


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        (IR, "),^gone"),
        (IR, "-^o %t"),
        (IR, "count.^zeros"),
        (LOWERING, "::^MUL_W8rm"),
        (LOWERING, "::^F11"),
        (LOWERING, "Other::^ADDI"),
    ],
)
def test_what_nothing_makes_or_registers_leads_nowhere(tree, path, marked):
    assert definitions(*tree.at(path, marked)).best == 0


@pytest.mark.parametrize(("path", "marked"), [(IR, "grep -^sink"), (IR, "1 -^sl"), (LOWERING, '"^fold"')])
def test_other_flags_and_strings_are_no_names(tree, path, marked):
    with pytest.raises(NoNameError):
        tree.at(path, marked)


def test_the_inner_def_is_offered_after_the_defm(tree):
    found = definitions(tree.reader, subject_named(tree.reader, "MUL_Qrm"))
    assert places(found.locations) == [line(INSTRUCTIONS, "defm MUL"), line(FORMATS, "def rm")]


def test_a_multiclass_outside_the_index_gives_a_guess(tree):
    found = definitions(*tree.at(LOWERING, "::^DIVIDErr"))
    assert (found.best, places(found.locations)) == (0, [line(INSTRUCTIONS, "defm DIVIDE")])
    assert "could not be worked out" in found.notes[0]


@pytest.mark.parametrize(
    "group",
    [
        [(INSTRUCTIONS, "def ^ADDI"), (INSTRUCTIONS, "(^ADDI"), (LOWERING, "Toy::^ADDI"), (MIR, "^ADDI")],
        [(INSTRUCTIONS, "def ^Written")],
        [(OTHER, "def ^R1"), (BY_FOLDER, "^$r1")],
        [
            (INTRINSICS, "^int_count :"),
            (INSTRUCTIONS, "^int_count"),
            (LOWERING, "::^count"),
            (IR, "call i32 ^@llvm.count.i32"),
            (IR, "declare i32 ^@llvm"),
        ],
        [(SINK, '^Limit("'), (SINK, '"^sink-limit'), (SINK, "(^Limit)"), (IR, "-^sink-limit=1")],
        [(PASSES, "^Tidy"), (PASSES, "^fold"), (MLIR, "-^fold"), (MLIR, "(^fold")],
        [(MIR, ": ^%bb.1,"), (MIR, "^%bb.1.exit"), (MIR, "^bb.1.exit:")],
    ],
)
def test_each_spelling_lists_all_the_others(tree, group):
    expected = sorted((path, *position(FILES[path], marked)) for path, marked in group)
    for path, marked in group:
        found = references(*tree.at(path, marked)).locations
        assert sorted((each.path, each.line, each.column) for each in found) == expected, marked


@pytest.mark.parametrize(
    ("path", "marked", "uses"),
    [
        (
            INSTRUCTIONS,
            "defm ^MUL",
            [(INSTRUCTIONS, "(MUL_Qrm"), (LOWERING, "MUL_W8rr"), (LOWERING, "CASE("), (MIR, "MUL_Qrr")],
        ),
        (INSTRUCTIONS, "def ^R#i", [(INSTRUCTIONS, "def GPR"), (LOWERING, "Toy::R1"), (MIR, "$r1")]),
        (FORMATS, "def ^rm", [(INSTRUCTIONS, "(MUL_Qrm")]),
        (INTRINSICS, "defm ^vadd", [(LOWERING, "toy_vadd_mask"), (IR, "toy.vadd.mask")]),
    ],
)
def test_a_statement_lists_the_uses_of_the_records_that_it_makes(tree, path, marked, uses):
    found = set(places(references(*tree.at(path, marked)).locations))
    assert found == {line(path, marked.replace("^", "")), *(line(*each) for each in uses)}


def test_a_variable_in_a_made_name_is_still_a_variable(tree):
    assert places(definitions(*tree.at(FORMATS, "defm ^suffix")).locations) == [line(FORMATS, "defvar suffix")]


def test_a_class_lists_its_run_lines_last(tree):
    found = places(references(*tree.at(SINK, "class ^Sinking")).locations)
    assert found[:3] == [f"{SINK}:1", f"{SINK}:5", f"{SINK}:6"]
    assert sorted(found[3:]) == [f"{IR}:4", f"{MIR}:1"]


@pytest.mark.parametrize(
    ("path", "names"),
    [(IR, {"tree", "fold", "sink-limit"}), (MIR, {"sink", "ADDI", "$r1", "%bb.10"}), (REGISTRY, {"fold"})],
)
def test_the_file_view_links_these_names_by_their_place(tree, path, names):
    file = tree.reader.file(Place("proj", path))
    code, *_ = _highlighted(file, Piece(0, 1, file.text()), "")
    assert "".join(code.tokens[index].text for index in code.stream) == FILES[path]
    assert names <= {token.text for token in code.tokens if token.needs_position}


def test_a_search_for_definitions_finds_made_records(tmp_path, monkeypatch):
    monkeypatch.setattr("codeloupe.navigation.rules.llvm.records._STEPS_FOR_A_FILE", 2000)
    endless = "multiclass M { defm a : M; defm a : M; }\ndefm a : M;\n"
    files = {FORMATS: FILES[FORMATS], INSTRUCTIONS: FILES[INSTRUCTIONS], OTHER: FILES[OTHER], "endless.td": endless}
    index = Index(tmp_path / "index")
    index.update(write_tree(tmp_path / "proj", files), workers=0)

    def found(query):
        return sorted(f"{file.path}:{each.number}" for file in index.search(query).files for each in file.lines)

    assert found("defs:R1") == [line(OTHER, "def R1"), line(INSTRUCTIONS, "def R#i")]
    assert found("defs:Quoted") == [line(INSTRUCTIONS, 'def "Quoted')]
    assert found("defs:MUL_Qrm") == [line(INSTRUCTIONS, "defm MUL")]
    assert found("defs:R") == found("defs:R4") == found("defs:DIVIDErr") == found("defs:MUL_Qrm kind:class") == []
    assert "endless.td makes too many records" in index.search(f"defs:{'a' * 40}").notes[0]
