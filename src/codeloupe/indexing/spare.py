"""A second copy of each project's settings, outside the engine, for when the engine's own cannot be read.

The folder `projects` of the index holds one JSON file for each, and `repairing` while a repair is under way.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from codeloupe.errors import StorageError
from codeloupe.store.projects import Project, project_from_json, settings_of
from codeloupe.store.terms import digest


class SpareCatalog:
    def __init__(self, index_folder: str) -> None:
        self._folder = Path(index_folder, "projects")
        self._mark = self._folder / "repairing"

    def save(self, project: Project) -> None:
        path, text = self._path(project.name), json.dumps(settings_of(project), indent=1).encode()
        with suppress(OSError):
            if path.read_bytes() == text:
                return
        draft = path.with_suffix(".new")
        with self._writing():
            try:
                draft.write_bytes(text)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        with self._writing():
            self._path(name).unlink(missing_ok=True)

    def read(self) -> tuple[list[Project], list[str]]:
        """The projects, and the files that cannot be read."""
        projects, unreadable = [], []
        for path in sorted(self._folder.glob("*.json")):
            try:
                projects.append(project_from_json(path.read_bytes()))
            except (OSError, ValueError, TypeError, AttributeError):
                unreadable.append(str(path))
        return projects, unreadable

    @property
    def is_repairing(self) -> bool:
        """Whether the engine was emptied, and may not yet have every project again."""
        return self._mark.exists()

    @contextmanager
    def repairing(self) -> Iterator[None]:
        """The mark stays unless the block ends well."""
        with self._writing():
            self._mark.touch()
        yield
        with self._writing():
            self._mark.unlink()

    def _path(self, name: str) -> Path:
        return self._folder / f"{digest(name)}.json"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise StorageError(f"cannot write to {self._folder}: {error.strerror}") from error
