"""Building and updating an index."""

import os
import shutil
import statistics

from benchmarks.speed.processes import CODELOUPE, Client, build, our_server, run, size_of
from benchmarks.speed.report import ms, ratio, table
from benchmarks.speed.serving import search_url

_UPDATES = 5


def build_ours(tree, index):
    shutil.rmtree(index, ignore_errors=True)
    return build([CODELOUPE, "index", "--index", index, tree], index)


def compare_builds(tree, index, peers):
    builds = {"codeloupe": build_ours(tree, index), **{peer.name: peer.build(tree) for peer in peers}}
    size, ours = size_of(tree), builds["codeloupe"]
    rows = [
        [
            name,
            f"{seconds:.0f} s",
            ratio(ours.seconds, seconds),
            f"{used:.0f} s",
            f"{peak / 1e9:.2f} GB",
            f"{stored / size:.2f}",
        ]
        for name, (seconds, used, peak, stored) in builds.items()
    ]
    table(
        f"Build of {size / 1e9:.2f} GB", ["", "Time", "Ours / theirs", "Processor", "Peak memory", "Index / tree"], rows
    )
    return ours


def time_updates(tree, index, drawer, full):
    """Edits files of `tree`, which must be our own copy, and puts them back."""
    command = [CODELOUPE, "index", "--index", index]
    idle = [run(command)[0] for _ in range(_UPDATES)]
    edits = []
    for _ in range(_UPDATES):
        path = tree / drawer.path()
        before = path.read_bytes()
        for content in (before + b"\nedited\n", before):
            path.write_bytes(content)
            edits.append(run(command)[0])
    rows = [
        [name, ms(middle := statistics.median(times)), ms(max(times)), f"{middle / full.seconds:.2%}" if full else ""]
        for name, times in (("Nothing changed", idle), ("One file changed", edits))
    ]
    table("Update", ["", "Median", "Slowest", "Median / full build"], rows)


def compare_with_a_tenth(tree, index, drawer, full, make_drawer):
    tenth, tenth_index = tree.with_name("tenth"), index.with_name("tenth.index")
    shutil.rmtree(tenth, ignore_errors=True)
    for path in drawer.paths[::10]:
        os.makedirs((tenth / path).parent, exist_ok=True)
        shutil.copy2(tree / path, tenth / path)
    small = build_ours(tenth, tenth_index)
    small_drawer = make_drawer(tenth)
    words = [small_drawer.name() for _ in range(20)]
    pages = []
    for each in (tenth_index, index):
        with our_server(each) as port:
            pages.append(statistics.median(Client(port).median(search_url(word), repeats=7) for word in words))
    measures = [
        ("Tree, MB", size_of(tenth) / 1e6, size_of(tree) / 1e6),
        ("Build, s", small.seconds, full.seconds),
        ("Peak memory, MB", small.peak_bytes / 1e6, full.peak_bytes / 1e6),
        ("A rare word's page, ms", pages[0] * 1000, pages[1] * 1000),
    ]
    rows = [[name, f"{part:,.1f}", f"{whole:,.1f}", f"{whole / part:.2f}×"] for name, part, whole in measures]
    table("Ten times the data", ["", "Every tenth file", "All", "Growth"], rows)
