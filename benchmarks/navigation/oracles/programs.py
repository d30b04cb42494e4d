"""The oracles that are programs in their compiler's own language.

Each runs in the tree, and prints a row of tab-separated fields for each occurrence: the category, path, line, column,
name, and any number of symbols. A symbol is any text that tells it from the others.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.navigation.truth import Occurrence, Sources

_HERE = Path(__file__).resolve().parent


def libclang(tree: Path, arguments: list[str]) -> Iterator[Occurrence]:
    if len(arguments) != 2:
        raise SystemExit("After --, give the folder of compile_commands.json and LLVM's prefix, such as /usr")
    database, llvm = (Path(argument).resolve() for argument in arguments)
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "oracle")
        library = [f"-I{llvm}/include", f"-L{llvm}/lib", f"-Wl,-rpath,{llvm}/lib", "-lclang"]
        subprocess.run(["c++", "-std=c++17", "-O1", _HERE / "libclang.cpp", "-o", program, *library], check=True)
        yield from _run([program, database], tree, "utf-8")


def go_types(tree: Path, arguments: list[str]) -> Iterator[Occurrence]:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "oracle")
        subprocess.run(["go", "build", "-o", program, _HERE / "gotypes.go"], cwd=scratch, check=True)
        yield from _run([program, *arguments], tree, "utf-8")


def javac(tree: Path, arguments: list[str]) -> Iterator[Occurrence]:
    return _run(["java", "-Dfile.encoding=UTF-8", _HERE / "Javac.java", *arguments], tree, "utf-16-le")


def typescript(tree: Path, arguments: list[str]) -> Iterator[Occurrence]:
    return _run(["node", _HERE / "typescript.cjs", *arguments], tree, "utf-16-le")


def _run(command: list[str | Path], tree: Path, encoding: str) -> Iterator[Occurrence]:
    """The program's columns count the code units of `encoding`."""
    sources = Sources(tree)
    output = subprocess.run(command, cwd=tree, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    for row in filter(None, output.split("\n")):
        category, path, line, column, name, *symbols = row.split("\t")
        code_points = sources.column(path, int(line), int(column), encoding)
        yield Occurrence(path, int(line), code_points, name, category, tuple(symbols))
