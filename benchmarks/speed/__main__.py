import argparse
import os
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks import speed
from benchmarks.speed import builds, scans, serving
from benchmarks.speed.peers import Tgrep, Zoekt
from benchmarks.speed.processes import our_server, warm
from benchmarks.speed.queries import Drawer
from benchmarks.speed.report import ms, print_targets

_SERVED = ("pages", "no-literal", "structure", "completion", "views", "load", "grep")
PARTS = ("build", *_SERVED, "grep-alone", "grep-broad", "answers", "update", "tenth")


def read_arguments():
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=speed.__doc__)
    parser.add_argument("tree", type=Path, help="a source tree that git ignores nothing of; a copy of it is used")
    parser.add_argument("--work", type=Path, help="keep the copy and the indexes here, for runs without `build`")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--build", nargs="+", choices=("codeloupe", "zoekt", "tgrep"), help="build only these indexes")
    parser.add_argument("--per-class", type=int, default=10, help="queries of each class (default: 10)")
    parser.add_argument("--seed", default="0", help="another one draws another set of queries")
    parser.add_argument("--verbose", action="store_true", help="a row for each query")
    args = parser.parse_args()
    if "build" not in args.only and not args.work:
        parser.error("leave out `build` only with --work")
    if "tenth" in args.only and not ("build" in args.only and "codeloupe" in (args.build or ["codeloupe"])):
        parser.error("`tenth` needs `build`, of codeloupe's index")
    return args


def measure_servers(args, tree, index, zoekt, tgrep, drawer, cases):
    """Our server follows the tree, as it does by default, so every answer is fresh."""
    targets, parts = [], args.only
    scan_s = scans.time_scan(tree)
    print(f"\nripgrep's scan takes {ms(scan_s)}.")
    with our_server(index) as ours:
        with zoekt.serving() if zoekt and {"pages", "load"} & {*parts} else nullcontext() as theirs:
            serving.warm_up(ours, theirs, Drawer(tree, f"warm-up {args.seed}").cases(1))
            if "pages" in parts:
                targets += serving.time_first_pages(ours, theirs, cases, args.verbose)
            if "load" in parts:
                targets += serving.time_load(ours, theirs, cases)
        if "no-literal" in parts:
            targets += serving.time_pages_without_literal(ours, tree)
        if "structure" in parts and any(path.endswith(".ll") for path in drawer.paths):
            targets += serving.time_structures(ours, tree, index, scan_s)
        if "completion" in parts:
            serving.time_completion(ours, drawer, scan_s)
        if "views" in parts:
            serving.time_file_views(ours, tree, drawer, scan_s)
        if "grep" in parts:
            with tgrep.serving(tree) if tgrep else nullcontext():
                targets += scans.time_selective_greps(tree, index, tgrep, cases, args.verbose, has_server=True)
    return targets


def measure(args, work):
    copy, index = work / "copy" / args.tree.resolve().name, work / "codeloupe.index"
    if not copy.exists():
        shutil.copytree(args.tree, copy, symlinks=True)
    tree = copy.resolve()
    print(f"# {tree.name}, on {os.cpu_count()} cores, with the queries of seed {args.seed}")
    drawer = Drawer(tree, args.seed)
    cases = drawer.cases(args.per_class)
    peers, targets, full = [Zoekt(work), Tgrep(work)], [], None

    if "build" in args.only:
        chosen = [peer for peer in peers if peer.is_installed and (not args.build or peer.name.lower() in args.build)]
        full, targets = builds.compare_builds(
            tree, index if "codeloupe" in (args.build or ["codeloupe"]) else None, chosen
        )
    zoekt, tgrep = (peer if peer.is_installed and peer.index.exists() else None for peer in peers)
    for peer in {*peers} - {zoekt, tgrep}:
        print(f"\n{peer.name} takes no part: {'it has no index here' if peer.is_installed else 'it is not on PATH'}.")
    warm(tree, *(each for each in (index, *(peer.index for peer in peers)) if each.exists()))
    if {*_SERVED} & {*args.only}:
        targets += measure_servers(args, tree, index, zoekt, tgrep, drawer, cases)
    if "grep-alone" in args.only:
        targets += scans.time_selective_greps(tree, index, tgrep, cases, args.verbose, has_server=False)
    if "grep-broad" in args.only:
        targets += scans.time_broad_greps(tree, index)
    wrong = scans.check_answers(tree, index, cases) if "answers" in args.only else 0
    if "update" in args.only and copy.is_symlink():
        print(f"\nUpdates are not timed: they edit files, and {copy} is a link, not a copy.")
    elif "update" in args.only:
        builds.time_updates(tree, index, drawer, full)
    if "tenth" in args.only:
        builds.compare_with_a_tenth(tree, index, drawer, full, lambda tenth: Drawer(tenth, args.seed))
    print_targets(targets)
    return 1 if wrong else 0


if __name__ == "__main__":
    arguments = read_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure(arguments, (arguments.work or Path(scratch)).resolve()))
