"""What git knows: logs and blame."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from codeloupe.service.history import Blame, Log
from codeloupe.web.api.parameters import Cursor, End, FilePath, ServiceAtVersion, Start, replies
from codeloupe.web.rendering import json_response
from codeloupe.web.urls import place_of

router = APIRouter(prefix="/api")


@router.get("/history", responses=replies(Log))
def history(
    service: ServiceAtVersion,
    path: Annotated[str, Query(min_length=1, description="`PROJECT[/PATH]`.")],
    limit: Annotated[int, Query(ge=1, le=1000, description="Commits on the page.")] = 25,
    cursor: Cursor = None,
    changes: Annotated[bool, Query(description="List the files that each commit changed.")] = False,
    q: Annotated[str | None, Query(description="A query. Only the commits that its `hist:` terms match.")] = None,
) -> Response:
    """The commits that changed a project, a folder, or a file under any of its names."""
    return json_response(service.history.log(place_of(path), limit=limit, cursor=cursor, changes=changes, query=q))


@router.get("/blame", responses=replies(Blame))
def blame(service: ServiceAtVersion, path: FilePath, start: Start = 1, end: End = None) -> Response:
    """Which commit wrote each of up to 10,000 lines."""
    return json_response(service.history.blame(place_of(path), start=start, end=end))
