from codeloupe.languages import Analyser, load_symbols

TABLEGEN = b"""include "base/Target.td"
/* outer /* def Hidden; */ still */
class Op<bits<2> mode, string text = "def No;"> : Base<{1, 0}> {
  list<Register> Uses = [];
  code Body = [{ def NotThis; }];
}
multiclass Pair { def _rr : Op<0>; }
let Size = 4 in {
defm ADD : Pair; // def Nor
def : Pat<(a), (b)>;
}
defvar width = 8;
"""
MLIR = b"""#map = affine_map<(d0) -> (d0)>
module @outer {
  memref.global "private" constant @table : memref<2xi32>
  func.func private @elsewhere(i32)

  // func.func @not_this()
  func.func @main(%a: i32 {tag = "}"},
                  %b: i32)
      -> i32 attributes {inline} {
    func.call @elsewhere(%a) : (i32) -> ()
  ^exit:
    return %b : i32
  }
}
"""


def outline(language, text):
    symbols = load_symbols(language, Analyser().analyse(language, "a", text).packed)
    names = {each.start: text[each.start : each.end].decode() for each in symbols.definitions()}
    return symbols, [(names[each.start], each.kind, names.get(each.parent)) for each in symbols.definitions()]


def test_tablegen():
    symbols, found = outline("tablegen", TABLEGEN)
    assert found == [
        ("Op", "class", None),
        ("mode", "parameter", "Op"),
        ("text", "parameter", "Op"),
        ("Uses", "field", "Op"),
        ("Body", "field", "Op"),
        ("Pair", "class", None),
        ("_rr", "record", "Pair"),
        ("ADD", "record", None),
        ("width", "variable", None),
    ]
    assert [symbols.region_at(TABLEGEN.index(word)) for word in (b"still", b"NotThis")] == ["comment", "string"]
    assert [each.target for each in symbols.imports()] == ["base/Target.td"]


def test_mlir():
    symbols, found = outline("mlir", MLIR)
    assert found == [
        ("map", "alias", None),
        ("outer", "module", None),
        ("table", "variable", "outer"),
        ("elsewhere", "function", "outer"),
        ("main", "function", "outer"),
        ("exit", "block", "main"),
    ]
    assert symbols.definition_at(MLIR.index(b"elsewhere")).is_declaration
    assert symbols.is_call(MLIR.rindex(b"elsewhere"))
    assert symbols.scope_at(MLIR.index(b"return")).name == "main"
    assert [symbols.region_at(MLIR.index(word)) for word in (b"not_this", b"private")] == ["comment", "string"]
