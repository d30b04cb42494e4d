"""`/messages`."""

from datetime import UTC, datetime
from html import escape

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.web.banners import MAIN
from codeloupe.web.opengrok.rest.parameters import Parameters
from codeloupe.web.rendering import json_response
from codeloupe.web.site import banners_of

router = APIRouter()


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
            for banner in banners_of(request, [Parameters(request).text("tag") or MAIN])
        ]
    )


def _shown(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
