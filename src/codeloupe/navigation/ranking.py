"""Orders the definitions that a name may mean."""

from enum import IntEnum
from typing import NamedTuple

from codeloupe.indexing.ranks import category_of
from codeloupe.languages import model
from codeloupe.navigation.families import confinement, is_header, is_private, is_static
from codeloupe.navigation.imports import Imports
from codeloupe.navigation.nearness import Distance, Nearness, Surroundings
from codeloupe.navigation.occurrences import shared_definitions
from codeloupe.navigation.usage import Home, Usage, home_of
from codeloupe.store.files import StoredFile


class Form(IntEnum):
    BODY = 0
    STAND_IN = 1
    """What a header offers where the function that it declares is configured away."""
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
