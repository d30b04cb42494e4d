"""How often do definitions and references agree with a compiler's?

    python -m benchmarks.navigation truth LANGUAGE TREE -o FILE [-- ARGUMENT...]
    python -m benchmarks.navigation score TREE FILE [--uses N] [--symbols N] [--seed N] [--index DIR] [--show N]

`truth` records what a compiler says of the names in a tree. Keep the tree's dependencies outside it, so that their
names are external. `score` draws from that record at random, and exits with 1 if there was nothing to compare.

| Language | Needs | Arguments |
|---|---|---|
| c, cpp | c++, and libclang with its headers | the folder of compile_commands.json, and LLVM's prefix |
| go | go | |
| java | a JDK, 17 or later | javac's, such as `-cp JARS` |
| python | pyright-langserver | folders that hold the dependencies |
| rust | rust-analyzer, and the standard library's source | a SCIP file that it has already written, if any |
| typescript | node, with `typescript` on NODE_PATH | the project file, if not TREE/tsconfig.json |
"""

import argparse
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.navigation.oracles import ORACLES
from benchmarks.navigation.report import Misses, print_scores
from benchmarks.navigation.scoring import Examiner, draw_symbols, draw_uses
from benchmarks.navigation.truth import EXTERNAL, INTERNAL, Sources, Truth, cleaned, write
from codeloupe import Index


def record(options: argparse.Namespace) -> int:
    tree = options.tree.resolve()
    occurrences = list(cleaned(ORACLES[options.language](tree, options.arguments), Sources(tree)))
    write(options.output, occurrences)
    counts = Counter(occurrence.category for occurrence in occurrences)
    print(", ".join(f"{count} {category}" for category, count in counts.most_common()) or "No names were found")
    return 0 if occurrences else 1


def score(options: argparse.Namespace) -> int:
    tree, truth = options.tree.resolve(), Truth(options.truth)
    uses = [use for use in truth.uses if use.is_random and (not options.only or use.category in options.only)]
    random.Random(options.seed).shuffle(uses)
    with tempfile.TemporaryDirectory() as scratch:
        index = open_index(options.index or Path(scratch, "index"), tree, rebuild=options.rebuild)
        examiner = Examiner(index, tree, truth)
        definitions = [examiner.definition(use) for use in draw_uses(uses, options.uses)]
        references = [examiner.references(use) for use in draw_symbols(uses, options.symbols)]
    if not definitions and not references:
        print("Nothing was compared", file=sys.stderr)
        return 1
    misses = Misses(truth, Sources(tree), options.show)
    misses.of_definitions(definitions)
    misses.of_references(references)
    print_scores(definitions, references, options.symbols)
    return 0


def open_index(location: Path, tree: Path, *, rebuild: bool) -> Index:
    if rebuild and (location / "codeloupe-format").exists():
        shutil.rmtree(location)
    index = Index(location)
    index.update(tree, workers=0)
    return index


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("truth", help="record a compiler's answers")
    command.set_defaults(run=record)
    command.add_argument("language", choices=ORACLES)
    command.add_argument("tree", type=Path)
    command.add_argument("-o", "--output", type=Path, required=True)

    command = commands.add_parser("score", help="compare our answers with a record")
    command.set_defaults(run=score)
    command.add_argument("tree", type=Path)
    command.add_argument("truth", type=Path)
    command.add_argument("--seed", type=int, default=1)
    command.add_argument("--uses", type=int, default=500, help="of the tree's names, and as many of external ones")
    command.add_argument("--symbols", type=int, default=40, help="in each category, whose references are compared")
    command.add_argument("--only", action="append", choices=[*INTERNAL, EXTERNAL], help="draw from this category")
    command.add_argument("--index", type=Path, help="keep the index here, and use it again")
    command.add_argument("--rebuild", action="store_true", help="delete that index first, as after a reader's change")
    command.add_argument("--show", type=int, default=0, metavar="N", help="print up to N misses of each sort")

    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end], argparse.Namespace(arguments=words[end + 1 :]))
    return options.run(options)


if __name__ == "__main__":
    sys.exit(main())
