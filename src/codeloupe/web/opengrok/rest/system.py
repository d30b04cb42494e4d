"""`/system`."""

from datetime import UTC, datetime
from importlib.metadata import version

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from codeloupe.web.rendering import json_response
from codeloupe.web.site import reader_of

router = APIRouter(prefix="/system")


@router.get("/ping")
async def ping() -> Response:
    return PlainTextResponse("")


@router.get("/version")
def opengrok_version() -> Response:
    """Clients read the number to learn which OpenGrok's API they face."""
    return PlainTextResponse(f"1.7.13 (codeloupe-{version('codeloupe')})")


@router.get("/indextime")
def index_time(request: Request) -> Response:
    latest = max(filter(None, (project.updated_at for project in reader_of(request).projects.values())), default=None)
    return json_response(latest and datetime.fromtimestamp(latest, UTC).isoformat(timespec="milliseconds"))
