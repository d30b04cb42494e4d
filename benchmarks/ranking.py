"""How often a search for a function's bare name puts its file first, for functions that Linux exports.

    python -m benchmarks.ranking TREE INDEX [--functions 200] [--seed 0]

The right files are found without codeloupe: those where ripgrep sees `EXPORT_SYMBOL(name)` and a definition's head.
"""

import argparse
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.speed.processes import RIPGREP, run
from codeloupe import Index

_WANTED_SHARE = 0.9


def exporters(tree):
    listed = run([*RIPGREP, "-g", "*.c", "-o", "-r", "$1", r"^EXPORT_SYMBOL\w*\((\w+)"], cwd=tree)[1].decode()
    paths = defaultdict(set)
    for path, _, name in (row.rpartition(":") for row in listed.splitlines()):
        paths[name].add(path)
    return paths


def defines(path, name):
    return re.search(rf"(?m)^(?:\w[^;(){{}}\n]*)?\b{name}\s*\([^;{{}}]*\{{", path.read_text(errors="replace"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("index")
    parser.add_argument("--functions", type=int, default=200)
    parser.add_argument("--seed", default="0")
    args = parser.parse_args()
    index, paths, tried, right = Index(args.index), exporters(args.tree), 0, 0
    for name in random.Random(args.seed).sample(sorted(paths), len(paths)):
        if wanted := {path for path in paths[name] if defines(args.tree / path, name)}:
            first = index.search(name, limit=1, fresh=False).files[0].path
            tried, right = tried + 1, right + (first in wanted)
            if first not in wanted:
                print(f"{name}: {first}, not {min(wanted)}")
            if tried == args.functions:
                break
    print(f"The defining file comes first for {right} of {tried} functions.")
    return int(not tried or right < _WANTED_SHARE * tried)


if __name__ == "__main__":
    sys.exit(main())
