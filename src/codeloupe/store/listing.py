"""What a folder holds, as the index has it."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from posixpath import basename
from typing import Literal, TypeAlias, cast

from codeloupe.errors import NotFoundError
from codeloupe.store.manifest import Row
from codeloupe.store.reader import Place, Reader
from codeloupe.text.decoding import compose

Kind: TypeAlias = Literal["folder", "text", "binary", "link", "oversize", "left_out", "file", "submodule"]
"""`left_out` is not in the index at all. `file` and `submodule` come from a revision, which tells no more."""


@dataclass(slots=True, kw_only=True)
class Child:
    """A file or folder in a listing. A folder has the totals, and the latest time, of the files below it."""

    name: str
    path: str
    """In its project."""
    kind: Kind
    size_bytes: int | None = None
    lines: int | None = None
    mtime_ns: int | None = None
    files: int | None = None
    """For a folder."""
    language: str | None = None
    problem: str | None = None
    """Why its text cannot be searched."""
    leads_to: str | None = None
    """For a folder that holds one folder and nothing else, the path where that chain ends."""


def list_folder(reader: Reader, place: Place) -> list[Child]:
    """Folders and then files, each by name. Raises `NotFoundError` unless `place` is a project or a folder."""
    rows = reader.manifest(place.project)
    top = f"{place.path}/" if place.path else ""
    paths = [path for path in rows if path.startswith(top)]
    if not paths and not top.isascii():  # Its accents may be encoded otherwise.
        paths = [path for path in rows if compose(path).startswith(compose(top))]
    if top and not paths:
        raise NotFoundError(f"{place} is a file, not a folder" if place.path in rows else f"no {place} in the index")

    paths.sort()
    children, depth, at = [], top.count("/"), 0
    while at < len(paths):
        names = paths[at].split("/")
        path = "/".join(names[: depth + 1])
        if len(names) == depth + 1:
            children.append(_file(path, rows[path]))
            at += 1
        else:
            start, at = at, bisect_left(paths, f"{path}0", at)  # `0` follows `/`.
            children.append(_folder(path, paths[start:at], rows))
    return in_order(children)


def list_projects(reader: Reader) -> list[Child]:
    """The projects, as the folders of one tree. Each has the time of its last update."""
    return [
        Child(
            name=project.name,
            path="",
            kind="folder",
            size_bytes=project.size_bytes,
            lines=project.lines,
            mtime_ns=int(project.updated_at * 1e9) if project.updated_at else None,
            files=project.files,
        )
        for project in reader.projects.values()
    ]


def _file(path: str, row: Row) -> Child:
    child = Child(name=basename(path), path=path, kind="left_out", problem=row.problem if row.left_out else None)
    if row.key:
        child.kind, child.language = cast(Kind, row.form), row.language
        child.size_bytes, child.mtime_ns = row.size, row.mtime_ns
        child.lines = row.lines if row.form == "text" else None
    return child


def _folder(path: str, inside: list[str], manifest: Mapping[str, Row]) -> Child:
    rows = [row for row in map(manifest.__getitem__, inside) if row.key]
    # The paths are sorted, so a prefix of both the first and the last is a prefix of all.
    first, last = inside[0], inside[-1]
    shared = path
    while (end := first.find("/", len(shared) + 1)) > 0 and last.startswith(first[: end + 1]):
        shared = first[:end]
    return Child(
        name=basename(path),
        path=path,
        kind="folder",
        size_bytes=sum([row.size for row in rows]),
        lines=sum([row.lines for row in rows]),
        mtime_ns=max([row.mtime_ns for row in rows], default=None),
        files=len(rows),
        leads_to=shared if shared != path else None,
    )


def in_order(children: Iterable[Child]) -> list[Child]:
    return sorted(children, key=lambda child: (child.kind != "folder", child.name.casefold(), child.name))
