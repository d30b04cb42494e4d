"""Brings a project's commit records in line with its repositories, reading only the commits that are new."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain

from codeloupe.engine.protocol import Snapshot, Writer
from codeloupe.errors import SourceError
from codeloupe.indexing.reports import Progress
from codeloupe.sources.vcs.lineage import Step, step_of
from codeloupe.sources.vcs.repositories import Mount, Repositories
from codeloupe.store import commits
from codeloupe.store.commits import CURRENT_COMMIT, Account, Graph, StoredCommit, commit_key
from codeloupe.store.projects import Project
from codeloupe.store.terms import digest

_PROGRESS_EVERY_S = 0.2
# The engine queues what it has not yet indexed, and committing drains that queue.
_COMMITS_PER_BATCH = 100_000
_COMMITS_PER_READ = 2000
# A page's size is its number of commits and paths. This many take some 50 ms to read and write again.
_PAGE_SIZE = 20_000


class HistoryUpdate:
    def __init__(
        self, writer: Writer, snapshot: Snapshot, project: Project, on_progress: Callable[[Progress], None]
    ) -> None:
        self._writer = writer
        self._snapshot = snapshot
        self._project = project
        self._on_progress = on_progress
        self._graphs = commits.read_account(snapshot, project.name).graphs
        self._restricted = sorted(project.folder().restricted_paths)
        self._count = 0
        self._reported_at = time.monotonic()
        self.has_changes = False
        """Whether anything was written, which the caller must then commit, after a SourceError too."""

    def run(self, repositories: Repositories) -> None:
        mounts = repositories.with_submodules(repositories.mounts(self._project.repositories))
        for folder in self._graphs.keys() - {mount.folder for mount in mounts}:
            self._delete_all(folder)
            del self._graphs[folder]
            self._write_account()
        for mount in mounts:
            self._update(mount, _tips(self._project.branches, mount))
        repositories.check_root()

    def _update(self, mount: Mount, tips: dict[str, str]) -> None:
        history, folder, old = mount.history, mount.folder, self._graphs.get(mount.folder)
        stamp = digest(history.stamp(), mount.scope.path, *self._restricted)
        if old and (old.stamp, old.tips) == (stamp, tips):
            return
        wanted = sorted(set(tips.values()))
        removed = _removed(mount, old, wanted) if old and old.stamp == stamp else None
        # Until the last commit is in, there is no graph. If we are stopped, the next update starts afresh.
        self._graphs[folder] = None
        self._write_account()
        if old is None or removed is None:
            self._delete_all(folder)
            old, removed = Graph(stamp, (), {}, ()), set()
        for commit in removed:
            self._writer.delete(commit_key(self._project.name, folder, commit))
        new, pages = history.commits_between(wanted, list(old.tips.values()))[::-1], list(old.pages)
        steps = chain(self._reopened(pages, removed), self._read(mount, new, _Deleted(self._snapshot, old, mount)))
        pages += [self._put_page(folder, page) for page in _pages(steps)]
        self._graphs[folder] = Graph(stamp, self._restricted, tips, pages)
        self._write_account()

    def _reopened(self, pages: list[str], removed: set[str]) -> list[Step]:
        """Takes the last page off `pages`, and more while they hold `removed` commits. Gives the steps that stay."""
        steps: list[Step] = []
        while pages and (removed or not steps):
            page = commits.read_page(self._snapshot, pages[-1])
            self._writer.delete(pages.pop())
            steps[:0] = [step for step in page if step.commit not in removed]
            removed = removed.difference(step.commit for step in page)
        return steps

    def _read(self, mount: Mount, ids: Sequence[str], deleted: "_Deleted") -> Iterator[Step]:
        """Writes the records of these commits, oldest first, and gives their steps."""
        touched: dict[str, Sequence[str]] = {}
        with closing(mount.history.changesets(ids, mount.scope.path)) as changesets:
            for changeset in changesets:
                step = _renamed(mount, step_of(mount.history, mount.scope, changeset, deleted))
                deleted.paths.update(map(mount.inner, step.deleted))
                if step.changed or not mount.is_partial:
                    touched[step.commit] = step.changed
                if len(touched) == _COMMITS_PER_READ:
                    self._put_commits(mount, touched)
                    touched = {}
                self._report()
                yield step
        self._put_commits(mount, touched)

    def _put_commits(self, mount: Mount, touched: dict[str, Sequence[str]]) -> None:
        name = self._project.name
        for commit in mount.history.commits(list(touched)):
            key, date = commit_key(name, mount.folder, commit.id), commit.date.isoformat()
            stored = StoredCommit(key, commit.id, commit.author, commit.email, date, commit.message, touched[commit.id])
            self._writer.put(commits.commit_record(name, mount.folder, stored))
            self._count += 1
            if self._count % _COMMITS_PER_BATCH == 0:
                self._writer.commit()
            self._report()

    def _report(self) -> None:
        if time.monotonic() - self._reported_at > _PROGRESS_EVERY_S:
            self._reported_at = time.monotonic()
            self._on_progress(Progress(project=self._project.name, stage="history", commits_done=self._count))

    def _put_page(self, folder: str, steps: Sequence[Step]) -> str:
        self._writer.put(record := commits.page_record(self._project.name, folder, steps))
        return record.key

    def _delete_all(self, folder: str) -> None:
        for key in commits.stored_keys(self._snapshot, self._project.name, folder):
            self._writer.delete(key)

    def _write_account(self) -> None:
        self._writer.put(commits.account_record(self._project.name, Account(self._graphs)))
        self.has_changes = True


class _Deleted:
    """The paths that commits have deleted so far. The stored graph is read only if a new commit adds a file."""

    def __init__(self, snapshot: Snapshot, graph: Graph, mount: Mount) -> None:
        self._stored = (mount.inner(path) for step in commits.read_steps(snapshot, graph) for path in step.deleted)
        self.paths: set[str] = set()

    def __contains__(self, path: object) -> bool:
        self.paths.update(self._stored)
        return path in self.paths


def _tips(branches: Collection[str], mount: Mount) -> dict[str, str]:
    """The commit of one repository for the work tree, and for each branch that is indexed."""
    history = mount.history
    named: dict[str, str | None] = {ref.name: ref.commit for ref in history.refs() if ref.name in branches}
    named |= {name: history.resolve(linked) for name in branches if (linked := mount.linked_commit(name))}
    named[CURRENT_COMMIT] = history.resolve(None)
    return {name: last for name, commit in named.items() if commit and (last := mount.last_commit(commit))}


def _removed(mount: Mount, old: Graph, tips: Sequence[str]) -> set[str] | None:
    """The commits of `old` that no longer lead to a tip. None if the repository has lost them, and so cannot tell."""
    try:
        return set(mount.history.commits_between(list(old.tips.values()), tips))
    except SourceError:
        return None


def _renamed(mount: Mount, step: Step) -> Step:
    """The step under the project's names."""
    if not mount.folder and not mount.below:
        return step

    def name(path: str) -> str:
        return mount.outer(path) or ""

    sources = {name(path): [(commit, name(old)) for commit, old in each] for path, each in step.sources.items()}
    return Step(step.commit, step.parent, list(map(name, step.changed)), list(map(name, step.deleted)), sources)


def _pages(steps: Iterable[Step]) -> Iterator[list[Step]]:
    page, size = [], 0
    for step in steps:
        page.append(step)
        if (size := size + _size(step)) >= _PAGE_SIZE:
            yield page
            page, size = [], 0
    if page:
        yield page


def _size(step: Step) -> int:
    return 1 + len(step.changed) + len(step.sources)
