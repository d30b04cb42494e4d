"""Who changed this, and when?"""

import re
from dataclasses import dataclass
from itertools import groupby

from codeloupe.errors import UsageError
from codeloupe.service.context import Area
from codeloupe.service.files import first_result, line_numbers
from codeloupe.sources.vcs.protocol import Commit
from codeloupe.store.reader import Place

# The commit that the first page started from, so that later commits shift no page, and how many have been given.
_CURSOR = re.compile(r"([0-9a-f]{40,64})\.([0-9]{1,9})")


@dataclass(slots=True, kw_only=True)
class CommitSummary:
    id: str
    parents: list[str]
    author: str
    email: str
    date: str
    """In ISO 8601, with the author's time zone."""
    message: str
    tags: list[str]


@dataclass(slots=True, kw_only=True)
class ChangedFile:
    kind: str
    """`added`, `modified`, `deleted` or `renamed`."""
    path: str
    old_path: str | None


@dataclass(slots=True, kw_only=True)
class LoggedCommit:
    commit: CommitSummary
    path: str
    """The name that the file had in that commit."""
    changes: list[ChangedFile] | None
    """All that the commit changed in the project, if that was asked for."""


@dataclass(slots=True, kw_only=True)
class Log:
    project: str
    path: str
    entries: list[LoggedCommit]
    """Newest first."""
    next_cursor: str | None


@dataclass(slots=True, kw_only=True)
class BlamedRun:
    """Adjacent lines that one commit wrote."""

    start: int
    end: int
    """From 1, inclusive."""
    commit: str | None
    """A key of `commits`; `None` for lines that are not committed yet."""


@dataclass(slots=True, kw_only=True)
class Blame:
    project: str
    path: str
    runs: list[BlamedRun]
    commits: dict[str, CommitSummary]
    next_start: int | None
    """Where to go on, if more lines were asked for than one result holds."""


class History(Area):
    def log(self, place: Place, *, limit: int = 25, cursor: str | None = None, changes: bool = False) -> Log:
        """The commits that changed a project, a folder, or a file under any of its names."""
        history = self._context.history(place.project)
        if not cursor:
            tip, start = history.resolve(place.path, self._context.tip), 0
        elif found := _CURSOR.fullmatch(cursor):
            tip, start = found[1], int(found[2])
        else:
            raise UsageError("the cursor is not one that a history gave", hint="Pass it as it was given.")
        page = history.log(place.path, tip, start=start, limit=limit, changes=changes)
        entries = [
            LoggedCommit(commit=_summary(commit), path=path, changes=_changes(commit) if changes else None)
            for commit, path in page.entries
        ]
        next_cursor = f"{tip}.{start + len(entries)}" if page.has_more else None
        return Log(project=place.project, path=place.path, entries=entries, next_cursor=next_cursor)

    def blame(self, place: Place, *, start: int = 1, end: int | None = None) -> Blame:
        """The commit that wrote each line of a text file, from 1 and inclusive."""
        context, file = self._context, self._context.text_file(place)
        numbers, next_start = first_result(line_numbers(file, start, end))
        blamed = context.history(place.project).blame(file.info.path, context.tip, text=file.text())
        runs, commits = list[BlamedRun](), dict[str, CommitSummary]()
        for commit, lines in groupby(line.commit for line in blamed[numbers.start - 1 : numbers.stop - 1]):
            first = runs[-1].end + 1 if runs else start
            runs.append(BlamedRun(start=first, end=first + len(list(lines)) - 1, commit=commit.id if commit else None))
            if commit:
                commits[commit.id] = _summary(commit)
        return Blame(project=file.info.project, path=file.info.path, runs=runs, commits=commits, next_start=next_start)


def _summary(commit: Commit) -> CommitSummary:
    return CommitSummary(
        id=commit.id,
        parents=list(commit.parents),
        author=commit.author,
        email=commit.email,
        date=commit.date.isoformat(),
        message=commit.message,
        tags=list(commit.tags),
    )


def _changes(commit: Commit) -> list[ChangedFile]:
    return [ChangedFile(kind=kind, path=path, old_path=old_path) for kind, path, old_path in commit.changes]
