"""Addresses that lead to a file at a revision which only git can name, and so are worked out when followed."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.web.history.parameters import limited, locate, number, revision_of, version_parameters
from codeloupe.web.rendering import json_response
from codeloupe.web.site import service_of
from codeloupe.web.urls import urls_of

router = APIRouter()


@router.get("/pin/{path:path}")
@limited
def pin(request: Request, path: str) -> Response:
    """The same place under its commit's id. With `format=json`, that id, and whether the commit has the same text."""
    (place, _), keep = locate(request, path), version_parameters(request)
    found = service_of(request, branch=keep.get("branch"), revision=keep.get("r")).history.pin(place)
    if request.query_params.get("format") == "json":
        return json_response({"revision": found.commit, "differs": found.differs})
    blame = request.query_params.get("a")
    return RedirectResponse(urls_of(request)("xref", place, "/" * found.is_folder, r=found.commit, a=blame), 302)


@router.get("/before/{path:path}")
@limited
def before(request: Request, path: str) -> Response:
    """The blame of a file just before commit `r`, at the place where that commit's `line` came to be."""
    place, history = locate(request, path)
    old, line = history.before(place, number(request, "line", 1), revision_of(request))
    address = urls_of(request)("xref", place.project, old.path, r=old.commit, a="true", fi=line, anchor=line)
    return RedirectResponse(address, 302)
