"""Addresses that lead to a file at a revision which only git can name, and so are worked out when followed."""

from collections.abc import Sequence

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.errors import NotFoundError
from codeloupe.history.diff import Hunk
from codeloupe.history.project import ProjectHistory
from codeloupe.store.reader import Place
from codeloupe.text.decoding import decode
from codeloupe.web.history.parameters import limited, locate, number, revision_of, version_parameters
from codeloupe.web.rendering import json_response
from codeloupe.web.site import reader_of
from codeloupe.web.urls import urls_of

router = APIRouter()


@router.get("/pin/{path:path}")
@limited
def pin(request: Request, path: str) -> Response:
    """The same place under its commit's id. With `format=json`, that id, and whether the commit has the same text."""
    place, history = locate(request, path)
    commit = history.resolve(place.path, revision_of(request))
    kind = history.entry(place.path, commit).kind
    if request.query_params.get("format") == "json":
        return json_response(
            {"revision": commit, "differs": kind == "file" and _differs(request, history, place, commit)}
        )
    blame = request.query_params.get("a")
    return RedirectResponse(urls_of(request)("xref", place, "/" * (kind == "folder"), r=commit, a=blame), 302)


def _differs(request: Request, history: ProjectHistory, place: Place, commit: str) -> bool:
    reader, keep = reader_of(request), version_parameters(request)
    if "r" in keep:
        return False
    project, file = reader.project(place.project), reader.on_branch(keep.get("branch")).file(place)
    if file.info.form != "text":
        return False
    return (
        decode(history.read(place.path, commit, max_bytes=project.max_file_bytes), project.encoding).text != file.text()
    )


@router.get("/before/{path:path}")
@limited
def before(request: Request, path: str) -> Response:
    """The blame of a file just before commit `r`, at the place where that commit's `line` came to be."""
    place, history = locate(request, path)
    diff = history.diff(place.path, None, revision_of(request), context=0)
    if diff.old is None:
        raise NotFoundError(f"that commit added {place.path}, so there is nothing before it")
    line = line_before(diff.hunks, max(number(request, "line", 1), 1))
    address = urls_of(request)("xref", place.project, diff.old.path, r=diff.old.commit, a="true", fi=line, anchor=line)
    return RedirectResponse(address, 302)


def line_before(hunks: Sequence[Hunk], line: int) -> int:
    """The old line that a new one was, replaced or was put after. The hunks have no context."""
    shift = 0
    for hunk in hunks:
        if line < hunk.new_start + (not hunk.new_count):  # An empty side is numbered by the line before it.
            break
        if line < hunk.new_start + hunk.new_count:
            return max(1, hunk.old_start + min(line - hunk.new_start, max(hunk.old_count - 1, 0)))
        shift += hunk.old_count - hunk.new_count
    return line + shift
