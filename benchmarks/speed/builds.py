"""Building and updating an index."""

import json
import os
import shutil
import statistics

from benchmarks.speed.processes import CODELOUPE, Client, build, our_server, run, size_of
from benchmarks.speed.report import ms, ratio, table
from benchmarks.speed.serving import search_url

_UPDATES = 5
_WORDS = 100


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
    urls = [search_url(small_drawer.name()) for _ in range(_WORDS)]
    with our_server(tenth_index) as small_port, our_server(index) as port:
        # The two take turns, so that they meet the same noise.
        pages = {url: [1000 * Client(each).median(url, repeats=7) for each in (small_port, port)] for url in urls}
        rare = [url for url in pages if json.loads(Client(port).timed(url)[1])["next_cursor"] is None]

    def medians(chosen):
        return map(statistics.median, zip(*map(pages.get, chosen), strict=True))

    measures = [
        ("Tree, MB", size_of(tenth) / 1e6, size_of(tree) / 1e6),
        ("Build, s", small.seconds, full.seconds),
        ("Peak memory, MB", small.peak_bytes / 1e6, full.peak_bytes / 1e6),
        (f"A rare word's page, ms: the {len(rare)} names whose files fit one page", *medians(rare)),
        (f"The page of any of the {len(pages)} names drawn, ms", *medians(pages)),
    ]
    rows = [[name, f"{part:,.1f}", f"{whole:,.1f}", f"{whole / part:.2f}×"] for name, part, whole in measures]
    table("Ten times the data", ["", "Every tenth file", "All", "Growth"], rows)
