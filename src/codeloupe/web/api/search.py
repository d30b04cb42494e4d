"""`/api/search`. It reads its own parameters: FastAPI would take 0.3 ms, a third of a search that finds nothing."""

from typing import Any, cast, get_args

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import UsageError
from codeloupe.service.search import MOST_FILES, PAGE_FILES, SearchResult, Sort
from codeloupe.web.api.parameters import replies, service_on_branch
from codeloupe.web.lanes import in_lane
from codeloupe.web.rendering import json_response

router = APIRouter()


def _parameter(name: str, description: str, *, required: bool = False, **schema: Any) -> dict[str, Any]:
    schema = {"type": "string", **schema}
    return {"name": name, "in": "query", "required": required, "description": description, "schema": schema}


@router.get(
    "/api/search",
    responses=replies(SearchResult),
    openapi_extra={
        "parameters": [
            _parameter("q", "The query.", required=True),
            _parameter(
                "limit", "Files on the page.", type="integer", minimum=1, maximum=MOST_FILES, default=PAGE_FILES
            ),
            _parameter("cursor", "`next_cursor` of the page before, with the same `q`, `sort` and `branch`."),
            _parameter("sort", "The order of the files.", enum=get_args(Sort), default="relevancy"),
            _parameter("project", "Look only in these projects.", type="array", items={"type": "string"}),
            _parameter("branch", "An indexed branch or tag, in place of the work trees."),
        ]
    },
)
@in_lane
def search_files(request: Request) -> Response:
    """A page of the files that match a query, with up to 10 lines of each."""
    given = request.query_params
    service = service_on_branch(request, given.get("branch"))
    result = service.search.files(
        given.get("q", ""),
        projects=list(filter(None, given.getlist("project"))) or None,
        limit=_limit(given.get("limit")),
        sort=cast(Sort, given.get("sort") or "relevancy"),
        cursor=given.get("cursor"),
    )
    return json_response(result)


def _limit(text: str | None) -> int:
    if not text:
        return PAGE_FILES
    if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= MOST_FILES):
        raise UsageError(f"limit must be a number from 1 to {MOST_FILES}", hint="Follow next_cursor for more.")
    return int(text)
