"""The server: first pages, completion, and several clients at once."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode

from benchmarks.speed.peers import Zoekt
from benchmarks.speed.processes import Client, percentile_95
from benchmarks.speed.queries import SLOW_QUERY
from benchmarks.speed.report import ms, ratio, table

_REPEATS = 5
_LOAD_S = 8
_CLIENTS = 8
_LONG_FILES = ["kernel/sched/core.c", "llvm/lib/Analysis/ScalarEvolution.cpp"]


def search_url(query):
    return "/api/search?" + urlencode({"q": query})


def time_first_pages(port, zoekt, cases, scan_s, verbose):
    """`zoekt` is a client of its server, or `None`. The two take turns, so that they meet the same noise."""
    ours, theirs, client = {}, {}, Client(port)
    for case in cases:
        ours[case] = client.median(search_url(case.query), repeats=_REPEATS)
        if zoekt and case.zoekt:
            theirs[case] = zoekt.median(*Zoekt.first_page(case.zoekt), repeats=_REPEATS)

    def row(name, chosen, summary):
        time, shared = summary([ours[case] for case in chosen]), [case for case in chosen if case in theirs]
        pair = [summary([times[case] for case in shared]) if shared else None for times in (ours, theirs)]
        return [name, ms(time), ratio(time, scan_s), ms(pair[1]), ratio(*pair)]

    kinds = dict.fromkeys(case.kind for case in cases)
    rows = [row(f"`{case.query}`", [case], max) for case in sorted(cases, key=ours.get) if verbose]
    rows += [row(kind, [case for case in cases if case.kind == kind], statistics.median) for kind in kinds]
    rows += [row("**Median**", cases, statistics.median), row("**95th percentile**", cases, percentile_95)]
    table(f"First page over HTTP, {len(cases)} queries", ["", "Ours", "/ ripgrep's scan", "Zoekt", "/ Zoekt"], rows)


def time_completion(port, drawer, scan_s):
    """Each request is timed once, as it is typed."""
    client = Client(port)
    routes = {
        "Completion": ("/api/complete", [drawer.name() for _ in range(25)]),
        "File finder": ("/api/files", [drawer.path().rpartition("/")[2] for _ in range(25)]),
    }
    rows = []
    for name, (route, words) in routes.items():
        typed = dict.fromkeys(word[:length] for word in words for length in range(1, 9))
        times = [client.timed(f"{route}?{urlencode({'q': text})}")[0] for text in typed]
        slow = percentile_95(times)
        rows.append([name, ms(times[0]), ms(statistics.median(times)), ms(slow), ratio(slow, scan_s)])
    table("From one letter up", ["", "First request", "Median", "95th percentile", "/ ripgrep's scan"], rows)


def time_file_views(port, tree, drawer, scan_s):
    """Coloured and linked pages of a few files that users of these trees open, and of the largest file."""
    largest = max(drawer.paths, key=lambda path: (tree / path).stat().st_size)
    rows = []
    for path in [*(path for path in _LONG_FILES if (tree / path).exists()), largest]:
        took = Client(port).median(quote(f"/xref/{tree.name}/{path}"), repeats=_REPEATS)
        rows.append([f"`{path}`", f"{(tree / path).stat().st_size / 1e6:.1f} MB", ms(took), ratio(took, scan_s)])
    table("File view", ["", "Size", "Time", "/ ripgrep's scan"], rows)


def time_load(port, cases):
    urls = [search_url(case.query) for case in cases if case.kind not in ("regex, no literal", "ir")]

    def keep_asking(first):
        client, times, end = Client(port), [], time.perf_counter() + _LOAD_S
        while time.perf_counter() < end:
            times.append(client.timed(urls[(first + len(times)) % len(urls)])[0])
        return times

    def keep_slow(stop):
        client = Client(port)
        while not stop.is_set():
            client.timed(search_url(SLOW_QUERY))

    with ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(keep_asking, range(_CLIENTS)))  # Warms every server process.
        alone = keep_asking(0)
        together = [time for times in pool.map(keep_asking, range(0, _CLIENTS * 9, 9)) for time in times]
        slow = pool.submit(keep_slow, stop := threading.Event())
        beside_slow = keep_asking(0)
        stop.set()
        slow.result()
    rows = [
        [name, f"{len(times) / _LOAD_S:.0f}", f"{len(times) / len(alone):.2f}×", ms(statistics.median(times))]
        for name, times in (("One client", alone), ("Eight", together), ("One, beside a slow query", beside_slow))
    ]
    table("Clients at once", ["", "Pages a second", "/ one client", "Median"], rows)
