"""What helps to ask: completion, the file finder, and the description that adds the site to a browser's engines."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.query.parser import MAX_LENGTH
from codeloupe.search.results import Line
from codeloupe.search.suggest.completion import Completions
from codeloupe.search.suggest.file_finder import FoundFiles
from codeloupe.store.reader import Reader
from codeloupe.web.failures import Failure
from codeloupe.web.rendering import json_response, marked, render
from codeloupe.web.site import reader_of, site_of

_FILES_ON_PAGE = 100

api, router = APIRouter(), APIRouter()

_Projects = Annotated[list[str] | None, Query(description="Look only in these projects.")]
_Branch = Annotated[str | None, Query(description="An indexed branch or tag, in place of the work trees.")]
_Limit = Annotated[int, Query(ge=1, le=100)]
_FAILURES: dict[int | str, dict[str, type]] = {400: {"model": Failure}, 404: {"model": Failure}}


@api.get("/api/complete", responses={200: {"model": Completions}, **_FAILURES})
def complete(
    request: Request,
    q: Annotated[str, Query(max_length=MAX_LENGTH, description="A query, which need not be whole or valid.")] = "",
    caret: Annotated[int | None, Query(ge=0, description="In code points from 0. By default, the end.")] = None,
    field: Literal["full", "defs", "refs", "path", "hist", "type"] = "full",
    limit: _Limit = 10,
    project: _Projects = None,
    branch: _Branch = None,
) -> Response:
    """The names, paths or filter values that could stand at the caret, the commonest first."""
    reader = _reader(request, project, branch)
    return json_response(site_of(request).completer.complete(reader, q, caret=caret, field=field, limit=limit))


@api.get("/api/files", responses={200: {"model": FoundFiles}, **_FAILURES})
def find_files(
    request: Request,
    q: Annotated[str, Query(description="Parts of a path, or some of its letters in order.")] = "",
    limit: _Limit = 30,
    project: _Projects = None,
    branch: _Branch = None,
) -> Response:
    """The files whose paths fit best."""
    return json_response(site_of(request).completer.finder.find(_reader(request, project, branch), q, limit))


@router.get("/find")
def finder_page(request: Request, q: str = "", project: _Projects = None, branch: _Branch = None) -> Response:
    found = site_of(request).completer.finder.find(_reader(request, project, branch), q, _FILES_ON_PAGE)
    paths = [marked(Line(number=0, text=file.path, text_start=0, spans=file.spans)) for file in found.files]
    return render(request, "searching/find.html", q=q, projects=project or [], branch=branch, found=found, paths=paths)


@router.get("/opensearch")
def description(request: Request, project: _Projects = None) -> Response:
    projects = [name for value in project or () for name in value.split(",") if name in reader_of(request).projects]
    page = render(request, "searching/opensearch.xml", projects=projects)
    return Response(page.body, media_type="application/opensearchdescription+xml")


def _reader(request: Request, projects: list[str] | None, branch: str | None) -> Reader:
    reader = reader_of(request).on_branch(branch or None)
    names = [reader.project(name).name for name in projects or () if name]
    return reader.limited_to(names) if names else reader
