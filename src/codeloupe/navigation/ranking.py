"""Orders the definitions that a name may mean: by how well each fits its use, and by how near its file is."""

from enum import IntEnum
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from codeloupe.engine.plan import Plan
from codeloupe.indexing.pipeline.ranks import category_of
from codeloupe.languages import model
from codeloupe.navigation.imports import Imports, shared_depth
from codeloupe.navigation.occurrences import occurrences, shared_definitions
from codeloupe.navigation.usage import Home, Usage, home_of
from codeloupe.navigation.visibility import (
    C_LANGUAGES,
    PACKAGE_LANGUAGES,
    confinement,
    is_header,
    is_private,
    is_static,
)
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
    """How near other files are to one file. Indirect imports are read only if a definition lies beyond the direct."""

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


class Form(IntEnum):
    BODY = 0
    STAND_IN = 1
    """A stub or macro that a header defines for builds in which the real function is left out."""
    DECLARATION = 2


class Rank(NamedTuple):
    """Lower is better, field by field."""

    is_out_of_reach: bool = False
    """It is private to another file, or in an unrelated language."""
    misfit: int = 0
    form: Form = Form.BODY
    nearness: Nearness = Nearness.ITSELF
    detail: tuple[int, ...] = ()


class Candidate(NamedTuple):
    rank: Rank
    file: StoredFile
    definition: model.Definition
    home: Home


class Ranker:
    """Gathers a name's definitions from file after file."""

    def __init__(self, name: str, around: Surroundings | None, languages: tuple[str, ...] | None, start: int) -> None:
        """`start` is where the name stands in the file of `around`."""
        self._name, self._around, self._languages, self._start = name, around, languages, start
        self._found: list[Candidate] = []

    def read(self, file: StoredFile, *, is_named: bool = False) -> None:
        """`is_named`: an import says that the name, or its class, comes from this file."""
        if not (found := shared_definitions(file, self._name)):
            return
        nearness, detail = (Nearness.NAMED, ()) if is_named else self._distance(file)
        is_foreign = self._languages is not None and file.info.language not in self._languages
        has_prototype = is_header(file.info) and any(
            each.is_declaration and each.kind == "function" and not is_static(file, each) for each in found
        )
        for each in found:
            is_hidden = self._around is not None and nearness > Nearness.IMPORTED_IN_TURN and is_private(file, each)
            form = Form.STAND_IN if has_prototype and is_static(file, each) else Form.BODY
            rank = Rank(is_foreign or is_hidden, 0, Form.DECLARATION if each.is_declaration else form, nearness, detail)
            if self._around and (inside := confinement(file, each)):
                is_inside = nearness == Nearness.SAME_FILE and self._start in inside
                rank = Rank(detail=(len(inside),)) if is_inside else rank._replace(is_out_of_reach=True)
            if nearness == Nearness.SAME_FILE and each.start == self._start and not each.is_declaration:
                rank = Rank()
            self._found.append(Candidate(rank, file, each, home_of(file, each)))

    def ranked(self, usage: Usage) -> list[Candidate]:
        """Best first. What is out of reach is left out, unless there is nothing else."""
        reachable = [each for each in self._found if not each.rank.is_out_of_reach] or self._found
        # `void llvm::f() {}` reads like a method, until a declaration shows that `llvm` is a namespace.
        namespaces = {each.home.namespace for each in reachable}
        declarations = [each for each in reachable if each.definition.is_declaration and each.home.owner]
        ranked = []
        for rank, file, definition, home in reachable:
            if home.owner and home.owner in namespaces:
                definition, home = definition._replace(kind="function"), Home(namespace=home.owner)
            if rank != Rank():
                is_rival = usage.form == "exported" and rank.nearness != Nearness.NAMED
                rank = rank._replace(misfit=max(self._misfit(usage, file, definition, home), int(is_rival)))
            ranked.append(_through_declaration(Candidate(rank, file, definition, home), declarations))
        return sorted(ranked, key=lambda each: each.rank)

    def _misfit(self, usage: Usage, file: StoredFile, definition: model.Definition, home: Home) -> int:
        if home.owner == self._name and definition.kind == "method" and usage.kind != "method":
            return 2  # A constructor bears the name of its class, and the class leads to all of them.
        around = self._around
        misfit = usage.misfit((around.origin if around else file.info).language, definition, home)
        if around and usage.form == "bare" and home.namespace and not around.mentions(home.namespace):
            return max(misfit, 1)  # The file neither lies in that namespace nor opens it.
        return misfit

    def _distance(self, file: StoredFile) -> Distance:
        if self._around:
            return self._around.distance(file.info)
        return Nearness.SAME_PROJECT, (category_of(file.info.path, b""),)


def _through_declaration(body: Candidate, declarations: list[Candidate]) -> Candidate:
    """A method's body is as near as the declaration of it that its file includes."""
    if body.definition.is_declaration or not body.home.is_qualified:
        return body
    nearer = [each for each in declarations if each.home.owner == body.home.owner and each.rank[3:] < body.rank[3:]]
    imports = Imports([body.file] if nearer else [])
    included = [each.rank for each in nearer if imports.may_name(each.file.info)]
    if not included:
        return body
    nearness, detail = min(rank[3:] for rank in included)
    return body._replace(rank=body.rank._replace(nearness=nearness, detail=detail))
