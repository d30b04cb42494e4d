"""What the addresses of history pages have in common."""

from starlette.requests import Request

from codeloupe.errors import NotFoundError
from codeloupe.sources.project_history import ProjectHistory
from codeloupe.store.reader import Place
from codeloupe.web.site import history_of
from codeloupe.web.urls import place_of


def locate(request: Request, path: str) -> tuple[Place, ProjectHistory]:
    place = place_of(path)
    if not place.project:
        raise NotFoundError("the address names no project", hint="Each project has a history of its own.")
    return place, history_of(request, place.project)


def version_parameters(request: Request) -> dict[str, str]:
    """`r` or else `branch`, if either is given: what a link keeps to stay on this version."""
    given = request.query_params
    if given.get("r", "") not in ("", "unknown"):  # OpenGrok wrote both of these into links to the current file.
        return {"r": given["r"]}
    return {"branch": given["branch"]} if given.get("branch") else {}


def revision_of(request: Request) -> str | None:
    return next(iter(version_parameters(request).values()), None)


def number(request: Request, name: str, default: int) -> int:
    """As in OpenGrok, a bad or negative number means the default."""
    text = request.query_params.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else default
