"""A file's own bytes. The index keeps those of text files and links; the others are read from the source."""

from collections.abc import Callable
from io import BytesIO
from typing import BinaryIO

from codeloupe.errors import NotFoundError, SourceError
from codeloupe.history.project import ProjectHistory
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place, Reader


def open_original(reader: Reader, file: StoredFile, history: Callable[[], ProjectHistory]) -> BinaryIO:
    """A link's bytes are the path that it points to: none is followed. `history` is called only if git is needed."""
    if (stored := file.original()) is not None:
        return BytesIO(stored)
    return open_source(reader, Place(file.info.project, file.info.path), history)


def open_source(reader: Reader, place: Place, history: Callable[[], ProjectHistory]) -> BinaryIO:
    project = reader.project(place.project)
    if project.is_bare or reader.branch:
        return BytesIO(history().read(place.path, reader.branch))
    try:
        return project.folder().open(place.path)
    except OSError as error:
        hint = "The index keeps only text, so other files are read from the project's folder."
        if isinstance(error, FileNotFoundError):
            raise NotFoundError(f"{place} is not on this server's disk", hint=hint) from None
        raise SourceError(f"cannot read {place}: {error.strerror}", hint=hint) from None
