"""The tools `blame` and `history`."""

from collections.abc import Iterator
from itertools import groupby

from pydantic import Field

from codeloupe.mcp.calling import Caller, Tool
from codeloupe.mcp.replies import Position, cut, excerpt, fitting, line_range
from codeloupe.reading.past import LoggedCommit, line_commits, read_log
from codeloupe.reading.ranges import line_numbers
from codeloupe.reading.view import View
from codeloupe.sources.vcs.protocol import Commit
from codeloupe.store.reader import Place
from codeloupe.text.quantities import counted

_ID_DIGITS = 10
_MESSAGE_CHARACTERS = 2000
_CHANGES = 30


class Blame(Tool):
    """Which commit last changed each run of a file's lines. A commit is described where it first appears."""

    name_in_protocol = "blame"
    path: str
    """PROJECT/PATH"""
    start: int = Field(1, ge=1)
    end: int | None = Field(None, ge=1)
    """Inclusive."""
    branch: str | None = None
    revision: str | None = None
    cursor: str | None = None

    def answer(self, caller: Caller) -> str:
        view, place = caller.view.at(branch=self.branch, revision=self.revision), caller.place(self.path)
        file, position = view.text_file(place), Position(self, self.cursor, view.reader)
        numbers, commits = line_numbers(file, self.start, self.end), line_commits(view, file)
        runs = [(commit, list(lines)) for commit, lines in groupby(numbers, lambda number: commits[number - 1])]
        return position.page_of(str(place), _run_rows(runs[position.outer :]), len(runs), "run")


def _run_rows(runs: list[tuple[Commit | None, list[int]]]) -> Iterator[str]:
    described = set[str]()
    for commit, lines in runs:
        row = f"{line_range(lines[0], lines[-1])} {commit.id[:_ID_DIGITS] if commit else 'not committed'}"
        if commit and commit.id not in described:
            described.add(commit.id)
            row += f" {commit.date.date()} {commit.author}: {excerpt(commit.summary)}"
        yield row


class History(Tool):
    """The commits that changed a file, folder or project, newest first. Renames are followed."""

    name_in_protocol = "history"
    path: str
    """PROJECT[/PATH]"""
    revision: str | None = None
    """Start from this commit, branch or tag."""
    details: bool = False
    """With whole messages and changed files."""
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = None

    def answer(self, caller: Caller) -> str:
        view, place = caller.view.at(revision=self.revision), caller.place(self.path)
        return fitting(self.limit, lambda limit: self._page(view, place, limit))

    def _page(self, view: View, place: Place, limit: int) -> str:
        log = read_log(view, place, limit=limit, cursor=self.cursor, changes=self.details)
        rows = [str(place), *(row for entry in log.entries for row in _commit_rows(entry, place))]
        if log.next_cursor:
            rows.append(cut("there are older commits", log.next_cursor))
        return "\n".join(rows)


def _commit_rows(entry: LoggedCommit, place: Place) -> Iterator[str]:
    commit = entry.commit
    summary, _, body = commit.message.partition("\n")
    facts = [*(f"tag {tag}" for tag in commit.tags), *[f"as {entry.path}"] * (entry.path != place.path)]
    said = f" ({', '.join(facts)})" if facts else ""
    yield f"{commit.id[:_ID_DIGITS]} {commit.date[:10]} {commit.author}: {excerpt(summary)}{said}"
    if entry.changes is None:
        return
    yield from (f"  {line}" for line in body[:_MESSAGE_CHARACTERS].split("\n") if line.strip())
    if len(body) > _MESSAGE_CHARACTERS:
        yield f"  [+{counted(len(body) - _MESSAGE_CHARACTERS, 'character')}]"
    for change in entry.changes[:_CHANGES]:
        yield f"  {change.kind} {f'{change.old_path} -> ' if change.old_path else ''}{change.path}"
    if len(entry.changes) > _CHANGES:
        yield f"  [+{counted(len(entry.changes) - _CHANGES, 'file')}]"
