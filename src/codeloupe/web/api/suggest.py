"""Completion and the file finder."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from starlette.responses import Response

from codeloupe.service.search import MAX_LENGTH
from codeloupe.service.suggest import Completions, FoundFiles
from codeloupe.web.api.parameters import Projects, ServiceOnBranch, replies
from codeloupe.web.rendering import json_response

router = APIRouter(prefix="/api")

_Limit = Annotated[int, Query(ge=1, le=100)]


@router.get("/complete", responses=replies(Completions))
def complete(
    service: ServiceOnBranch,
    q: Annotated[str, Query(max_length=MAX_LENGTH, description="A query, which need not be whole or valid.")] = "",
    caret: Annotated[int | None, Query(ge=0, description="In code points from 0. By default, the end.")] = None,
    field: Literal["full", "defs", "refs", "path", "hist", "type", "text"] = "full",
    limit: _Limit = 10,
    project: Projects = None,
) -> Response:
    """The names, paths or filter values that could stand at the caret, the commonest first."""
    return json_response(service.suggest.complete(q, caret=caret, field=field, limit=limit, projects=project))


@router.get("/files", responses=replies(FoundFiles))
def find_files(
    service: ServiceOnBranch,
    q: Annotated[str, Query(description="Parts of a path, or some of its letters in order.")] = "",
    limit: _Limit = 30,
    project: Projects = None,
) -> Response:
    """The files whose paths fit best."""
    return json_response(service.suggest.files(q, limit=limit, projects=project))
