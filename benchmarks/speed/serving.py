"""The server: first pages, completion, and several clients at once."""

import json
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import quote, urlencode

from benchmarks.speed.clients import keep_busy
from benchmarks.speed.peers import Zoekt
from benchmarks.speed.processes import CODELOUPE, Client, memory_of, percentile_95, run
from benchmarks.speed.queries import MAIN_KINDS, SLOW_QUERY, STRUCTURES, WITHOUT_LITERAL
from benchmarks.speed.report import Target, ms, ratio, table
from benchmarks.speed.scans import ripgrep
from codeloupe.query import quote_regex

_REPEATS = 7
_PATIENCE_S = 2  # A query that has taken this long in all is not asked again.
_CLIENTS = 16
_LOAD_TURNS = 2
_LOAD_TURN_S = 2
_LONG_FILES = ["kernel/sched/core.c", "llvm/lib/Analysis/ScalarEvolution.cpp"]


class Timing(NamedTuple):
    first_s: float
    repeated_s: float
    """The median of the later asks."""
    files: int
    """On the page."""


def search_url(query):
    return "/api/search?" + urlencode({"q": query})


def _files_in(reply):
    page = json.loads(reply)
    if page["stopped_by"] == "deadline":
        raise SystemExit(f"{page['query']} reached the server's deadline, so its time says nothing")
    return len(page["files"])


def warm_up(ours, zoekt, cases):
    """Lets the servers load their code, with queries that are not timed. Each connection may reach another process."""
    for _ in range(4):
        clients = Client(ours.port), zoekt and Client(zoekt.port)
        for case in cases:
            clients[0].timed(search_url(case.query))
            if zoekt and case.zoekt:
                clients[1].timed(*Zoekt.first_page(case.zoekt))


def _time_in_turns(asks):
    """A `Timing` for each `(client, request, files_in)`. They take turns request by request, to meet the same noise."""
    first = [client.timed(*request) for client, request, _ in asks]
    spent, rounds = sum(took for took, _ in first), []
    while not rounds or (len(rounds) < _REPEATS and spent < _PATIENCE_S):
        rounds.append([client.timed(*request)[0] for client, request, _ in asks])
        spent += sum(rounds[-1])
    return [
        Timing(took, statistics.median(later), files_in(reply))
        for (took, reply), later, (*_, files_in) in zip(first, zip(*rounds, strict=True), asks, strict=True)
    ]


def time_first_pages(our_server, zoekt, cases, verbose):
    """`zoekt` is its server, or `None`. Times are medians of a class, and ratios the geometric mean of its queries'."""
    cases = [case for case in cases if case.kind != "regex, no literal"]
    ours, theirs, our_client, their_client = {}, {}, Client(our_server.port), zoekt and Client(zoekt.port)
    for case in cases:
        asks = [(our_client, [search_url(case.query)], _files_in)]
        if zoekt and case.zoekt:
            asks.append((their_client, Zoekt.first_page(case.zoekt), Zoekt.files_in))
        for timings, timing in zip((ours, theirs), _time_in_turns(asks), strict=False):
            timings[case] = timing

    def mean_ratio(chosen, column):
        return statistics.geometric_mean(ours[case][column] / theirs[case][column] for case in chosen)

    def row(name, chosen):
        sides = [[timings[case] for case in chosen if case in timings] for timings in (ours, theirs)]
        cells = [name]
        for column in (1, 0):
            cells += [ms(statistics.median(each[column] for each in side)) if side else "" for side in sides]
            cells.append(f"{mean_ratio(chosen, column):.2f}" if sides[1] else "")
        return [*cells, ", ".join(str(sum(each.files for each in side)) for side in sides if side)]

    classes = {case.kind: [each for each in cases if each.kind == case.kind] for case in cases}
    main = [case for case in cases if case.kind in MAIN_KINDS]
    rows = [row(f"`{case.query}`", [case]) for chosen in classes.values() for case in chosen if verbose]
    rows += [row(kind, classes[kind]) for kind in MAIN_KINDS]
    rows.append(row("**All of those**", main))
    rows += [row(kind, chosen) for kind, chosen in classes.items() if kind not in MAIN_KINDS]
    heading = ["", "Ours", "Zoekt", "Ratio", "First ask: ours", "Zoekt", "Ratio", "Files shown: ours, Zoekt"]
    table(f"First page over HTTP, {len(cases)} queries", heading, rows)
    print(f"\nOur 95th percentile is {ms(percentile_95([each.repeated_s for each in ours.values()]))}.")
    for case, timing in theirs.items():
        if ours[case].files and not timing.files:
            print(f"Zoekt finds nothing for `{case.zoekt}`, where we find something for `{case.query}`.")
    if not zoekt:
        return []
    return [
        *(Target(f"First page beside Zoekt: {kind}", mean_ratio(classes[kind], 1), 1) for kind in MAIN_KINDS),
        Target("First page beside Zoekt: over all", mean_ratio(main, 1), 0.5),
        Target("First page beside Zoekt: over all, at the first ask", mean_ratio(main, 0), 0.5),
    ]


