"""Compiles `hist:` terms. A file matches a term if a commit in its history does, by the rule of `sources.vcs.lineage`.

The same idea as for files, one level down: a plan narrows the commits and a finder decides. The files of the commits
that remain are then named outright, so the plan for files is exact.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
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
from codeloupe.engine.protocol import Snapshot
from codeloupe.query.tree import Code, Phrase, Word, WordSet
from codeloupe.search.matchers import AttributeMatcher
from codeloupe.search.results import CommitMatch
from codeloupe.search.terms import Compiled, Setting, read_term
from codeloupe.sources.vcs.lineage import Trace
from codeloupe.store.commits import (
    CURRENT_COMMIT,
    Account,
    Graph,
    StoredCommit,
    commits_of,
    read_account,
    read_commit,
    read_steps,
)
from codeloupe.store.files import FileInfo
from codeloupe.store.reader import Reader
from codeloupe.text.quantities import counted

# Git's own shortest abbreviation. Shorter words of hexadecimal digits, like `added`, are too often just words.
_SHORTEST_ID = 7

_ByFile: TypeAlias = dict[str, list[StoredCommit]]
"""Commits, by the key of a file's record."""
_Files: TypeAlias = Mapping[str, Mapping[str, str]]
"""For the work tree (`CURRENT_COMMIT`) and for branches, the key of each path's record."""


class HistoryTerms:
    """The `hist:` terms of one query."""

    def __init__(self, reader: Reader, notes: list[str]) -> None:
        self._reader = reader
        self._notes = notes
        self._listed: list[_ByFile] = []
        self.commit_ids: set[str] = set()
        """Of all the commits that match a term that is not prohibited, whatever became of their files."""
        for project in reader.projects.values():
            if project.history_error:
                notes.append(f"The history of {project.name} was not read: {project.history_error}.")

    def compile(self, leaf: Word | Phrase | Code | WordSet, setting: Setting, *, is_listed: bool) -> Compiled:
        finder, plan, is_exact = read_term(replace(leaf, field="full"), setting)
        plan, id_start = _over_commits(plan), _id_start(leaf)
        if id_start:
            plan, is_exact = some([plan, Prefix("history", id_start)]), False
        by_file: _ByFile = defaultdict(list)
        ids = set[str]()
        for name in self._reader.projects:
            snapshot = self._reader.history_snapshot(name)
            account = read_account(snapshot, name)
            for folder, graph in account.graphs.items():
                matching = {
                    commit.id: commit
                    for commit in map(read_commit, snapshot.find(every([plan, commits_of(name, folder)])).hits)
                    if is_exact or (id_start and commit.id.startswith(id_start)) or finder.line_ends(commit.text)
                }
                if matching:
                    ids.update(matching)
                    files = self._files(name, folder, account, setting.branches)
                    found = _traced(snapshot, graph, matching, files) if graph else _by_path(account, matching, files)
                    for commit, keys in found:
                        shown = commit._replace(paths=())
                        for key in keys:
                            by_file[key].append(shown)
        if is_listed:
            self._listed.append(by_file)
            self.commit_ids |= ids
            if ids and not by_file:
                self._notes.append(
                    f"The {counted(len(ids), 'commit')} that hist: found made no file what it is here: the files are "
                    "gone, or the changes are on another branch or were dropped by a merge."
                )
        matcher = AttributeMatcher(lambda file: file.info.key in by_file)
        return Compiled(Keys(tuple(by_file)) if by_file else NOTHING, True, matcher)

    def _files(self, project: str, folder: str, account: Account, branches: frozenset[str | None]) -> _Files:
        """The files of the repository in `folder`, on those of `branches` that the project has."""
        inner = tuple(each for each in account.graphs if each != folder and each.startswith(folder))
        files = {}
        for branch in branches & {None, *self._reader.project(project).branches}:
            reader = self._reader.on_branch(branch)
            files[reader.branch or CURRENT_COMMIT] = {
                path: row.key
                for path, row in reader.manifest(project).items()
                if row.key and path.startswith(folder) and not path.startswith(inner)
            }
        return files

    def commits(self, file: FileInfo, most: int | None) -> tuple[int, list[CommitMatch]]:
        """How many commits of a file match a term that is not prohibited, and the `most` newest of them."""
        found = {each.id: each for by_file in self._listed for each in by_file.get(file.key, ())}
        newest = sorted(found.values(), key=lambda each: (datetime.fromisoformat(each.date), each.id), reverse=True)
        return len(found), [
            CommitMatch(id=each.id, author=each.author, email=each.email, date=each.date, message=each.message)
            for each in newest[:most]
        ]


def _traced(
    snapshot: Snapshot, graph: Graph, commits: Mapping[str, StoredCommit], files: _Files
) -> Iterator[tuple[StoredCommit, set[str]]]:
    """Each commit with the keys of the files whose history it is in. The graph is read back to the oldest of them."""
    trace, waiting = Trace[str](), len(commits)
    for name in files.keys() & graph.tips.keys():
        trace.add(graph.tips[name], {path: frozenset([key]) for path, key in files[name].items()})
    for step in read_steps(snapshot, graph):
        changed = trace.follow(step)
        if step.commit in commits:
            yield commits[step.commit], set[str]().union(*changed.values())
            waiting -= 1
        if not waiting or not trace.pending:
            return


def _by_path(
    account: Account, commits: Mapping[str, StoredCommit], files: _Files
) -> Iterator[tuple[StoredCommit, set[str]]]:
    """As `_traced` where there is no graph: a commit counts for the files that now have the paths that it touched."""
    unmerged = set(account.unmerged)
    for commit in commits.values():
        versions = [keys for name, keys in files.items() if name != CURRENT_COMMIT or commit.key not in unmerged]
        yield commit, {keys[path] for keys in versions for path in commit.paths if path in keys}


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
