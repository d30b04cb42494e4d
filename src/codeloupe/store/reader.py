"""The one way to read an index. Everything it gives comes from a single commit."""

import os
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from codeloupe.engine.plan import EVERYTHING, Field, Plan, every, some
from codeloupe.engine.protocol import Engine, Hit, Order, Snapshot
from codeloupe.errors import NotFoundError
from codeloupe.store.files import StoredFile
from codeloupe.store.projects import Project, read_project
from codeloupe.store.terms import CURRENT, PROJECTS, digest, tag
from codeloupe.text.decoding import compose
from codeloupe.text.paths import path_bytes, path_text

if TYPE_CHECKING:
    from codeloupe.store.manifest import Row


class Files(Iterator[StoredFile]):
    def __init__(self, hits: Iterator[Hit]) -> None:
        self._hits = hits

    def __next__(self) -> StoredFile:
        return StoredFile(next(self._hits))

    def skip(self, count: int) -> None:
        """Passes over files without reading them."""
        next(islice(self._hits, count, count), None)


class Candidates(NamedTuple):
    total: int
    files: Files


class Place(NamedTuple):
    """A file or folder. `path` is empty for the project itself."""

    project: str
    path: str

    def __str__(self) -> str:
        return f"{self.project}/{self.path}" if self.path else self.project


class Reader:
    """Safe to share between threads, though the files that it returns are not."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._allowed: Plan = EVERYTHING
        projects = sorted(map(read_project, snapshot.find(PROJECTS).hits), key=lambda project: project.name)
        self.projects: Mapping[str, Project] = {project.name: project for project in projects}
        self._manifests: dict[str, dict[str, Row]] = {}

    def limited_to(self, names: Collection[str]) -> "Reader":
        """A reader for which no other project exists. This is the one place where access is enforced."""
        if self.projects.keys() <= set(names):
            return self
        limited = object.__new__(Reader)
        limited._snapshot, limited._manifests = self._snapshot, self._manifests
        limited.projects = {name: project for name, project in self.projects.items() if name in names}
        limited._allowed = some(tag("project", name) for name in limited.projects)
        return limited

    def reads(self, snapshot: Snapshot) -> bool:
        return self._snapshot is snapshot

    @property
    def revision(self) -> str:
        """Changes whenever any project's files do."""
        return digest(*(project.revision for project in self.projects.values()))

    def project(self, name: str) -> Project:
        if name not in self.projects:
            known = ", ".join(list(self.projects)[:10]) + (", …" if len(self.projects) > 10 else "")
            raise NotFoundError(f"no project named '{name}'", hint=f"Projects: {known}." if known else None)
        return self.projects[name]

    def find(
        self, plan: Plan, order: Order = "any", *, start: int = 0, expect: int | None = None, view: Plan = CURRENT
    ) -> Candidates:
        """The files of `view` that fit `plan`; see `Snapshot.find`."""
        total, hits = self._snapshot.find(every([plan, view, self._allowed]), order, start=start, expect=expect)
        return Candidates(total, Files(hits))

    def count(self, plan: Plan, *, view: Plan = CURRENT) -> int:
        return self._snapshot.count(every([plan, view, self._allowed]))

    def terms(self, field: Field, prefix: str, within: Plan, limit: int) -> list[tuple[str, int]]:
        return self._snapshot.terms(field, prefix, every([within, self._allowed]), limit)

    def manifest(self, project: str) -> Mapping[str, "Row"]:
        """Every path of a project. The first call for a large project takes a few tenths of a second."""
        from codeloupe.store.manifest import read_manifest

        if self.project(project).name not in self._manifests:
            self._manifests[project] = read_manifest(self._snapshot, project)
        return self._manifests[project]

    def file(self, place: Place) -> StoredFile:
        self.project(place.project)
        total, files = self.find(within(place), "rank", expect=1)
        # Several files share the tag only if it is a folder's, or if their names differ in how accents are encoded.
        alike = None
        for file in files:
            if file.info.path == place.path:
                return file
            if compose(file.info.path) != compose(place.path):
                raise NotFoundError(f"{place} is a folder of {total:,} files, not a file")
            alike = file
        if alike is None:
            raise NotFoundError(f"no file {place} in the index")
        return alike

    def holds(self, place: Place) -> bool:
        """Whether `place` is a project, or a file or folder in the index."""
        return place.project in self.projects and (not place.path or self.count(within(place)) > 0)

    def locate(self, name: str) -> Place:
        """The place that `name` means, as `PROJECT/PATH` or as an ordinary path."""
        shown = path_text(path_bytes(name))  # Odd bytes may come escaped, as we print them, or raw from a shell.
        project, _, path = shown.partition("/")
        for place in (Place(project, path.strip("/")), self.place_on_disk(name)):
            if place and self.holds(place):
                return place
        raise NotFoundError(
            f"{shown} is not in the index",
            hint="Give PROJECT/PATH, or a path inside an indexed folder; `codeloupe status` lists the projects.",
        )

    def place_on_disk(self, name: str) -> Place | None:
        """Where an ordinary path lies, in the innermost project around it, whether or not it is indexed."""
        folder, last = os.path.split(os.path.abspath(name))
        # A link inside a project is a file of its own, but one to a project's folder stands for that folder.
        for real in (os.path.join(os.path.realpath(folder), last), os.path.realpath(name)):
            whole = path_text(os.fsencode(real)) + "/"
            roots = {project.source.rstrip("/") + "/": project.name for project in self.projects.values()}
            if root := max((root for root in roots if whole.startswith(root)), key=len, default=None):
                return Place(roots[root], whole[len(root) : -1])
        return None

    def disk_path(self, place: Place) -> bytes:
        """Where a file was read from."""
        return os.path.join(path_bytes(self.project(place.project).source), path_bytes(place.path))


def within(place: Place) -> Plan:
    """The file at `place`, or all files below it."""
    return tag("within", compose(str(place)))


def open_reader(engine: Engine, previous: Reader | None = None) -> Reader:
    """A reader of the latest commit: `previous` if that is still current."""
    snapshot = engine.snapshot()
    if snapshot is None:
        raise NotFoundError(f"there is no index in {engine.location}", hint="Make one with `codeloupe index FOLDER`.")
    return previous if previous and previous.reads(snapshot) else Reader(snapshot)
