import argparse
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import speed
from benchmarks.speed import builds, scans, serving
from benchmarks.speed.peers import Codesearch, Zoekt
from benchmarks.speed.processes import our_server
from benchmarks.speed.queries import Drawer
from benchmarks.speed.report import ms

PARTS = ("build", "tenth", "update", "answers", "pages", "completion", "views", "load", "grep")


def read_arguments():
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=speed.__doc__)
    parser.add_argument("tree", type=Path, help="a source tree that git ignores nothing of; a copy of it is used")
    parser.add_argument("--work", type=Path, help="keep the copy and the indexes here, for runs without `build`")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--per-class", type=int, default=5, help="queries of each class (default: 5)")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--verbose", action="store_true", help="a row for each query")
    args = parser.parse_args()
    if "build" not in args.only and ("tenth" in args.only or not args.work):
        parser.error("leave out `build` only with --work, and without `tenth`")
    return args


def measure(args, work):
    tree, index = work / "copy" / args.tree.resolve().name, work / "codeloupe.index"
    if not tree.exists():
        shutil.copytree(args.tree, tree, symlinks=True)
    zoekt, codesearch = (peer(work) if peer.is_installed else None for peer in (Zoekt, Codesearch))
    absent = [peer.name for peer in (Zoekt, Codesearch) if not peer.is_installed]
    print(f"# {tree.name}, on {os.cpu_count()} cores" + f"; not on PATH: {', '.join(absent)}" * bool(absent))
    drawer = Drawer(tree, args.seed)
    cases = drawer.cases(args.per_class)

    full = builds.compare_builds(tree, index, filter(None, (zoekt, codesearch))) if "build" in args.only else None
    wrong = scans.check_answers(tree, index, cases) if "answers" in args.only else 0
    scan_s = scans.time_scan(tree)
    print(f"\nripgrep's scan takes {ms(scan_s)}.")
    with our_server(index) as port:
        if "pages" in args.only:
            with ExitStack() as stack:
                client = zoekt and stack.enter_context(zoekt.serving())
                serving.time_first_pages(port, client, cases, scan_s, args.verbose)
        if "completion" in args.only:
            serving.time_completion(port, drawer, scan_s)
        if "views" in args.only:
            serving.time_file_views(port, tree, drawer, scan_s)
        if "load" in args.only:
            serving.time_load(port, cases)
    if "grep" in args.only:
        scans.time_greps(tree, index, codesearch, cases, args.verbose)
    if "update" in args.only:
        builds.time_updates(tree, index, drawer, full)
    if "tenth" in args.only:
        builds.compare_with_a_tenth(tree, index, drawer, full, lambda tenth: Drawer(tenth, args.seed))
    return 1 if wrong else 0


if __name__ == "__main__":
    arguments = read_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure(arguments, (arguments.work or Path(scratch)).resolve()))
