"""Whole processes that print every match, and whether their answers agree."""

import os
import statistics

import codeloupe
from benchmarks.speed.processes import CODELOUPE, RIPGREP, SCAN, median_time, run
from benchmarks.speed.queries import BROAD, is_plain
from benchmarks.speed.report import Target, ms, ratio, table

_SELECTIVE = ("exact text", "exact text in any case", "regex", "no hit", "references")
# Each run of ripgrep reads the whole tree, so these parts take only the first few queries of each class.
_GREPS_PER_CLASS = 4
_ANSWERS_PER_CLASS = 2


def _first_of_each_class(cases, count):
    kinds = dict.fromkeys(case.kind for case in cases)
    return [case for kind in kinds for case in [case for case in cases if case.kind == kind][:count]]


def _grep(index, regex):
    return [CODELOUPE, "grep", "--index", index, "-n", "-e", regex]


def ripgrep(regex):
    return [*RIPGREP, "-n", "-e", regex]


def time_scan(tree):
    """ripgrep at its quickest: a literal that is nowhere, on all cores, from a warm cache."""
    return median_time(SCAN, 5, cwd=tree)


def check_answers(tree, index, cases):
    """Compares the files found with ripgrep's, and gives the number of queries that disagree."""
    opened, wrong = codeloupe.Index(index), []
    compared = [case for case in _first_of_each_class(cases, _ANSWERS_PER_CLASS) if case.regex]
    for case in compared:
        listed = run(
            [CODELOUPE, "search", "--no-fresh", "--index", index, "-l", "--limit", "0", "--", case.query], cwd=tree
        )[1]
        ours = set(listed.splitlines())
        theirs = set(run([*RIPGREP, "-l", "-e", case.regex], cwd=tree)[1].splitlines())
        differing = (set() if case.may_find_more else ours - theirs) | (set() if case.may_find_fewer else theirs - ours)
        page = opened.search(case.query, fresh=False)
        if page.total > len(ours) or (page.total_is_exact and page.total != len(ours)):
            wrong.append([f"`{case.query}`", f"the first page counts {page.total} of {len(ours)} files"])
        elif paths := [path for path in map(os.fsdecode, sorted(differing)) if is_plain(tree / path)]:
            wrong.append([f"`{case.query}`", f"{len(paths)} files, such as {paths[0]}"])
    title = f"Answers: {len(compared) - len(wrong)} of {len(compared)} agree with ripgrep"
    table(title, ["Query", "Difference"], wrong)
    return len(wrong)


def time_selective_greps(tree, index, tgrep, cases, verbose, *, has_server):
    """Each pattern is run once by each tool in turn, as a user would. Ours is fresh, with or without a server."""

    def times(regex):
        commands = _grep(index, regex), ripgrep(regex), tgrep and tgrep.grep(regex)
        return [command and run(command, cwd=tree)[0] for command in commands]

    def row(name, ours, scan, theirs):
        return [name, ms(ours), ms(scan), ratio(ours, scan), ms(theirs), ratio(theirs, scan)]

    times("to_warm_the_cache")
    chosen = [case for case in _first_of_each_class(cases, _GREPS_PER_CLASS) if case.kind in _SELECTIVE]
    timed = {case.regex: times(case.regex) for case in chosen}
    median, mean = (
        [column[0] and summary(column) for column in zip(*timed.values(), strict=True)]
        for summary in (statistics.median, statistics.geometric_mean)
    )
    rows = [row(f"`{regex}`", *each) for regex, each in timed.items() if verbose]
    rows += [row("Median", *median), row("Geometric mean", *mean)]
    setting = "with a server running" if has_server else "with no server"
    heading = ["", "Ours", "ripgrep", "/ ripgrep", "tgrep" if has_server else "tgrep, not fresh", "tgrep / ripgrep"]
    table(f"`grep` as a process, {len(timed)} selective patterns, {setting}", heading, rows)
    return [Target(f"`grep`, selective, {setting}, beside ripgrep", mean[0] / mean[1], 0.12 if has_server else 0.5)]


def time_broad_greps(tree, index):
    """With no server, so our time includes the walk that finds what changed."""
    timed = {regex: [run(command, cwd=tree)[0] for command in (_grep(index, regex), ripgrep(regex))] for regex in BROAD}
    rows = [[f"`{regex}`", ms(ours), ms(theirs), ratio(ours, theirs)] for regex, (ours, theirs) in timed.items()]
    table("`grep` for patterns that the index narrows little or not at all", ["", "Ours", "ripgrep", "/ ripgrep"], rows)
    worst = max(ours / theirs for ours, theirs in timed.values())
    return [Target("`grep`, a pattern that the index cannot narrow, beside ripgrep: the worst", worst, 1.2)]
