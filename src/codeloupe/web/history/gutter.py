"""The blame beside a file's lines.

Every line has a whole cell, as OpenGrok's clients expect. The styles show only the first of each run.
"""

from collections.abc import Sequence
from datetime import UTC
from html import escape

from starlette.requests import Request

from codeloupe.errors import CodeloupeError, NotFoundError
from codeloupe.history.project import BlameLine
from codeloupe.sources.vcs.protocol import Commit
from codeloupe.store.reader import Place
from codeloupe.web.failures import message_of
from codeloupe.web.history.parameters import revision_of, version_parameters
from codeloupe.web.site import history_of
from codeloupe.web.urls import urls_of

_AGE_STEPS = 6
"""As many as history.css has colours for."""


class Gutter:
    def __init__(self, request: Request, place: Place, lines: Sequence[BlameLine], notice: str | None = None) -> None:
        self.notice = notice
        """Why there is no blame."""
        self._url, self._place, self._lines = urls_of(request), place, lines
        self._branch = version_parameters(request).get("branch")
        commits = {line.commit.id: line.commit for line in lines if line.commit}
        oldest_first = sorted(commits, key=lambda each: commits[each].date)
        self._ages = {each: (rank + 1) * (_AGE_STEPS - 1) // len(commits) for rank, each in enumerate(oldest_first)}
        self._links: dict[tuple[str, str | None], tuple[str, str]] = {}
        self._runs: list[int] = []
        for at, line in enumerate(lines):
            self._runs.append(self._runs[-1] + (line.commit is not lines[at - 1].commit) if at else 0)

    def cell(self, number: int) -> str:
        """The HTML for one line, counted from 1."""
        if not 0 < number <= len(self._lines):
            return ""
        line, run = self._lines[number - 1], self._runs[number - 1]
        classes = "blame" + " first" * (number == 1 or run != self._runs[number - 2]) + " odd" * (run % 2)
        if line.commit is None:
            return f'<span class="{classes} new"><a class="r" title="Not committed yet">Not committed yet</a></span>'
        key = line.commit.id, line.path
        if key not in self._links:
            self._links[key] = self._commit_links(line.commit, line.path)
        links, before = self._links[key]
        if line.before and line.path:
            links += f'<a class="before" href="{before}&amp;line={line.line}" aria-label="Before this change"></a>'
        return f'<span class="{classes} age{self._ages[line.commit.id]}">{links}</span>'

    def _commit_links(self, commit: Commit, path: str | None) -> tuple[str, str]:
        url, project, path = self._url, self._place.project, path or self._place.path
        page = escape(url("commit", project, path, r=commit.id))
        search = escape(url("search", hist=commit.id, project=project, branch=self._branch))
        links = (
            f'<a class="r" href="{page}" title="{escape(description(commit))}">{commit.id[:8]}</a>'
            f'<a class="search" href="{search}">S</a><span class="a">{escape(_one_line(commit.author))}</span>'
            f"<time>{commit.date.date()}</time>"
        )
        return links, escape(url("before", project, path, r=commit.id))


def gutter_of(request: Request, place: Place, text: bytes) -> Gutter | None:
    """The blame of the decoded `text`, if the address asks for one. A file is worth showing even where it fails."""
    if request.query_params.get("a", "").lower() != "true":
        return None
    history = history_of(request, place.project)
    try:
        return Gutter(request, place, history.blame(place.path, revision_of(request), text=text))
    except CodeloupeError as error:
        is_new = isinstance(error, NotFoundError) and history.is_versioned(place.path)
        cause = "this file is not committed yet." if is_new else f"{message_of(request, error)}. {error.hint or ''}"
        return Gutter(request, place, (), f"No blame: {cause}".strip())


def description(commit: Commit) -> str:
    """OpenGrok's four lines about a commit."""
    date = f"{commit.date.astimezone(UTC):%a %b %d %H:%M:%S UTC %Y}"
    return (
        f"changeset: {commit.id[:8]}\nsummary: {commit.summary}\nuser: {commit.author} <{commit.email}>\ndate: {date}"
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
