"""One commit: its message, its files, and as many of their differences as a page can carry."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.service.history import FILE_LINES
from codeloupe.web.history.diff_view import FORMATS, format_of, view_of
from codeloupe.web.history.parameters import limited, locate, number, revision_of
from codeloupe.web.rendering import render

PAGE_FILES = 50

router = APIRouter()


@router.get("/commit/{path:path}")
@limited
def commit_page(request: Request, path: str) -> Response:
    """The path chooses among a project's repositories, and the files at or under it come first."""
    place, history = locate(request, path)
    is_card = request.query_params.get("format") == "card"
    found = history.commit(
        place, revision_of(request), start=number(request, "start", 0), limit=0 if is_card else PAGE_FILES
    )
    if is_card:
        return render(request, "history/card.html", place=place, commit=found.new.commit, total=found.total)
    format = format_of(request, "u", among="su")
    return render(
        request,
        "history/commit.html",
        place=place,
        shown=found.nearest,
        is_folder=found.is_folder,
        top=found.top,
        commit=found.new.commit,
        total=found.total,
        sections=[
            (file.change, file.diff, file.diff and view_of(file.diff.hunks, format, 0, FILE_LINES), file.problem)
            for file in found.files
        ],
        start=found.start,
        page_files=PAGE_FILES,
        format=format,
        formats={letter: FORMATS[letter] for letter in "su"},
    )
