"""The routes. They are plain functions, so they run off the event loop."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from codeloupe.errors import NotFoundError
from codeloupe.web.browsing.absent_page import absent_page
from codeloupe.web.browsing.asked import asked_of, number_in, redirect
from codeloupe.web.browsing.colouring import coloured_lines
from codeloupe.web.browsing.file_page import file_page
from codeloupe.web.browsing.folder_page import folder_page
from codeloupe.web.browsing.raw import send_bytes
from codeloupe.web.urls import urls_of

_MOST_EXCERPT_LINES = 50

router = APIRouter(include_in_schema=False)


@router.get("/xref")
@router.get("/xref/")
@router.get("/raw/")
@router.get("/download/")
def all_projects(request: Request) -> Response:
    if not request.url.path.endswith("/xref/"):
        return redirect(urls_of(request)("xref", "/"))
    return folder_page(request, None)


@router.get("/xref/{path:path}")
def browse(request: Request, path: str) -> Response:
    asked = asked_of(request, path)
    try:
        file = asked.file()
    except NotFoundError as error:
        return absent_page(asked, error)
    if (file is None) != path.endswith("/"):
        return redirect(asked.address(is_folder=file is None))
    return folder_page(request, asked) if file is None else file_page(asked, file)


@router.get("/excerpt/{path:path}")
def excerpt(request: Request, path: str) -> Response:
    """A few coloured lines, for the file view's preview."""
    asked, given = asked_of(request, path), request.query_params
    file, first = asked.reader.file(asked.place), number_in(given.get("from")) or 1
    last = min(number_in(given.get("to")) or first, first + _MOST_EXCERPT_LINES - 1)
    return HTMLResponse("\n".join(coloured_lines(file, first, last)) if file.info.form == "text" else "")


@router.get("/raw/{path:path}")
def raw(request: Request, path: str) -> Response:
    return send_bytes(asked_of(request, path), as_attachment=False)


@router.get("/download/{path:path}")
def download(request: Request, path: str) -> Response:
    return send_bytes(asked_of(request, path), as_attachment=True)
