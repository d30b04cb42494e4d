"""How long do definitions and references take in a large tree, beside ripgrep's scan of it?

    python -m benchmarks.navigation.speed TREE INDEX [--seed N] [--uses N] [--field NAME]

INDEX holds TREE already. All is asked in one process with freshness off, as a server would answer, and nothing is
warmed up but the system's cache. Uses are drawn from the code of C and C++ source files outside tests.
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from codeloupe import Index
from codeloupe.errors import NotFoundError

T = TypeVar("T")
_FIELD_USES = 20


def timed(work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def draw(tree: Path, chance: random.Random, pattern: str) -> Iterator[tuple[str, int, int]]:
    """Without end, one place from each file that is drawn."""
    paths = sorted(path for path in tree.rglob("*.c*") if path.suffix in (".c", ".cc", ".cpp") and path.is_file())
    paths = [path for path in paths if "test" not in str(path.relative_to(tree))]
    while True:
        path = chance.choice(paths)
        lines = enumerate(path.read_text(errors="replace").split("\n"), 1)
        if places := [(number, found.start(1) + 1) for number, line in lines for found in re.finditer(pattern, line)]:
            yield f"{tree.name}/{path.relative_to(tree)}", *chance.choice(places)


def report(what: str, seconds: list[float], scan_s: float) -> None:
    median, high = statistics.median(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    print(f"{what}: median {1000 * median:.1f} ms, {median / scan_s:.3f} of the scan;", end=" ")
    print(f"95th percentile {1000 * high:.0f} ms, {high / scan_s:.3f}; the first {1000 * seconds[0]:.0f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path)
    parser.add_argument("index")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--uses", type=int, default=500)
    parser.add_argument("--field", default="flags", help="a common field, whose references are asked for")
    options = parser.parse_args()
    tree, index, chance = options.tree.resolve(), Index(options.index), random.Random(options.seed)
    scan = partial(subprocess.run, ["rg", "--no-config", "-cw", options.field, tree], stdout=subprocess.DEVNULL)
    scan()

    scans, seconds, outcomes = [], [], Counter[str]()
    for place in draw(tree, chance, r"\b([A-Za-z_]\w*)"):
        try:
            took_s, found = timed(partial(index.definitions, *place, fresh=False))
        except NotFoundError:  # A keyword, or a word in a comment.
            continue
        seconds.append(took_s)
        outcomes["resolved" if found.best else "external" if found.is_external else "guessed"] += 1
        if len(seconds) % 100 == 1:
            scans.append(timed(scan)[0])
        if len(seconds) == options.uses:
            break
    scan_s = statistics.median(scans)
    print(f"ripgrep's scan: {1000 * scan_s:.0f} ms")
    report(f"Definitions ({', '.join(f'{count} {name}' for name, count in outcomes.most_common())})", seconds, scan_s)

    uses = draw(tree, chance, rf"(?:\.|->)({options.field})\b")
    pages: list[tuple[float, int]] = []
    while len(pages) < _FIELD_USES:
        try:
            took_s, page = timed(partial(index.references, *next(uses), limit=300, fresh=False))
        except NotFoundError:
            continue
        pages.append((took_s, len(page.locations)))
    sizes = statistics.median(size for _, size in pages)
    report(
        f"First page of references to a field `{options.field}` (median {sizes:.0f} places)",
        [each[0] for each in pages],
        scan_s,
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
