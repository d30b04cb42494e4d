"""`/history` and `/annotation`."""

from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import NotFoundError
from codeloupe.sources.vcs.protocol import Commit
from codeloupe.web.history.gutter import description
from codeloupe.web.opengrok.rest.parameters import Parameters
from codeloupe.web.opengrok.rest.spelling import author_of, milliseconds, rooted, short_id
from codeloupe.web.rendering import json_response
from codeloupe.web.site import history_of, reader_of, service_of

_DEFAULT_COMMITS = 1000
# As `git blame` says it.
_NOT_COMMITTED = {"revision": "00000000", "author": "Not Committed Yet", "description": None, "version": None}

router = APIRouter()


@router.get("/history")
def log(request: Request) -> Response:
    given = Parameters(request)
    place, start, limit = given.place(), given.count("start", 0), given.count("max", _DEFAULT_COMMITS)
    history = history_of(request, place.project)
    try:
        tip = history.resolve(place.path)
        total = history.count(place.path, tip)
    except NotFoundError:
        if reader_of(request).holds(place):
            return Response(status_code=204)
        raise NotFoundError(f"no {place} in the index or in its history") from None
    page = history.log(place.path, tip, start=start, limit=limit, changes=given.flag("withFiles"))
    entries = [_entry(place.project, entry.commit) for entry in page.entries]
    return json_response({"entries": entries, "start": start, "count": limit, "total": total})


def _entry(project: str, commit: Commit) -> dict[str, Any]:
    return {
        "revision": short_id(commit.id),
        "date": milliseconds(commit.date),
        "author": author_of(commit),
        "tags": ", ".join(commit.tags) or None,
        "message": commit.message,
        "files": sorted(rooted(project, change.path) for change in commit.changes),
    }


@router.get("/annotation")
def annotation(request: Request) -> Response:
    given = Parameters(request)
    place, view = given.place(), service_of(request, revision=given.text("revision"))._context
    commits = [
        line.commit
        for line in view.history(place.project).blame(place.path, view.tip, text=view.text_file(place).text())
    ]
    ids = view.history(place.project).versions(place.path, view.tip)
    versions = {commit_id: f"{len(ids) - age}/{len(ids)}" for age, commit_id in enumerate(ids)}
    distinct = {commit.id: commit for commit in commits if commit}
    rows = {commit_id: _annotation(commit, versions.get(commit_id)) for commit_id, commit in distinct.items()}
    return json_response([rows[commit.id] if commit else _NOT_COMMITTED for commit in commits])


def _annotation(commit: Commit, version: str | None) -> dict[str, str | None]:
    return {
        "revision": short_id(commit.id),
        "author": commit.author,
        "description": description(commit),
        "version": version,
    }
