"""Which files does a grep read? The places it was pointed at, narrowed by the index.

A file that has changed since it was indexed is read from disk instead. That costs far less than giving it a record, as
other questions do: after a checkout, grep answers in the time that it takes to read the changed files.
"""

import heapq
import os
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from codeloupe.engine.plan import EVERYTHING, Keys, Plan, every
from codeloupe.engine.protocol import SortedHit
from codeloupe.search.grep.lines import GrepRequest, Text
from codeloupe.search.grep.stream import Stream
from codeloupe.store.files import FileInfo, Form, StoredFile
from codeloupe.store.reader import Place, Reader, within
from codeloupe.store.terms import OVERSIZE, plan_need
from codeloupe.text.paths import path_bytes

if TYPE_CHECKING:
    from codeloupe.search.grep.filter import FileFilter


class Scope(NamedTuple):
    """A file or folder to search."""

    place: Place
    shown: bytes
    """How the place itself is printed; empty for the current folder."""
    glob_base: bytes
    """The folder that was asked for, as globs see it in front of each path."""
    approach: bytes = b""
    """The folders from that one down to the place, where it lies around a project."""


class ChangedFile(NamedTuple):
    path: str
    form: Form
    language: str
    sort_key: int
    """The rank that its record would have."""
    read: Callable[[], bytes]
    """Gives its text."""


class Edits(NamedTuple):
    """How a project's folder differs from the index."""

    outdated: tuple[str, ...] = ()
    """The keys of the records whose files have changed or gone."""
    files: Mapping[str, ChangedFile] = {}
    """By path, in order of rank."""


class Candidate(NamedTuple):
    path: bytes
    """As it is printed: an editor in the current folder can open it."""
    text: Text


class Tree:
    """The files that a grep sees: those of `reader`, corrected by each project's `edits`."""

    def __init__(self, reader: Reader, edits: Mapping[str, Edits], file_filter: "FileFilter | None") -> None:
        self.reader = reader
        self._edits = edits
        self._filter = file_filter
        self._firsts: dict[Place, FileInfo | None] = {}

    def holds(self, place: Place) -> bool:
        return not place.path or bool(self._changed_within(place) or self._first(place))

    def form(self, place: Place) -> Form | None:
        """Of the file at `place`; `None` for a folder."""
        if changed := self._edits.get(place.project, Edits()).files.get(place.path):
            return changed.form
        first = self._first(place) if place.path else None
        return first.form if first and first.path.count("/") == place.path.count("/") else None

    def candidates(self, scope: Scope, request: GrepRequest, *, all_files: bool = False) -> "Candidates":
        """The text files of `scope` that may have a selected line, or else all of them."""
        return self._find(scope, EVERYTHING if all_files else plan_need(request.need), "text")

    def oversize_paths(self, scope: Scope) -> list[bytes]:
        """The files of `scope` that cannot be searched, because they are over their project's size limit."""
        return [candidate.path for candidate in self._find(scope, OVERSIZE, "oversize").take()]

    def _find(self, scope: Scope, plan: Plan, form: Form) -> "Candidates":
        # As in ripgrep, a file that was named outright passes any filter.
        is_file = self.form(scope.place) is not None
        file_filter = None if is_file else self._filter
        names = plan_need(file_filter.name_need, "path_trigrams") if file_filter else EVERYTHING
        total, stored = self.reader.find(self._plan(every([plan, names]), scope.place), "rank")
        changed = [file for file in self._changed_within(scope.place) if file.form == form]
        files: Iterator[SortedHit | ChangedFile] = stored.hits
        if changed:
            files = heapq.merge(files, changed, key=lambda file: file.sort_key)
        return Candidates(total + len(changed), files, scope, is_file, form, file_filter)

    def _first(self, place: Place) -> FileInfo | None:
        if place not in self._firsts:
            file = next(self.reader.find(self._plan(EVERYTHING, place), "rank", expect=1).files, None)
            self._firsts[place] = file.info if file else None
        return self._firsts[place]

    def _plan(self, plan: Plan, place: Place) -> Plan:
        outdated = self._edits.get(place.project, Edits()).outdated
        return every([plan, within(place)], [Keys(outdated)] if outdated else [])

    def _changed_within(self, place: Place) -> list[ChangedFile]:
        files, top = self._edits.get(place.project, Edits()).files, os.path.join(place.path, "")
        if place.path in files:
            return [files[place.path]]
        return [file for path, file in files.items() if path.startswith(top)]


class Candidates(NamedTuple):
    """The files of one scope that may match, in an order that is the same on every run. They can be read once."""

    total: int
    files: Iterator[SortedHit | ChangedFile]
    scope: Scope
    is_file: bool
    form: Form
    file_filter: "FileFilter | None"

    def take(self, count: int | None = None) -> Iterator[Candidate]:
        """Those of the next `count` files (by default all) that pass the filter."""
        place, shown, glob_base, approach = self.scope
        depth = place.path.count("/") + 1 if place.path else 0
        prefix = os.path.join(shown, b"")
        for found in islice(self.files, count):
            file = found if isinstance(found, ChangedFile) else StoredFile(found)
            info = file if isinstance(file, ChangedFile) else file.info
            below = path_bytes(info.path).split(b"/", depth)[-1]
            if info.form == self.form and (
                self.file_filter is None or self.file_filter.admits(glob_base, approach + below, info.language)
            ):
                text = Stream(iter([file.read()]), 0, may_be_binary=False) if isinstance(file, ChangedFile) else file
                yield Candidate(shown if self.is_file else prefix + below, text)

    def skip(self, count: int) -> None:
        """Passes over files without reading them, so that several processes can share the work."""
        next(islice(self.files, count, count), None)


def meanings(reader: Reader, name: str | None) -> list[list[Scope]]:
    """What an ordinary path may mean, the likeliest first: a place in a project, then a folder around projects.

    No path means the current folder if that lies in a project, and otherwise every project.
    """
    if name is None:
        if here := reader.place_on_disk(os.curdir):
            return [[Scope(here, b"", b"")]]
        return [[scope_of(reader, Place(project, "")) for project in reader.projects]]
    given = os.fsencode(name)
    # As in ripgrep, a link that is named outright is followed.
    on_disk = dict.fromkeys([reader.place_on_disk(os.path.realpath(name)), reader.place_on_disk(name)])
    found = [[Scope(place, given, _glob_base(given))] for place in on_disk if place]
    around, inside = os.path.join(os.path.realpath(given), b""), []
    for project in reader.projects.values():
        if (source := path_bytes(project.source)).startswith(around):
            approach = source[len(around) :]
            shown = os.path.join(given, approach)
            inside.append(Scope(Place(project.name, ""), shown, _glob_base(given), approach + b"/"))
    return [*found, inside] if inside else found


def scope_of(reader: Reader, place: Place) -> Scope:
    """A place named by its project. It is printed as a path on disk, and globs start at the project's root."""
    shown = _from_current_folder(reader.disk_path(place, reader.branch).rstrip(b"/") or b"/")
    return Scope(place, shown, os.path.join(path_bytes(place.path), b""))


def _glob_base(shown: bytes) -> bytes:
    path = _from_current_folder(os.path.normpath(shown))
    return b"" if path in (b"", b".") else os.path.join(path, b"")


def _from_current_folder(path: bytes) -> bytes:
    """`path`, made relative if it is absolute and lies in the current folder."""
    here = os.getcwdb()
    return b"" if path == here else path.removeprefix(os.path.join(here, b""))
