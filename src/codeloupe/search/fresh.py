"""What has changed on disk since a project's last update, so that a grep can answer for the tree as it is now."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from codeloupe.engine.plan import Keys, Plan, every
from codeloupe.languages import detect_language
from codeloupe.sources.scan import Entry, scan
from codeloupe.store.compression import compress
from codeloupe.store.files import FIRST_CHUNK_PART, FileInfo, Form
from codeloupe.store.projects import Project
from codeloupe.store.reader import Candidates, Place, Reader
from codeloupe.text.decoding import BINARY_PROBE_BYTES, decode, is_binary
from codeloupe.text.paths import path_bytes, path_text


class _Changes(NamedTuple):
    outdated: tuple[str, ...]
    """The keys of the records whose files have changed or gone."""
    entries: list[Entry]
    """The new and changed files."""


class Fresh:
    """The index, corrected by the disk. `warn` is told of what cannot be read."""

    def __init__(self, reader: Reader, index_folder: str, warn: Callable[[str], None]) -> None:
        self._reader = reader
        self._index_folder = index_folder
        self._warn = warn
        self._known: dict[Place, _Changes] = {}

    def holds(self, place: Place) -> bool:
        return self._reader.holds(place) or (
            place.project in self._reader.projects and bool(self._changes(place).entries)
        )

    def named(self, name: str) -> Place | None:
        """What `PROJECT/PATH` means, if anything."""
        project, _, path = path_text(path_bytes(name)).partition("/")
        place = Place(project, path.strip("/"))
        return place if self.holds(place) else None

    def find(self, plan: Plan, place: Place, form: Form) -> Candidates:
        """The unchanged files that fit `plan`, then every changed one at `place` that may have this form."""
        project, (outdated, entries) = self._reader.project(place.project), self._changes(place)
        total, files = self._reader.find(every([plan], [Keys(outdated)] if outdated else []), "rank")
        entries = [entry for entry in entries if (entry.size > project.max_file_bytes) == (form == "oversize")]
        changed = (_DiskFile(project, entry, self._warn) for entry in entries)
        return Candidates(total + len(entries), files.followed_by(changed))

    def _changes(self, place: Place) -> _Changes:
        if place not in self._known:
            self._known[place] = self._compare(self._reader.project(place.project), place.path)
        return self._known[place]

    def _compare(self, project: Project, top: str) -> _Changes:
        if project.is_bare:
            return _Changes((), [])
        listing = scan(project.folder(), [top])
        for item in listing.left_out:
            if item.unreadable:
                self._warn(f"{Place(project.name, item.path)} {item.reason}")
        rows = dict(self._reader.manifest(project.name))
        changed = []
        for entry in listing.entries:
            if entry.path in rows and rows[entry.path].stamp == entry.stamp:
                del rows[entry.path]
            elif not entry.is_link:
                changed.append(entry)
        inside = f"{top}/" if top else ""
        return _Changes(tuple(row.key for path, row in rows.items() if f"{path}/".startswith(inside)), changed)


class _DiskFile:
    """A file on disk in the shape of a record: one chunk, and no symbols."""

    def __init__(self, project: Project, entry: Entry, warn: Callable[[str], None]) -> None:
        self._project = project
        self._entry = entry
        self._warn = warn

    @property
    def head(self) -> bytes:
        (form, text), path = self._content, self._entry.path
        lines = text.count(b"\n") + (not text.endswith(b"\n")) if text else 0
        numbers = self._entry.size, self._entry.mtime_ns, lines, min(lines, 1)
        return FileInfo(*numbers, "", self._project.name, path, detect_language(path, text), form, "").pack()

    def parts(self, numbers: Sequence[int]) -> list[bytes]:
        return [compress(self._content[1]) if number == FIRST_CHUNK_PART else b"" for number in numbers]

    @cached_property
    def _content(self) -> tuple[Form, bytes]:
        project, path = self._project, self._entry.path
        is_over = self._entry.size > project.max_file_bytes
        try:
            raw = project.folder().read(path, max_bytes=BINARY_PROBE_BYTES if is_over else None)
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self._warn(f"{Place(project.name, path)} cannot be read: {error.strerror}")
            return "binary", b""
        if is_binary(raw):
            return "binary", b""
        return ("oversize", b"") if is_over else ("text", decode(raw, project.encoding).text)
