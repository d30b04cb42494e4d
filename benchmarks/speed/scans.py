"""Whole processes that print every match, and whether their answers agree."""

import os
import statistics

import codeloupe
from benchmarks.speed.processes import CODELOUPE, RIPGREP, median_time, run
from benchmarks.speed.queries import BROAD, is_plain
from benchmarks.speed.report import ms, ratio, table

_SELECTIVE = ("literal", "literal, any case", "regex", "no hit", "refs")
_REPEATS = 3


def time_scan(tree):
    """ripgrep at its quickest: a literal that is nowhere, on all cores, from a warm cache."""
    return median_time([*RIPGREP, "-F", "qzxj_nowhere_jxzq"], 9, cwd=tree)


def check_answers(tree, index, cases):
    """Compares the files found with ripgrep's, and gives the number of queries that disagree."""
    opened, compared, wrong = codeloupe.Index(index), [case for case in cases if case.regex], []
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


def time_greps(tree, index, codesearch, cases, verbose):
    def times(regex, with_codesearch):
        ours = median_time([CODELOUPE, "grep", "--no-fresh", "--index", index, "-n", "-e", regex], _REPEATS, cwd=tree)
        ripgrep = median_time([*RIPGREP, "-n", "-e", regex], _REPEATS, cwd=tree)
        theirs = median_time(["csearch", "-n", "--", regex], _REPEATS, env=codesearch.env) if with_codesearch else None
        return ours, ripgrep, theirs

    def row(name, ours, ripgrep, theirs):
        return [name, ms(ours), ms(ripgrep), ratio(ours, ripgrep), ms(theirs), ratio(ours, theirs)]

    selective = {case.regex: times(case.regex, codesearch) for case in cases if case.kind in _SELECTIVE}
    columns = list(zip(*selective.values(), strict=True))
    rows = [row(f"`{regex}`", *each) for regex, each in selective.items() if verbose]
    for name, summary in (("median", statistics.median), ("geometric mean", statistics.geometric_mean)):
        summed = [summary(column) if column[0] else None for column in columns]
        rows.append(row(f"{len(selective)} selective patterns, {name}", *summed))
    rows += [row(f"`{regex}`", *times(regex, False)) for regex in BROAD]
    table("`grep --no-fresh`, whole process", ["", "Ours", "ripgrep", "/ ripgrep", "codesearch", "/ codesearch"], rows)
