"""Building and updating an index."""

import json
import os
import shutil
import statistics

from benchmarks.speed.processes import CODELOUPE, Client, build, our_server, run, size_of, warm
from benchmarks.speed.report import Target, ms, ratio, table
from benchmarks.speed.serving import search_url

_UPDATES = 5
_WORDS = 100


def build_ours(tree, index):
    shutil.rmtree(index, ignore_errors=True)
    return build([CODELOUPE, "index", "--index", index, tree], index)


def compare_builds(tree, index, peers):
    """Our build, unless `index` is `None`, and its targets."""
    warm(tree)
    ours = index and build_ours(tree, index)
    builds = ({"codeloupe": ours} if ours else {}) | {peer.name: peer.build(tree) for peer in peers}
    size = size_of(tree)
    rows = [
        [
            name,
            f"{seconds:.0f} s",
            ratio(ours and ours.seconds, seconds),
            f"{used:.0f} s",
            *(f"{each / 1e9:.2f} GB" for each in peak),
            f"{stored / size:.2f}",
        ]
        for name, (seconds, used, peak, stored) in builds.items()
    ]
    heading = ["", "Time", "Ours / theirs", "Processor", "Peak memory", "Peak RSS", "Index / tree"]
    table(f"Build of {size / 1e9:.2f} GB", heading, rows)
    print("\nBoth peaks are sums over all processes. RSS also counts mapped files, which are the system's cache.")
    if not ours:
        return None, []
    beside = [
        Target("Full build, beside Zoekt", ours.seconds / builds[name].seconds, 0.5) for name in {"Zoekt"} & {*builds}
    ]
    peak = Target("A build's peak memory, in GB (no peer)", ours.peak.own / 1e9, 1)
    return ours, [*beside, peak, Target("The index over the tree (no peer)", ours.index_bytes / size, 0.9)]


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
    tenth, tenth_index = index.with_name("tenth"), index.with_name("tenth.index")
    shutil.rmtree(tenth, ignore_errors=True)
    for path in drawer.paths[::10]:
        os.makedirs((tenth / path).parent, exist_ok=True)
        shutil.copy2(tree / path, tenth / path)
    small = build_ours(tenth, tenth_index)
    small_drawer = make_drawer(tenth)
    urls = [search_url(small_drawer.name()) for _ in range(_WORDS)]
    with our_server(tenth_index) as small_server, our_server(index) as full_server:
        clients = Client(small_server.port), Client(full_server.port)
        # The two take turns, so that they meet the same noise.
        pages = {url: [1000 * each.median(url, repeats=7) for each in clients] for url in urls}
        rare = [url for url in pages if json.loads(clients[1].timed(url)[1])["next_cursor"] is None]

    def medians(chosen):
        return map(statistics.median, zip(*map(pages.get, chosen), strict=True))

    measures = [
        ("Tree, MB", size_of(tenth) / 1e6, size_of(tree) / 1e6),
        ("Build, s", small.seconds, full.seconds),
        ("Peak memory, MB", small.peak.own / 1e6, full.peak.own / 1e6),
        (f"A rare word's page, ms: the {len(rare)} names whose files fit one page", *medians(rare)),
        (f"The page of any of the {len(pages)} names drawn, ms", *medians(pages)),
    ]
    rows = [[name, f"{part:,.1f}", f"{whole:,.1f}", f"{whole / part:.2f}×"] for name, part, whole in measures]
    table("Ten times the data", ["", "Every tenth file", "All", "Growth"], rows)
