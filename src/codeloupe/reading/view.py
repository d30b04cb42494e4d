"""One caller's view of the projects: as they are indexed, on a branch, or at a revision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from io import BytesIO
from typing import BinaryIO

from codeloupe.errors import NotFoundError, UsageError
from codeloupe.history.project import ProjectHistory
from codeloupe.indexing.revisions import file_at
from codeloupe.store.files import StoredFile
from codeloupe.store.listing import Child, list_folder, list_folder_at
from codeloupe.store.originals import open_original
from codeloupe.store.reader import Place, Reader

_NOT_TEXT = {"binary": "is binary", "link": "is a symbolic link", "oversize": "is over its project's size limit"}


@dataclass(frozen=True)
class View:
    reader: Reader
    history: Callable[[str], ProjectHistory]
    """Of a project, by name. It must refuse what `reader` refuses."""
    revision: str | None = None
    """If set, files and folders are read from git and not from the index."""

    def at(self, *, branch: str | None = None, revision: str | None = None) -> "View":
        if branch and revision:
            raise UsageError("give a branch or a revision, not both")
        return replace(self, reader=self.reader.on_branch(branch or None), revision=revision or None)

    @property
    def tip(self) -> str | None:
        """Where history starts; `None` is the current commit."""
        return self.revision or self.reader.branch

    def file(self, place: Place) -> StoredFile:
        project = self.reader.project(place.project)
        if not place.path:
            raise NotFoundError(f"{place} is a project, not a file")
        if self.revision:
            return file_at(project, self.history(project.name), place.path, self.revision)
        return self.reader.file(place)

    def text_file(self, place: Place) -> StoredFile:
        file = self.file(place)
        if file.info.form != "text":
            raise UsageError(f"{place} {_NOT_TEXT[file.info.form]}, so it has no lines")
        return file

    def original(self, file: StoredFile) -> BinaryIO:
        project = file.info.project
        if self.revision:
            return BytesIO(self.history(project).read(file.info.path, self.revision))
        return open_original(self.reader, file, lambda: self.history(project))

    def children(self, place: Place) -> list[Child]:
        """Those of the place with no project are the projects."""
        if not place.project:
            return [
                Child(
                    name=each.name,
                    path="",
                    kind="folder",
                    size_bytes=each.size_bytes,
                    lines=each.lines,
                    files=each.files,
                )
                for each in self.reader.projects.values()
            ]
        if self.revision:
            return list_folder_at(self.history(place.project), place.path, self.revision)
        return list_folder(self.reader, place)
