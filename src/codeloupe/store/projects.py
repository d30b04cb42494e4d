"""A project's record. Its head is the `Project` as a JSON object; a reader ignores keys that it does not know."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from codeloupe.engine.protocol import Hit, Record, Snapshot
from codeloupe.store.terms import PROJECTS, digest

DEFAULT_MAX_FILE_BYTES = 256 * 1024 * 1024


class Project(NamedTuple):
    name: str
    source: str
    """An absolute folder, escaped like a path."""
    slot: int
    """Rises with the name; see `indexing.slots`."""

    encoding: str | None = None
    excludes: tuple[str, ...] = ()
    max_file_bytes: int = DEFAULT_MAX_FILE_BYTES
    is_restricted: bool = False
    """Settings have given it an allow list, so a server whose settings give it none must not show it to all."""

    root_identity: str = ""
    """The source folder's device and inode at the last update."""
    revision: str = ""
    """Changes whenever the project's files do."""
    updated_at: float | None = None
    """When an update last ran to its end, in seconds since the epoch."""
    error: str | None = None
    """Why the last update failed."""
    files: int = 0
    size_bytes: int = 0
    lines: int = 0
    languages: Mapping[str, int] = {}

    url: str = ""
    """The git URL, without credentials, that `source` mirrors."""
    fetch_error: str | None = None
    is_bare: bool = False
    """`source` is a repository with no work tree, so no file is on disk. Its current commit stands in."""
    branch_globs: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    """The branches and tags that are indexed; see `store.branches`."""
    checked_out: tuple[str, ...] = ()
    """Those of `branches` that no glob selects. They answer when they are named, and are not listed."""
    notes: tuple[str, ...] = ()
    """What the last update had to say about the source, such as that it has no commits."""
    repositories: tuple[str, ...] = ()
    """The folders below the top where a repository starts."""
    history_error: str | None = None
    """Why commits could not be read at the last update."""

    @property
    def listed_branches(self) -> list[str]:
        return [name for name in self.branches if name not in self.checked_out]


_SETTINGS = ("name", "source", "slot", "encoding", "excludes", "max_file_bytes", "url", "branch_globs", "is_restricted")


def settings_of(project: Project) -> dict[str, Any]:
    """The fields that reading its source again would not bring back."""
    return {name: getattr(project, name) for name in _SETTINGS}


def project_record(project: Project) -> Record:
    head = json.dumps(project._asdict()).encode()
    return Record(_key(project.name), project.name, {"tags": PROJECTS.text.encode()}, head)


def find_project(snapshot: Snapshot | None, name: str) -> Project | None:
    hit = snapshot.get(_key(name)) if snapshot else None
    return read_project(hit) if hit else None


def read_project(hit: Hit) -> Project:
    return project_from_json(hit.head)


def project_from_json(text: bytes) -> Project:
    stored = json.loads(text)
    stored.update((key, tuple(value)) for key, value in list(stored.items()) if isinstance(value, list))
    return Project(**{key: value for key, value in stored.items() if key in Project._fields})


def _key(name: str) -> str:
    return f"project-{digest(name)}"
