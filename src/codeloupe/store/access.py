"""What the settings, and the projects that overlap it, mean for each project: who may see it, and what it leaves out.

Updates store the result, so that it holds for later commands that have no settings. Readers work it out too, so that
it holds before the next update.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from codeloupe.store.projects import Project
from codeloupe.text.paths import lies_in, shown_path

if TYPE_CHECKING:
    from codeloupe.settings import Settings

_ORIGINS = {".git": r"gitdir: (.+)/worktrees/", ".git/config": r'\[remote "origin"\][^\[]*?\burl = (.+)'}


def with_rules(projects: Mapping[str, Project], settings: "Settings | None") -> dict[str, Project]:
    """What is closed or left out stays so, unless a project's own settings say `public`."""
    private = {path for project in projects.values() for path in project.private_files}
    private_files = tuple(sorted(private | (settings.private_files if settings else set())))
    ruled = {name: _with_settings(project, settings) for name, project in projects.items()}
    restricted = [project for project in (*ruled.values(), *_unindexed(projects, settings)) if project.is_restricted]
    places = {_place(project): project for project in restricted}
    for name, project in ruled.items():
        is_public = settings and settings.project(name).public
        if places and not (project.is_restricted or is_public) and _shows_restricted(project, places):
            project = project._replace(is_restricted=True)
        ruled[name] = project._replace(private_files=private_files)
    restricted += [each._replace(source=folder) for each in restricted if (folder := each.renamed_folder)]
    opened = {project.source for project in ruled.values() if not project.is_restricted} - places.keys()
    for name, project in ruled.items():
        # A folder stays closed after its project is forgotten or has moved, until an open project has it.
        closed = {*project.restricted_folders, *_closed_inside(project, restricted, settings)} - opened
        ruled[name] = project._replace(restricted_folders=tuple(sorted(closed)))
    return ruled


def _closed_inside(project: Project, restricted: Iterable[Project], settings: "Settings | None") -> Iterator[str]:
    """The folders that `project` reaches, of the restricted projects that not all of its readers may see."""
    areas = () if project.url else (project.source, *project.link_targets)
    for other in restricted:
        place = _place(other)
        is_reached = any(lies_in(place, area) or lies_in(area, place) for area in areas)
        if is_reached and not lies_in(project.source, place) and _has_other_readers(project, other, settings):
            yield place


def _has_other_readers(project: Project, restricted: Project, settings: "Settings | None") -> bool:
    if not project.is_restricted:
        return True
    readers, allowed = (settings.allowed(each.name) if settings else None for each in (project, restricted))
    return allowed is not None and "*" not in allowed and not set(readers or ()) <= set(allowed)


def _with_settings(project: Project, settings: "Settings | None") -> Project:
    if settings is None:
        return project
    given = (*(settings.excludes or ()), *(settings.project(project.name).excludes or ()))
    return project._replace(
        is_restricted=settings.allowed(project.name, was_restricted=project.is_restricted) is not None,
        excludes=tuple(dict.fromkeys((*project.excludes, *given))),
    )


def _unindexed(projects: Mapping[str, Project], settings: "Settings | None") -> Iterable[Project]:
    for name, own in settings.projects.items() if settings else ():
        if own.source and name not in projects:
            url = "" if os.path.isabs(own.source) else own.source
            yield _with_settings(Project(name, shown_path(os.path.realpath(own.source)), 0, url=url), settings)


def _shows_restricted(project: Project, places: Mapping[str, Project]) -> bool:
    """Whether `project` is a restricted project under a second name, a clone of one, or a part of one.

    A folder around a restricted project just leaves it out. A mirror of one cannot, since its files are elsewhere.
    """
    own, origin = _place(project), _origin(project)
    return any(
        place in (own, origin)
        or "" != project.root_identity == other.root_identity
        or (lies_in(own, place) and not _excludes(other, own[len(place) :].lstrip("/")))
        or (bool(project.url) and lies_in(place, own))
        for place, other in places.items()
    )


def _excludes(project: Project, folder: str) -> bool:
    return project.folder().is_excluded(folder, is_folder=True)


def _place(project: Project) -> str:
    return _repository_place(project.url) if project.url else project.source


def _repository_place(address: str) -> str:
    """A real folder, or `HOST/PATH` for a remote repository, whatever the protocol and the user."""
    if address.lower().startswith("file://"):
        from urllib.parse import unquote

        address = unquote(address[len("file://") :])
    if os.path.isabs(address):
        return shown_path(os.path.realpath(address)).removesuffix("/.git")
    address = re.sub(r"^(\w+://)?(.*@)?([^/:]*)(:\d+(?=/))?[:/]*", r"\3/", address)
    return address.rstrip("/").removesuffix(".git").rstrip("/").lower()


def _origin(project: Project) -> str | None:
    """The place of the repository that `project` is a linked work tree or a clone of."""
    from codeloupe.sources.folder import read_file

    for name, pattern in _ORIGINS.items():
        with suppress(OSError):
            if found := re.search(pattern, os.fsdecode(read_file(project.root, name, max_bytes=1 << 16))):
                return _repository_place(os.path.join(project.root, found[1]) if found[1][0] == "." else found[1])
    return None
