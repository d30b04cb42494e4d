"""Compiles `hist:` terms. A file matches a term if a commit that touched its path does.

The same idea as for files, one level down: a plan narrows the commits and a finder decides. The files of the commits
that remain are then named outright, so the plan for files is exact.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from string import hexdigits
from typing import TypeAlias

from codeloupe.engine.plan import (
    EVERYTHING,
    NOTHING,
    Between,
    Every,
    Keys,
    Near,
    Plan,
    Prefix,
    Run,
    Scored,
    Term,
    every,
    some,
)
from codeloupe.query.tree import Code, Phrase, Word, WordSet
from codeloupe.search.matchers import AttributeMatcher
from codeloupe.search.results import CommitMatch
from codeloupe.search.terms import Compiled, Setting, read_term
from codeloupe.store.commits import StoredCommit
from codeloupe.store.files import FileInfo
from codeloupe.store.reader import Reader

# Git's own shortest abbreviation. Shorter words of hexadecimal digits, like `added`, are too often just words.
_SHORTEST_ID = 7

_ByPath: TypeAlias = dict[tuple[str, str], list[StoredCommit]]


class HistoryTerms:
    """The `hist:` terms of one query. With `on_branches`, commits that only a branch has count too."""

    def __init__(self, reader: Reader, *, on_branches: bool) -> None:
        self._reader = reader
        self._on_branches = on_branches
        self._listed: list[_ByPath] = []

    def compile(self, leaf: Word | Phrase | Code | WordSet, setting: Setting, *, is_listed: bool) -> Compiled:
        finder, plan, is_exact = read_term(replace(leaf, field="full"), setting)
        plan, id_start = _over_commits(plan), _id_start(leaf)
        if id_start:
            plan, is_exact = some([plan, Prefix("history", id_start)]), False
        by_path: _ByPath = defaultdict(list)
        keys: list[str] = []
        for name in self._reader.projects:
            paths = set[str]()
            for commit in self._reader.commits(name, plan, on_branches=self._on_branches):
                if is_exact or (id_start and commit.id.startswith(id_start)) or finder.line_ends(commit.text):
                    paths.update(commit.paths)
                    shown = commit._replace(paths=())
                    for path in commit.paths:
                        by_path[name, path].append(shown)
            if paths:
                rows = self._reader.work_tree_manifest(name)
                keys += [rows[path].key for path in paths if path in rows]
                keys += [row.key for (path, _), row in self._reader.branch_versions(name).items() if path in paths]
        if is_listed:
            self._listed.append(by_path)
        matcher = AttributeMatcher(lambda file: (file.info.project, file.info.path) in by_path)
        return Compiled(Keys(tuple(keys)) if keys else NOTHING, True, matcher)

    def commits(self, file: FileInfo, most: int | None) -> tuple[int, list[CommitMatch]]:
        """How many commits of a file match a term that is not prohibited, and the `most` newest of them."""
        found = {each.id: each for by_path in self._listed for each in by_path.get((file.project, file.path), ())}
        newest = sorted(found.values(), key=lambda each: (datetime.fromisoformat(each.date), each.id), reverse=True)
        return len(found), [
            CommitMatch(id=each.id, author=each.author, email=each.email, date=each.date, message=each.message)
            for each in newest[:most]
        ]


def _id_start(leaf: Word | Phrase | Code | WordSet) -> str | None:
    is_id = isinstance(leaf, Word) and _SHORTEST_ID <= len(leaf.text) <= 64 and not leaf.text.strip(hexdigits)
    return leaf.text.lower() if is_id and isinstance(leaf, Word) else None


def _over_commits(plan: Plan) -> Plan:
    """A plan for a file's text, as one for a commit's. Commits have words only, so trigrams rule nothing out."""
    if isinstance(plan, Scored):
        return _over_commits(plan.plan)
    if isinstance(plan, Every):
        return every(map(_over_commits, plan.parts))
    if isinstance(plan, Term | Run | Prefix | Near | Between) and plan.field == "words":
        return plan._replace(field="history")
    return EVERYTHING
