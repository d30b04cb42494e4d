"""Fuzzes the parsers of queries, LLVM IR and `ir:` patterns. It needs `pip install atheris`.

    python benchmarks/fuzz/parsers.py query|ir|shape [-max_total_time=300] [libFuzzer's options]

Any input must give an answer or a QueryError. Where there is a plain way to the same answer, the two must agree.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["codeloupe"]):
    from codeloupe import Index
    from codeloupe._core import analyse_ir
    from codeloupe.drawing.svg import to_svg
    from codeloupe.engine.plan import EVERYTHING
    from codeloupe.errors import NotFoundError, QueryError
    from codeloupe.languages import Analyser
    from codeloupe.languages.llvm.graph import control_flow
    from codeloupe.languages.llvm.lit import read_test
    from codeloupe.languages.llvm.patterns import ShapePattern
    from codeloupe.languages.llvm.prefixes import prefixes
    from codeloupe.languages.llvm.symbols import IrSymbols
    from codeloupe.languages.llvm.values import value_at
    from codeloupe.query import parse_query
    from codeloupe.search.compiler import compile_query
    from codeloupe.search.executor import Options, search
    from codeloupe.search.matchers import Examination
    from codeloupe.text.decoding import decode

TESTS = Path(__file__).parents[2] / "tests" / "languages"
IR = (TESTS / "llvm" / "data" / "modern.ll").read_bytes()


def query_target(scratch):
    index = Index(scratch / "index")
    index.update(TESTS / "llvm" / "data", workers=0)
    reader = index._index.handle.reader()
    files = list(reader.find(EVERYTHING).files)

    def run(data):
        with suppress(QueryError):
            query = parse_query(data.decode(errors="replace"))
            found = {file.path for file in search(reader, query, Options(lines=2)).files}
            matcher = compile_query(query, reader).matcher
            assert found == {file.info.path for file in files if matcher.holds(Examination(file, wants_lines=False))}

    seeds = [
        *('+defs:walk -refs:(a OR b*) "ret void"~3^2', "path:*.ll lang:llvm in:code case:yes [a TO c} phi~1 /i[0-9]+/"),
        *(r'text:"a\"b" re:/\w+\(/ kind:function ir:"or(phi, 2)"', "refs:%i.next a->b && !c || project:d* hist:x"),
    ]
    return run, seeds


def ir_target(_):
    shape = ShapePattern("ir", "phi(...)")

    def run(data):
        text = decode(data).text
        packed = Analyser().analyse("llvm", "a.ll", text).packed
        symbols = IrSymbols(packed)
        assert all(text[start:end] == b"phi" for (start, end), *_ in shape.in_text(text, packed))
        prefixes(read_test(text, symbols))
        for definition in list(symbols.definitions())[:: 1 + len(text) // 200]:
            assert definition.start <= definition.end <= len(text)
            symbols.binding_at(text, definition.start)
            value_at(text, definition.start)
            if definition.kind == "function":
                with suppress(NotFoundError):
                    to_svg(control_flow(text, text[definition.start : definition.end].decode()))

    whole = IR + (TESTS / "llvm" / "data" / "old.ll").read_bytes()
    return run, whole.decode().split("\n\n")


def shape_target(_):
    analysis = analyse_ir(IR)
    terms = set(analysis.shapes.split())

    def run(data):
        with suppress(QueryError):
            pattern = ShapePattern("like", data.decode(errors="replace"))
            assert not pattern.in_text(IR, analysis.packed) or all(terms & clause for clause in pattern.needs())

    return run, [
        "or(phi, 2)",
        "select(icmp.slt($a, $b), $a, $b)",
        "call.@llvm.mem*(_, zext:i64, arg, const, @g, ...)",
        "add|sub.-nsw:vector(0.5|null, $t=load.!range)",
        "%a = add i8 %x, 1; %b = and i8 %a, %x",
    ]


if __name__ == "__main__":
    targets = {"query": query_target, "ir": ir_target, "shape": shape_target}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        target, first_inputs = targets[sys.argv[1]](Path(folder))
        (corpus := Path(folder, "corpus")).mkdir()
        for number, first_input in enumerate(first_inputs):
            (corpus / str(number)).write_text(first_input)
        atheris.Setup([sys.argv[0], "-max_total_time=300", "-timeout=20", *sys.argv[2:], str(corpus)], target)
        atheris.Fuzz()
