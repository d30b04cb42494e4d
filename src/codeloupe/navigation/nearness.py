"""How near a file is to the one in which a name is used."""

from enum import IntEnum
from functools import cached_property
from itertools import islice

from codeloupe.engine.plan import Plan
from codeloupe.indexing.ranks import category_of
from codeloupe.navigation.families import C_LANGUAGES, PACKAGE_LANGUAGES, is_header
from codeloupe.navigation.imports import Imports, shared_depth
from codeloupe.navigation.occurrences import occurrences
from codeloupe.store.files import FileInfo, StoredFile
from codeloupe.store.reader import Reader

_MOST_IMPORTS_READ = 150


class Nearness(IntEnum):
    ITSELF = 0
    SAME_FILE = 1
    NAMED = 2
    """An import says that this very name, or its class, comes from there."""
    SAME_PACKAGE = 3
    """The same folder, in a language whose packages need no import."""
    IMPORTED = 4
    IMPORTED_IN_TURN = 5
    """By a file that is imported. Following imports to their end would read hundreds of headers for each click."""
    SAME_FOLDER = 6
    SAME_PROJECT = 7
    ELSEWHERE = 8


Distance = tuple[Nearness, tuple[int, ...]]
"""Lower is nearer."""


class Surroundings:
    """Of one file. What its imports import is read only if a definition turns up beyond them."""

    def __init__(self, reader: Reader, file: StoredFile) -> None:
        self._reader = reader
        self._file, self.origin = file, file.info
        self._mentions: dict[str, bool] = {}
        self._direct = Imports([file])

    @cached_property
    def _indirect(self) -> Imports:
        found = self._reader.find(self._direct.plan(), "rank", expect=_MOST_IMPORTS_READ).files
        return Imports(self._direct.likeliest(islice(found, _MOST_IMPORTS_READ)))

    def plan(self, nearness: Nearness) -> Plan:
        """All files that are imported, directly or in turn, and perhaps some more."""
        return (self._direct if nearness == Nearness.IMPORTED else self._indirect).plan_by_name()

    def mentions(self, name: str) -> bool:
        if name not in self._mentions:
            self._mentions[name] = bool(occurrences(self._file, name))
        return self._mentions[name]

    def distance(self, file: FileInfo) -> Distance:
        origin, category = self.origin, category_of(file.path, b"")
        if file.key == origin.key:
            return Nearness.SAME_FILE, ()
        here, there = origin.path.split("/")[:-1], file.path.split("/")[:-1]
        shared = shared_depth(here, there)
        if origin.language in PACKAGE_LANGUAGES and (file.project, there) == (origin.project, here):
            return Nearness.SAME_PACKAGE, (category,)
        if self._direct.leads_to(self._reader, file):
            return Nearness.IMPORTED, ()
        if self._indirect.leads_to(self._reader, file):
            return Nearness.IMPORTED_IN_TURN, ()
        if file.project != origin.project:
            return Nearness.ELSEWHERE, (category,)
        if here == there:
            return Nearness.SAME_FOLDER, (category,)
        # A header is of use only if it can be included, as those in an `include` folder above the file mostly can.
        is_on_path = there[shared : shared + 1] in ([], ["include"])
        is_astray = origin.language in C_LANGUAGES and is_header(file) and not is_on_path
        is_beside_import = self._direct.has_neighbour(file)
        return Nearness.SAME_PROJECT, (category, is_astray, not is_beside_import, -shared)