def time_pages_without_literal(server, tree):
    client, rows, ratios = Client(server.port), [], []
    for regex in WITHOUT_LITERAL:
        took, reply = client.timed(search_url(f"case:yes {quote_regex(regex)}"))
        scan_s = run(ripgrep(regex), cwd=tree)[0]
        rows.append([f"`{regex}`", _files_in(reply), ms(took), ms(scan_s), ratio(took, scan_s)])
        ratios.append(took / scan_s)
    heading = ["", "Files shown", "Our page", "ripgrep's whole run", "/ ripgrep"]
    table("A regex with no literal, at the first ask", heading, rows)
    return [Target("A page for a regex with no literal, beside ripgrep's whole run: the worst", max(ratios), 1)]


def time_structures(server, tree, index, scan_s):
    """The first page from the server, and every hit from a process of its own."""
    client, rows, pages, wholes = Client(server.port), [], [], []
    for query in STRUCTURES:
        pages.append(client.timed(search_url(query))[0])
        took, printed = run([CODELOUPE, "search", "--no-fresh", "--index", index, "--limit", "0", query], cwd=tree)[:2]
        wholes.append(took)
        times = [cell for each in (pages[-1], took) for cell in (ms(each), ratio(each, scan_s))]
        rows.append([f"`{query}`", len(printed.splitlines()), *times])
    table("Patterns of IR, at the first ask", ["", "Lines", "First page", "/ scan", "All hits", "/ scan"], rows)
    return [
        Target("A page for a pattern of IR, beside ripgrep's scan: the worst", max(pages) / scan_s, 0.2),
        Target("All hits of a pattern of IR, beside ripgrep's scan: the worst", max(wholes) / scan_s, 3),
    ]


def time_completion(server, drawer, scan_s):
    """Each request is timed once, as it is typed."""
    client = Client(server.port)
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


def time_file_views(server, tree, drawer, scan_s):
    """Coloured and linked pages of a few files that users of these trees open, and of the largest file."""
    largest = max(drawer.paths, key=lambda path: (tree / path).stat().st_size)
    rows = []
    for path in [*(path for path in _LONG_FILES if (tree / path).exists()), largest]:
        took = Client(server.port).median(quote(f"/xref/{tree.name}/{path}"), repeats=_REPEATS)
        rows.append([f"`{path}`", f"{(tree / path).stat().st_size / 1e6:.1f} MB", ms(took), ratio(took, scan_s)])
    table("File view", ["", "Size", "Time", "/ ripgrep's scan"], rows)


def time_load(ours, zoekt, cases):
    """Both servers go round the same queries, of the classes that have a target.

    One regex can take Zoekt as long as all the rest, so they also go round without that class.
    """
    main, runs = [case for case in cases if case.kind in MAIN_KINDS], {}
    mixes = {"": main, ", without regexes": [case for case in main if case.kind != "regex"]}
    for mix, chosen in mixes.items():
        runs[f"Ours, {_CLIENTS} clients{mix}"] = ours, [(search_url(case.query), None) for case in chosen], []
        if zoekt:
            runs[f"Zoekt, {_CLIENTS} clients{mix}"] = zoekt, [Zoekt.first_page(case.zoekt) for case in chosen], []
    for _ in range(_LOAD_TURNS):
        for server, requests, turns in runs.values():
            turns.append(keep_busy(server.port, requests, _CLIENTS, _LOAD_TURN_S))
    our_requests = [(search_url(case.query), None) for case in main]
    runs["Ours, one client"] = ours, our_requests, [keep_busy(ours.port, our_requests, 1, _LOAD_TURN_S)]

    def keep_slow(stop):
        client = Client(ours.port)
        while not stop.is_set():
            client.timed(search_url(SLOW_QUERY))

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(keep_slow, stop := threading.Event())
        try:
            beside_slow = keep_busy(ours.port, our_requests, 1, _LOAD_TURN_S)
        finally:
            stop.set()
        slow.result()
    runs["Ours, one client beside a slow query"] = ours, our_requests, [beside_slow]

    rows, rates = [], []
    for name, (server, _, turns) in runs.items():
        times, seconds = [took for turn in turns for took in turn.times], sum(turn.seconds for turn in turns)
        rates.append(len(times) / seconds)
        share = sum(turn.processor_seconds for turn in turns) / seconds
        memory = [f"{each / 1e6:,.0f} MB" for each in memory_of(server.process)]
        rows.append(
            [name, f"{rates[-1]:.0f}", ms(statistics.median(times)), ms(percentile_95(times)), f"{share:.0%}", *memory]
        )
    heading = [
        "",
        "Pages a second",
        "Median",
        "95th percentile",
        "The clients' use of a core",
        "Server's memory",
        "RSS",
    ]
    table("Clients at once", heading, rows)
    return [
        Target(f"Pages a second for {_CLIENTS} clients{mix}, beside Zoekt", rates[2 * n] / rates[2 * n + 1], 1, True)
        for n, mix in enumerate(mixes if zoekt else ())
    ]
