"""Brings a project's commit records in line with its repositories, reading only the commits that are new."""

import time
from collections.abc import Callable

from codeloupe.engine.protocol import Snapshot, Writer
from codeloupe.indexing.reports import Progress
from codeloupe.sources.vcs.protocol import CommitDelta
from codeloupe.sources.vcs.repositories import Mount, Repositories
from codeloupe.store.commits import (
    Account,
    StoredCommit,
    account_record,
    commit_key,
    commit_record,
    commits_of,
    read_account,
    read_commit,
)
from codeloupe.store.projects import Project

_PROGRESS_EVERY_S = 0.2
# The engine queues what it has not yet indexed, and committing drains that queue.
_COMMITS_PER_BATCH = 100_000


class HistoryUpdate:
    def __init__(
        self, writer: Writer, snapshot: Snapshot, project: Project, on_progress: Callable[[Progress], None]
    ) -> None:
        self._writer = writer
        self._snapshot = snapshot
        self._project = project
        self._on_progress = on_progress
        self._markers, self._unmerged = read_account(snapshot, project.name)
        self._count = 0
        self.has_changes = False
        """Whether anything was written, which the caller must then commit, after a SourceError too."""

    def run(self, repositories: Repositories) -> None:
        name, mounts = self._project.name, repositories.mounts(self._project.repositories)
        for folder in self._markers.keys() - {mount.folder for mount in mounts}:
            self._delete_all(folder)
            del self._markers[folder]
            self._write_account()
        unmerged = []
        for mount in mounts:
            history = mount.history
            head = [commit] if (commit := history.resolve(None)) else []
            branches = [ref.commit for ref in repositories.branches(mount)]
            marker = self._markers.get(mount.folder)
            delta = history.commits_since(marker, head + branches, mount.below.removesuffix("/"))
            if delta.marker != marker:
                self._apply(mount, delta)
            unmerged += [commit_key(name, mount.folder, commit) for commit in history.commits_between(branches, head)]
        if unmerged != self._unmerged:
            self._unmerged = unmerged
            self._write_account()

    def _apply(self, mount: Mount, delta: CommitDelta) -> None:
        name, reported_at = self._project.name, time.monotonic()
        # Until the last commit is in, the records fit no marker. If we are stopped, the next update starts afresh.
        self._markers[mount.folder] = ""
        self._write_account()
        if delta.restart:
            self._delete_all(mount.folder)
        for commit_id in delta.removed:
            self._writer.delete(commit_key(name, mount.folder, commit_id))
        for commit in delta.added:
            if paths := [path for change in commit.changes if (path := mount.outer(change.path))]:
                key, date = commit_key(name, mount.folder, commit.id), commit.date.isoformat()
                stored = StoredCommit(key, commit.id, commit.author, commit.email, date, commit.message, paths)
                self._writer.put(commit_record(name, mount.folder, stored))
                self._count += 1
                if self._count % _COMMITS_PER_BATCH == 0:
                    self._writer.commit()
            if time.monotonic() - reported_at > _PROGRESS_EVERY_S:
                reported_at = time.monotonic()
                self._on_progress(Progress(project=name, stage="history", commits_done=self._count))
        self._markers[mount.folder] = delta.marker
        self._write_account()

    def _delete_all(self, folder: str) -> None:
        for hit in self._snapshot.find(commits_of(self._project.name, folder)).hits:
            self._writer.delete(read_commit(hit).key)

    def _write_account(self) -> None:
        self._writer.put(account_record(self._project.name, Account(self._markers, self._unmerged)))
        self.has_changes = True
