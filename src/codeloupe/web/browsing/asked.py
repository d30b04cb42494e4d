"""What an address under `/xref`, `/raw` or `/download` asks for: a place, and which version of it."""

from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse

from codeloupe.errors import NotFoundError
from codeloupe.history.project import ProjectHistory
from codeloupe.indexing.revisions import file_at
from codeloupe.store.files import StoredFile, file_key
from codeloupe.store.reader import Place, Reader, within
from codeloupe.text.decoding import compose
from codeloupe.web.history.parameters import version_parameters
from codeloupe.web.site import history_of, reader_of
from codeloupe.web.urls import Value, place_of, urls_of


@dataclass(frozen=True)
class Asked:
    request: Request
    reader: Reader
    """On the branch, if one is asked for."""
    place: Place
    revision: str | None

    @property
    def version(self) -> dict[str, str | None]:
        """The parameters that a link needs to stay at this version."""
        return {"r": self.revision, "branch": self.reader.branch}

    def history(self) -> ProjectHistory:
        return history_of(self.request, self.place.project)

    def at(self, path: str) -> "Asked":
        return Asked(self.request, self.reader, Place(self.place.project, path), self.revision)

    def indexed_file(self) -> StoredFile | None:
        """The file that the index has at this place, whatever the revision."""
        first = next(self.reader.find(within(self.place), "rank", expect=1).files, None)
        if first is None or compose(first.info.path) != compose(self.place.path):
            return None
        return first if first.info.path == self.place.path else self.reader.file(self.place)

    def file(self) -> StoredFile | None:
        """`None` for a folder. Raises `NotFoundError`, with the reason if the file was left out of the index."""
        if not self.place.path:
            return None
        if self.revision:
            history, indexed = self.history(), self.indexed_file()
            entry = history.entry(self.place.path, self.revision)
            if entry.kind == "folder":
                return None
            if indexed and indexed.info.key == file_key(*self.place, entry.id):  # As with most pinned links.
                return indexed
            return file_at(self.reader.project(self.place.project), history, self.place.path, self.revision)
        if (file := self.indexed_file()) or self.reader.holds(self.place):
            return file
        rows = self.reader.manifest(self.place.project)
        if row := rows.get(self.place.path):
            raise NotFoundError(f"{self.place} was left out of the index: {row.problem}")
        below = f"{self.place.path}/"
        if any(path.startswith(below) for path in rows):  # All of its files were left out.
            return None
        where = f"on the branch {self.reader.branch}" if self.reader.branch else "in the index"
        raise NotFoundError(f"no {self.place} {where}")

    def address(self, *, is_folder: bool = False, anchor: str | int | None = None, **changes: Value) -> str:
        """The page of this place, with the request's parameters but for `changes`."""
        given = self.request.query_params.multi_items()
        kept = [(name, value) for name, value in given if name not in changes]
        kept += [(name, str(value)) for name, value in changes.items() if value is not None]
        page = urls_of(self.request)("xref", self.place, "/" * is_folder, anchor=anchor)
        path, mark, fragment = page.partition("#")
        return f"{path}{'?' * bool(kept)}{urlencode(kept)}{mark}{fragment}"


def asked_of(request: Request, path: str) -> Asked:
    place, reader, version = place_of(path), reader_of(request), version_parameters(request)
    reader.project(place.project)
    return Asked(request, reader.on_branch(version.get("branch")), place, version.get("r"))


def redirect(address: str) -> RedirectResponse:
    return RedirectResponse(address, 302)


def number_in(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 16 else None
