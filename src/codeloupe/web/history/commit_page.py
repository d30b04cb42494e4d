"""One commit: its message, its files, and as many of their differences as a page can carry."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import CodeloupeError
from codeloupe.history.project import FileDiff
from codeloupe.sources.vcs.protocol import Change
from codeloupe.store.reader import Place
from codeloupe.web.history.diff_view import FORMATS, DiffView, format_of, view_of
from codeloupe.web.history.parameters import limited, locate, number, revision_of
from codeloupe.web.rendering import render

PAGE_FILES = 50
FILE_ROWS = 400
PAGE_ROWS = 4000

router = APIRouter()


class Section(NamedTuple):
    """One file. With neither `diff` nor `problem`, the page had no room left for it."""

    change: Change
    diff: FileDiff | None = None
    """Without its hunks, which may be far more than `view` shows."""
    view: DiffView | None = None
    problem: str | None = None
    is_submodule: bool = False


@router.get("/commit/{path:path}")
@limited
def commit_page(request: Request, path: str) -> Response:
    """The path chooses among a project's repositories, and the files at or under it come first."""
    place, history = locate(request, path)
    commit = history.commit(place.path, revision_of(request))
    if request.query_params.get("format") == "card":
        return render(request, "history/card.html", place=place, commit=commit)
    changes = sorted(commit.changes, key=lambda change: not f"{change.path}/".startswith(f"{place.path}/"))
    start = min(number(request, "start", 0), max(len(changes) - 1, 0))
    format = format_of(request, "u", among="su")
    shown = history.nearest_entry(place.path, commit.id)
    return render(
        request,
        "history/commit.html",
        place=place,
        shown=Place(place.project, shown.path),
        is_folder=shown.kind == "folder",
        top=history.top(place.path),
        parents=history.parents(place.path, commit),
        commit=commit,
        sections=list(_sections(changes[start : start + PAGE_FILES], history.diffs_of(place.path, commit), format)),
        start=start,
        page_files=PAGE_FILES,
        format=format,
        formats={letter: FORMATS[letter] for letter in "su"},
    )


def _sections(changes: Sequence[Change], diff_of: Callable[[Change], FileDiff], format: str) -> Iterator[Section]:
    rows = 0
    for change in changes:
        if rows >= PAGE_ROWS:
            yield Section(change)
            continue
        try:
            diff = diff_of(change)
        except CodeloupeError as error:
            rows += FILE_ROWS  # Finding a difference too large is work too.
            yield Section(change, problem=error.message)
            continue
        view = view_of(diff.hunks, format, 0, FILE_ROWS)
        rows += len(view.items)
        yield Section(change, replace(diff, hunks=()), view, is_submodule=diff.is_submodule)
