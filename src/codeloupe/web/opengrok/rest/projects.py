"""`/projects`, `/repositories` and `/groups`."""

import re
from collections.abc import Mapping

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from codeloupe.errors import NotFoundError
from codeloupe.web.opengrok.rest.parameters import Parameters
from codeloupe.web.opengrok.rest.spelling import rooted, short_id
from codeloupe.web.rendering import json_response
from codeloupe.web.site import groups_of, history_of, reader_of

router = APIRouter()


@router.get("/projects")
def projects(request: Request) -> Response:
    return json_response(list(reader_of(request).projects))


@router.get("/projects/indexed")
def indexed_projects(request: Request) -> Response:
    return json_response([name for name, project in reader_of(request).projects.items() if project.updated_at])


@router.get("/projects/{project}/files")
def files(request: Request, project: str) -> Response:
    rows = reader_of(request).manifest(project)
    return json_response(sorted(rooted(project, path) for path, row in rows.items() if row.key))


@router.get("/projects/{project}/repositories")
def repositories(request: Request, project: str) -> Response:
    return json_response([rooted(project, folder) for folder in _repository_folders(request, project)])


@router.get("/projects/{project}/repositories/type")
def repository_types(request: Request, project: str) -> Response:
    return json_response(["git"] if _repository_folders(request, project) else [])


def _repository_folders(request: Request, project: str) -> list[str]:
    top = [""] if history_of(request, project).is_versioned("") else []
    return [*top, *sorted(reader_of(request).project(project).repositories)]


@router.get("/projects/{project}/property/{name}")
def project_property(request: Request, project: str, name: str) -> Response:
    has_history = bool(_repository_folders(request, project))
    properties = {
        "name": project,
        "path": rooted(project),
        "indexed": reader_of(request).project(project).updated_at is not None,
        "tabSize": 0,
        "navigateWindowEnabled": True,
        "historyEnabled": has_history,
        "handleRenamedFiles": has_history,
        "mergeCommitsEnabled": has_history,
    }
    return _property(properties, name)


@router.get("/repositories/property/{name}")
def repository_property(request: Request, name: str) -> Response:
    place = Parameters(request).place("repository")
    if place.path not in _repository_folders(request, place.project):
        raise NotFoundError(f"no repository starts at {place}")
    history, url = history_of(request, place.project), reader_of(request).project(place.project).url
    commit = history.describe(place.path)
    properties = {
        "type": "git",
        "directoryNameRelative": rooted(*place),
        "branch": history.branch(place.path),
        "parent": url if url and not place.path else None,
        "currentVersion": f"{commit.date:%Y-%m-%d %H:%M %z} {short_id(commit.id)} {commit.author} {commit.summary}",
        "working": True,
        "remote": False,
        "historyEnabled": True,
        "handleRenamedFiles": True,
    }
    return _property(properties, name)


def _property(properties: Mapping[str, object], name: str) -> Response:
    if name not in properties:
        raise NotFoundError(f"no property named '{name}'", hint=f"There are {', '.join(properties)}.")
    return json_response(properties[name])


@router.get("/groups")
def groups(request: Request) -> Response:
    return json_response(sorted(groups_of(request)))


@router.get("/groups/{group}/allprojects")
def group_projects(request: Request, group: str) -> Response:
    return json_response(_members(request, group))


@router.get("/groups/{group}/pattern")
def group_pattern(request: Request, group: str) -> Response:
    """A regex for the members that the visitor may see. The settings' own globs could name others."""
    return PlainTextResponse("|".join(map(re.escape, _members(request, group))))


def _members(request: Request, group: str) -> list[str]:
    if (members := groups_of(request).get(group)) is None:
        raise NotFoundError(f"no group named '{group}'")
    return members
