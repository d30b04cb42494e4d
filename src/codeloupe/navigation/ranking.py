"""Orders the definitions that a name may mean."""

import posixpath
from enum import IntEnum
from typing import NamedTuple

from codeloupe.indexing.standing import standing_of
from codeloupe.languages import model
from codeloupe.navigation.families import C_LANGUAGES, family_of, is_header, is_private, is_static
from codeloupe.navigation.imports import Guess, guesses, remoteness, shared_depth
from codeloupe.navigation.occurrences import shared_definitions
from codeloupe.navigation.subjects import Subject
from codeloupe.navigation.usage import Usage, owners_of
from codeloupe.store.files import FileInfo, StoredFile


class Nearness(IntEnum):
    ITSELF = 0
    SAME_FILE = 1
    IMPORTED = 2
    SAME_FOLDER = 3
    SAME_PROJECT = 4
    ELSEWHERE = 5


class Form(IntEnum):
    BODY = 0
    STAND_IN = 1
    """What a header offers where the function that it declares is configured away."""
    DECLARATION = 2


class Rank(NamedTuple):
    """Lower is better, field by field."""

    is_out_of_reach: bool
    """It is private to another file, or in an unrelated language."""
    misfit: int
    form: Form
    nearness: Nearness
    detail: tuple[int, ...]


class Candidate(NamedTuple):
    rank: Rank
    file: StoredFile
    definition: model.Definition


class Ranker:
    def __init__(self, subject: Subject, name: str, usage: Usage, languages: tuple[str, ...] | None = None) -> None:
        self._subject, self._name, self._usage = subject, name, usage
        self._origin = origin = subject.file.info if subject.file else None
        self.languages = languages or (family_of(origin.language) if origin else None)
        imports = subject.file.symbols().imports() if subject.file else ()
        targets = dict.fromkeys(each.target for each in imports)
        self.guesses: list[Guess] = [guess for target in targets for guess in guesses(origin, target)] if origin else []

    def candidates_in(self, file: StoredFile) -> list[Candidate]:
        if not (found := shared_definitions(file, self._name)):
            return []
        nearness, detail = self._place(file.info)
        is_foreign = self.languages is not None and file.info.language not in self.languages
        language = (self._origin or file.info).language
        has_prototype = is_header(file.info) and any(
            each.is_declaration and each.kind == "function" and not is_static(file, each) for each in found
        )
        candidates = []
        for each in found:
            is_hidden = self._origin is not None and nearness > Nearness.IMPORTED and is_private(file, each)
            form = Form.STAND_IN if has_prototype and is_static(file, each) else Form.BODY
            form = Form.DECLARATION if each.is_declaration else form
            misfit = self._usage.misfit(language, each, owners_of(file, each))

            is_minor = each.kind in ("field", "property", "section", "other") and not self._usage.form
            rank = Rank(is_foreign or is_hidden, misfit, form, nearness, (*detail, is_minor))
            if nearness == Nearness.SAME_FILE and each.start == self._subject.start and not each.is_declaration:
                rank = Rank(False, 0, Form.BODY, Nearness.ITSELF, ())
            candidates.append(Candidate(rank, file, each))
        return candidates

    def _place(self, file: FileInfo) -> tuple[Nearness, tuple[int, ...]]:
        origin, standing = self._origin, standing_of(file.path, b"")
        if origin is None:
            return Nearness.SAME_PROJECT, (standing,)
        if file.key == origin.key:
            return Nearness.SAME_FILE, ()
        if fitting := [guess for guess in self.guesses if guess.fits(file)]:
            return Nearness.IMPORTED, min((not each.is_whole, *remoteness(origin, file, each)) for each in fitting)
        if file.project != origin.project:
            return Nearness.ELSEWHERE, (standing,)
        here, there = origin.path.split("/")[:-1], file.path.split("/")[:-1]
        if here == there:
            return Nearness.SAME_FOLDER, (standing,)
        shared = shared_depth(here, there)
        # A header is of use only if it can be included, as those in an `include` folder above the file mostly can.
        is_astray = is_header(file) and origin.language in C_LANGUAGES and there[shared : shared + 1] not in _ON_PATH
        return Nearness.SAME_PROJECT, (standing, is_astray, -shared)


_ON_PATH: tuple[list[str], ...] = ([], ["include"])


def folder_of(file: FileInfo) -> str:
    return posixpath.dirname(file.path)
