"""From an include or import to the files that it may name.

A path relative to the importer counts first; failing that, any path that ends as the import
does, the nearest first.
"""

import posixpath
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property

from codeloupe.engine.plan import EVERYTHING, Plan, some
from codeloupe.languages.model import Import
from codeloupe.navigation.import_paths import PACKAGE_SUFFIXES, Guess, guesses
from codeloupe.navigation.visibility import C_LANGUAGES
from codeloupe.store.files import FileInfo, StoredFile
from codeloupe.store.reader import Place, Reader
from codeloupe.store.terms import plan_words, tag
from codeloupe.text.decoding import compose
from codeloupe.text.words import fold, split_words


def imported_files(reader: Reader, importer: FileInfo, target: str) -> list[tuple[tuple[int, ...], StoredFile]]:
    """The files that `target` may name, nearest first, each with its remoteness. The first guess that fits wins."""
    for guess in guesses(importer, target):
        found = reader.find(guess.plan(), "rank").files
        files = [file for file in found if guess.fits(file.info) and file.info.key != importer.key]
        if importer.language == "python" and target.partition(".")[0] in sys.stdlib_module_names:
            files = [file for file in files if not _lies_in_package(reader, file.info, guess)]
        if files:
            return sorted(((remoteness(importer, file.info, guess), file) for file in files), key=lambda pair: pair[0])
    return []


def nearest_files(reader: Reader, importer: FileInfo, target: str) -> list[StoredFile]:
    """Those of `imported_files` that tie for first place."""
    found = imported_files(reader, importer, target)
    return [file for key, file in found if key == found[0][0]]


def _lies_in_package(reader: Reader, file: FileInfo, guess: Guess) -> bool:
    """`import typing` does not mean `flask/typing.py`."""
    root = file.path.split("/")[: -guess.path.count("/") - 1]
    return reader.holds(Place(file.project, "/".join([*root, "__init__.py"])))


def remoteness(importer: FileInfo, file: FileInfo, guess: Guess) -> tuple[int, ...]:
    """Of `include/linux/io.h` and `tools/include/linux/io.h`, the second is nearer only to what is under `tools`."""
    folders = f"{file.project}/{file.path}".split("/")
    root = folders[: len(folders) - guess.path.count("/") - 1 - bool(guess.members)]
    shared = shared_depth(f"{importer.project}/{importer.path}".split("/")[:-1], root)
    return file.project != importer.project, -shared, len(root) - shared


def shared_depth(first: list[str], second: list[str]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((at for at, (one, other) in enumerate(pairs) if one != other), len(pairs))


class Imports:
    """All that some files import."""

    def __init__(self, importers: Iterable[StoredFile]) -> None:
        # By the last name of the path, so that a file is tried against few of them.
        self._guesses: dict[str, dict[Guess, tuple[FileInfo, str]]] = {}
        self._resolved: dict[tuple[FileInfo, str], set[str]] = {}
        for file in importers:
            for each in file.symbols().imports():
                for guess in guesses(file.info, each.target):
                    self._guesses.setdefault(posixpath.basename(guess.path), {}).setdefault(
                        guess, (file.info, each.target)
                    )

    def _all(self) -> Iterator[Guess]:
        return (guess for alike in self._guesses.values() for guess in alike)

    def _fitting(self, file: FileInfo) -> list[tuple[Guess, tuple[FileInfo, str]]]:
        names = compose(f"{file.project}/{file.path}").split("/")[-2:]
        return [pair for name in names for pair in self._guesses.get(name, {}).items() if pair[0].fits(file)]

    def plan(self) -> Plan:
        return some(guess.plan() for guess in self._all())

    def plan_by_name(self) -> Plan:
        """More files than `plan` offers, from a much simpler query."""
        stems = {
            fold(guess.path.rpartition("/")[2]).lstrip(".").partition(".")[0]
            for guess in self._all()
            if not guess.members
        }
        folders = (guess.plan() for guess in self._all() if guess.members)
        return some([*(tag("stem", stem.replace("-", "_")) for stem in sorted(stems)), *folders])

    def may_name(self, file: FileInfo) -> bool:
        return bool(self._fitting(file))

    def leads_to(self, reader: Reader, file: FileInfo) -> bool:
        """Whether an import fits the file, and no other file better."""
        for _, source in self._fitting(file):
            if source not in self._resolved:
                self._resolved[source] = _best_keys(reader, *source)
            if file.key in self._resolved[source]:
                return True
        return False

    def likeliest(self, files: Iterable[StoredFile]) -> list[StoredFile]:
        """For each import, the nearest of the files that fit it."""
        best: dict[tuple[FileInfo, str], tuple[tuple[int, ...], StoredFile]] = {}
        for file in files:
            for guess, source in self._fitting(file.info):
                key = (not guess.is_whole, *remoteness(source[0], file.info, guess))
                if source not in best or key < best[source][0]:
                    best[source] = key, file
        return list({file.info.key: file for _, file in best.values()}.values())

    @cached_property
    def _folders(self) -> tuple[str, ...]:
        return tuple({f"/{posixpath.dirname(guess.path)}" for guess in self._all() if "/" in guess.path})

    def has_neighbour(self, file: FileInfo) -> bool:
        """Whether something is imported from the file's folder."""
        return posixpath.dirname(f"/{file.project}/{file.path}").endswith(self._folders)


class Importers:
    """Finds the imports that lead to one file."""

    def __init__(self, reader: Reader, wanted: FileInfo) -> None:
        self._reader, self._wanted = reader, wanted
        self._answers: dict[tuple[Guess, ...], bool] = {}

    def imports_in(self, file: StoredFile) -> list[Import]:
        return [each for each in file.symbols().imports() if self._leads_there(file.info, each.target)]

    def _leads_there(self, importer: FileInfo, target: str) -> bool:
        found = tuple(guesses(importer, target))
        if not any(guess.fits(self._wanted) for guess in found):
            return False
        # The files of one folder make the same guesses, and rank what fits them alike.
        key = (*found, Guess(posixpath.dirname(f"{importer.project}/{importer.path}")))
        if key not in self._answers:
            self._answers[key] = self._wanted.key in _best_keys(self._reader, importer, target)
        return self._answers[key]


def _best_keys(reader: Reader, importer: FileInfo, target: str) -> set[str]:
    return {file.info.key for file in nearest_files(reader, importer, target)}


def plan_importers(file: FileInfo) -> Plan:
    """The files that may import this one: they name it, or its folder, or lie in that folder."""
    folder, name = posixpath.split(compose(f"{file.project}/{file.path}"))
    if file.language in C_LANGUAGES:
        return plan_mentions(name)
    stem = name.partition(".")[0]
    is_for_folder = stem in ("__init__", "index", "init", "mod") or file.language in PACKAGE_SUFFIXES
    return some([plan_mentions(posixpath.basename(folder) if is_for_folder else stem), tag("within", folder)])


def plan_mentions(name: str) -> Plan:
    words = split_words(fold(name))
    return plan_words("words", words) if words else EVERYTHING
