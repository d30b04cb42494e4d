"""Which files does a grep read? The places it was pointed at, narrowed by the index.

`find_candidates` gives the files, and `grep_lines` the lines of each. Nothing is ranked and nothing is capped.
"""

import os
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from codeloupe.engine.plan import EVERYTHING, Plan, every
from codeloupe.errors import NotFoundError
from codeloupe.patterns import Need
from codeloupe.store.files import Form, StoredFile
from codeloupe.store.narrowing import plan_need
from codeloupe.store.reader import Place, Reader, within
from codeloupe.store.terms import OVERSIZE
from codeloupe.text.paths import path_bytes

if TYPE_CHECKING:
    from codeloupe.search.fresh import Fresh
    from codeloupe.search.grep_filter import FileFilter


class Scope(NamedTuple):
    """A file or folder to search."""

    place: Place
    shown: bytes
    """How the place itself is printed; empty for the current folder."""
    glob_base: bytes
    """The folder that was asked for, as globs see it in front of each path."""
    is_file: bool = False
    approach: bytes = b""
    """The folders from that one down to the place, where it lies around a project."""


class Candidate(NamedTuple):
    path: bytes
    """As it is printed: an editor in the current folder can open it."""
    file: StoredFile


class Candidates:
    """The files of one scope that may match, in an order that is the same on every run. They can be read once."""

    def __init__(
        self,
        reader: Reader,
        scope: Scope,
        plan: Plan,
        form: Form,
        file_filter: "FileFilter | None",
        fresh: "Fresh | None",
    ) -> None:
        # As in ripgrep, a file that was named outright passes any filter.
        self._filter = None if scope.is_file else file_filter
        self._scope = scope
        self._form = form
        names = plan_need(self._filter.name_need, "path_trigrams") if self._filter else EVERYTHING
        plan = every([plan, names, within(scope.place)])
        self.total, self._files = fresh.find(plan, scope.place, form) if fresh else reader.find(plan, "rank")

    def take(self, count: int | None = None) -> Iterator[Candidate]:
        """Those of the next `count` files (by default all) that pass the filter."""
        place, shown, glob_base, is_file, approach = self._scope
        depth = place.path.count("/") + 1 if place.path else 0
        prefix = os.path.join(shown, b"")
        for file in islice(self._files, count):
            if file.info.form == self._form:
                below = path_bytes(file.info.path).split(b"/", depth)[-1]
                if self._filter is None or self._filter.admits(glob_base, approach + below, file.info.language):
                    yield Candidate(shown if is_file else prefix + below, file)

    def skip(self, count: int) -> None:
        """Passes over files without reading them, so that several processes can share the work."""
        self._files.skip(count)


def find_candidates(
    reader: Reader, scope: Scope, need: Need, file_filter: "FileFilter | None" = None, fresh: "Fresh | None" = None
) -> Candidates:
    """The text files of `scope` that may hold `need`."""
    return Candidates(reader, scope, plan_need(need), "text", file_filter, fresh)


def oversize_paths(
    reader: Reader, scope: Scope, file_filter: "FileFilter | None" = None, fresh: "Fresh | None" = None
) -> list[bytes]:
    """The files of `scope` that cannot be searched, because they were over their project's size limit."""
    return [candidate.path for candidate in Candidates(reader, scope, OVERSIZE, "oversize", file_filter, fresh).take()]


def default_scopes(reader: Reader, fresh: "Fresh | None" = None) -> list[Scope]:
    """The current folder if it lies in a project, otherwise every project."""
    place = reader.place_on_disk(os.curdir)
    if place is None:
        return [indexed_scope(reader, Place(name, "")) for name in reader.projects]
    if not (fresh or reader).holds(place):
        hint = "It is new, empty or ignored. `codeloupe index` updates the index; a PATH searches elsewhere."
        raise NotFoundError(f"the current folder, {place}, is not in the index", hint=hint)
    return [Scope(place, b"", b"")]


def named_scopes(reader: Reader, name: str, fresh: "Fresh | None" = None) -> list[Scope]:
    """What a PATH means: an ordinary path into a project, else a folder around projects, else `PROJECT/PATH`."""
    given = os.fsencode(name)
    place = reader.place_on_disk(name)
    if place and (fresh or reader).holds(place):
        return [Scope(place, given, _glob_base(given), os.path.isfile(name) if fresh else _is_file(reader, place))]
    around = os.path.join(os.path.realpath(given), b"")
    scopes = []
    for project in reader.projects.values():
        if (source := path_bytes(project.source)).startswith(around):
            approach = source[len(around) :]
            shown = os.path.join(given, approach)
            scopes.append(Scope(Place(project.name, ""), shown, _glob_base(given), approach=approach + b"/"))
    if not scopes and fresh and (place := fresh.named(name)):
        return [indexed_scope(reader, place)._replace(is_file=os.path.isfile(reader.disk_path(place)))]
    return scopes or [indexed_scope(reader, reader.locate(name))]


def indexed_scope(reader: Reader, place: Place) -> Scope:
    """A place named by its project. It is printed as a path on disk, and globs start at the project's root."""
    glob_base = os.path.join(path_bytes(place.path), b"")
    shown = _from_current_folder(reader.disk_path(place, reader.branch).rstrip(b"/") or b"/")
    return Scope(place, shown, glob_base, _is_file(reader, place))


def _is_file(reader: Reader, place: Place) -> bool:
    try:
        return bool(place.path and reader.file(place))
    except NotFoundError:
        return False


def _glob_base(shown: bytes) -> bytes:
    path = _from_current_folder(os.path.normpath(shown))
    return b"" if path in (b"", b".") else os.path.join(path, b"")


def _from_current_folder(path: bytes) -> bytes:
    """`path`, made relative if it is absolute and lies in the current folder."""
    here = os.getcwdb()
    return b"" if path == here else path.removeprefix(os.path.join(here, b""))
