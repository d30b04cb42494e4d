"""Completion and the file finder."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.service.search import MAX_LENGTH
from codeloupe.service.suggest import Completions, FoundFiles
from codeloupe.web.rendering import json_response
from codeloupe.web.site import service_of

router = APIRouter()

_Projects = Annotated[list[str] | None, Query(description="Look only in these projects.")]
_Branch = Annotated[str | None, Query(description="An indexed branch or tag, in place of the work trees.")]
_Limit = Annotated[int, Query(ge=1, le=100)]


@router.get("/api/complete", responses={200: {"model": Completions}})
def complete(
    request: Request,
    q: Annotated[str, Query(max_length=MAX_LENGTH, description="A query, which need not be whole or valid.")] = "",
    caret: Annotated[int | None, Query(ge=0, description="In code points from 0. By default, the end.")] = None,
    field: Literal["full", "defs", "refs", "path", "hist", "type", "text"] = "full",
    limit: _Limit = 10,
    project: _Projects = None,
    branch: _Branch = None,
) -> Response:
    """The names, paths or filter values that could stand at the caret, the commonest first."""
    service = service_of(request, branch=branch, revision=request.query_params.get("revision"))
    projects = list(filter(None, project or ())) or None
    return json_response(service.suggest.complete(q, caret=caret, field=field, limit=limit, projects=projects))


@router.get("/api/files", responses={200: {"model": FoundFiles}})
def find_files(
    request: Request,
    q: Annotated[str, Query(description="Parts of a path, or some of its letters in order.")] = "",
    limit: _Limit = 30,
    project: _Projects = None,
    branch: _Branch = None,
) -> Response:
    """The files whose paths fit best."""
    service = service_of(request, branch=branch, revision=request.query_params.get("revision"))
    projects = list(filter(None, project or ())) or None
    return json_response(service.suggest.files(q, limit=limit, projects=projects))
