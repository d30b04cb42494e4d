"""What the routes of history have in common."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import NotFoundError
from codeloupe.service.history import History
from codeloupe.store.reader import Place
from codeloupe.web.site import service_of
from codeloupe.web.urls import place_of
from codeloupe.web.waiting import while_connected


def limited(answer: Callable[[Request, str], Response]) -> Callable[[Request, str], Awaitable[Response]]:
    """Git can take long, so a route counts against the limit on searches, past which it is refused."""

    async def route(request: Request, path: str) -> Response:
        return await while_connected(request, lambda _: answer(request, path))

    route.__name__ = answer.__name__
    return route


def locate(request: Request, path: str) -> tuple[Place, History]:
    place = place_of(path)
    if not place.project:
        raise NotFoundError("the address names no project", hint="Each project has a history of its own.")
    return place, service_of(request).history


def version_parameters(request: Request) -> dict[str, str]:
    """`r` or else `branch`, if either is given: what a link keeps to stay on this version."""
    given = request.query_params
    revision = given.get("r", "").strip()
    if revision not in ("", "unknown"):  # OpenGrok wrote both of these into links to the current file.
        return {"r": revision}
    return {"branch": given["branch"]} if given.get("branch") else {}


def revision_of(request: Request) -> str | None:
    return next(iter(version_parameters(request).values()), None)


def number(request: Request, name: str, default: int) -> int:
    """As in OpenGrok, a bad or negative number means the default."""
    text = request.query_params.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else default
