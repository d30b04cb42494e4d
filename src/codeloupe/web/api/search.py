"""`/api/search`."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BeforeValidator
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.service.search import MOST_FILES, PAGE_FILES, SearchResult, Sort
from codeloupe.web.api.parameters import Cursor, Projects, ServiceOnBranch, replies
from codeloupe.web.lanes import in_lane
from codeloupe.web.rendering import json_response

router = APIRouter(prefix="/api")

# Left empty, as a form sends them, these two have their defaults.
_Limit = Annotated[
    int, Query(ge=1, le=MOST_FILES, description="Files on the page."), BeforeValidator(lambda text: text or PAGE_FILES)
]
_Sort = Annotated[Sort, Query(description="The order of the files."), BeforeValidator(lambda text: text or "relevancy")]


@router.get("/search", responses=replies(SearchResult))
@in_lane
def search_files(
    request: Request,
    service: ServiceOnBranch,
    q: Annotated[str, Query(description="The query.")],
    limit: _Limit = PAGE_FILES,
    cursor: Cursor = None,
    sort: _Sort = "relevancy",
    project: Projects = None,
) -> Response:
    """A page of the files that match a query, with up to 10 lines of each."""
    return json_response(service.search.files(q, projects=project, limit=limit, sort=sort, cursor=cursor))
