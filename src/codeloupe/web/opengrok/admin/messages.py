"""Puts banners up and takes them down. They are read with the other GET calls, in `rest`."""

import time
from datetime import timedelta

from fastapi import APIRouter
from pydantic import BaseModel, Field, ValidationError, field_validator
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import UsageError
from codeloupe.text.decoding import decode
from codeloupe.web.banners import MAIN, Banner, Level
from codeloupe.web.site import site_of

MOST_CHARACTERS = 2000

router = APIRouter()


class _Message(BaseModel):
    text: str = Field(max_length=MOST_CHARACTERS, pattern=r"\S")
    tags: list[str] = Field([MAIN], min_length=1, max_length=1000)
    level: Level = Field("info", alias="messageLevel")
    duration: timedelta = Field(timedelta(minutes=10), gt=timedelta(0), le=timedelta(days=3660))

    @field_validator("level", mode="before")
    @classmethod
    def _in_any_case(cls, level: object) -> object:
        return level.lower() if isinstance(level, str) else level


@router.post("/messages")
async def add_message(request: Request) -> Response:
    try:
        message = _Message.model_validate_json(decode(await request.body()).text)
    except ValidationError as error:
        problems = (": ".join([*map(str, problem["loc"][:1]), problem["msg"]]) for problem in error.errors()[:5])
        raise UsageError("; ".join(problems)) from None
    now = time.time()
    banner = Banner(
        text=message.text,
        level=message.level,
        tags=tuple(dict.fromkeys(message.tags)),
        created_at=now,
        expires_at=now + message.duration.total_seconds(),
    )
    site_of(request).shared_banners.add(banner)
    return Response(status_code=201)


@router.delete("/messages")
async def remove_messages(request: Request, tag: str = MAIN) -> Response:
    site_of(request).shared_banners.remove(tag, decode(await request.body()).text.decode() or None)
    return Response(status_code=204)
