"""`/api/definitions`, `/api/references` and `/api/callers`."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import UsageError
from codeloupe.service.navigation import PAGE_LOCATIONS, Callers, Definitions, Name, Position, References, Target
from codeloupe.web.admission import as_search
from codeloupe.web.api.parameters import Cursor, ServiceOnBranch, replies
from codeloupe.web.rendering import json_response
from codeloupe.web.urls import place_of

router = APIRouter(prefix="/api")


async def _target(
    path: Annotated[str | None, Query(description="`PROJECT/PATH` of a file in which the name stands.")] = None,
    line: Annotated[int | None, Query(ge=1, description="From 1.")] = None,
    column: Annotated[int | None, Query(ge=1, description="From 1, in code points.")] = None,
    content: Annotated[str | None, Query(description="A location's `content`. If the file has another: 409.")] = None,
    name: Annotated[str | None, Query(description="In place of a position: `area` or `Shape::area`.")] = None,
    project: Annotated[str | None, Query(description="With `name`, the only project to look in.")] = None,
) -> Target:
    if name and not path:
        return Name(name, project or None)
    if path and line and column and not name:
        return Position(place_of(path), line, column, content)
    raise UsageError("give either path, line and column, or name")


_Target = Annotated[Target, Depends(_target)]
_Limit = Annotated[int, Query(ge=1, le=5000, description="Places on the page.")]
_Everywhere = Annotated[bool, Query(description="Go by the spelling alone, in all files.")]


@router.get("/definitions", responses=replies(Definitions))
@as_search
def find_definitions(
    request: Request,
    service: ServiceOnBranch,
    target: _Target,
    limit: Annotated[int, Query(ge=1, le=500, description="How many of the best to give.")] = 20,
) -> Response:
    """Where a name is defined, best first, with the first lines of each definition. An import leads to its file."""
    return json_response(service.navigation.definitions(target, limit=limit))


@router.get("/references", responses=replies(References))
@as_search
def find_references(
    request: Request,
    service: ServiceOnBranch,
    target: _Target,
    limit: _Limit = PAGE_LOCATIONS,
    cursor: Cursor = None,
    everywhere: _Everywhere = False,
) -> Response:
    """A page of the places where a name stands, its definitions included."""
    return json_response(service.navigation.references(target, limit=limit, cursor=cursor, everywhere=everywhere))


@router.get("/callers", responses=replies(Callers))
@as_search
def find_callers(
    request: Request,
    service: ServiceOnBranch,
    target: _Target,
    limit: _Limit = PAGE_LOCATIONS,
    cursor: Cursor = None,
    everywhere: _Everywhere = False,
) -> Response:
    """A page of the calls of a name, by calling function. Ask again at a caller's position for its own callers."""
    return json_response(service.navigation.callers(target, limit=limit, cursor=cursor, everywhere=everywhere))
