"""`/system` and `/messages`."""

from datetime import UTC, datetime
from html import escape
from importlib.metadata import version

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from codeloupe.service.server import MAIN
from codeloupe.web.opengrok.rest.conventions import Parameters
from codeloupe.web.rendering import json_response
from codeloupe.web.site import service_of

router = APIRouter()


@router.get("/system/ping")
async def ping() -> Response:
    return PlainTextResponse("")


@router.get("/system/version")
def opengrok_version() -> Response:
    """Clients read the number to learn which OpenGrok's API they face."""
    return PlainTextResponse(f"1.7.13 (codeloupe-{version('codeloupe')})")


@router.get("/system/indextime")
def index_time(request: Request) -> Response:
    latest = service_of(request).server.updated_at()
    return json_response(latest and datetime.fromtimestamp(latest, UTC).isoformat(timespec="milliseconds"))


@router.get("/messages")
def messages(request: Request) -> Response:
    return json_response(
        [
            {
                "text": escape(banner.text),
                "messageLevel": banner.level,
                "tags": banner.tags,
                "created": _shown(banner.created_at),
                "expiration": _shown(banner.expires_at),
                "expired": False,
            }
            for banner in service_of(request).server.banners([Parameters(request).text("tag") or MAIN])
        ]
    )


def _shown(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
