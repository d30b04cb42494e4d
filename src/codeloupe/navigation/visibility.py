"""Which languages share names, and which definitions no other file can see."""

import re

from codeloupe.engine.plan import Plan, some
from codeloupe.languages import IR_LANGUAGES, model
from codeloupe.navigation.positions import bytes_between
from codeloupe.store.files import FileInfo, StoredFile
from codeloupe.store.terms import tag

C_LANGUAGES = ("c", "cpp", "objc")
PACKAGE_LANGUAGES = ("go", "java", "kotlin", "scala", "csharp", "swift")
"""Their files see the names of the others in their folder without an import."""
_FAMILIES = (
    (*C_LANGUAGES, "asm", "lex", "yacc", "linker", "devicetree"),
    ("javascript", "typescript", "tsx", "html"),
    ("java", "kotlin", "scala", "groovy"),
    IR_LANGUAGES,
)
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".m", ".mm")
_NESTING_DEFINES_GLOBALS = ("lua", "php", "ruby", "shell")
_HEAD_BYTES = 300


def family_of(language: str) -> tuple[str, ...]:
    return next((family for family in _FAMILIES if language in family), (language,))


def written_in(languages: tuple[str, ...]) -> Plan:
    return some(tag("lang", language) for language in languages)


def is_header(file: FileInfo) -> bool:
    return file.language in C_LANGUAGES and not file.path.lower().endswith(_SOURCE_SUFFIXES)


def is_static(file: StoredFile, definition: model.Definition) -> bool:
    """Whether it is a macro, or is declared `static` outside a class: the linker never sees it."""
    if definition.kind not in ("function", "variable", "constant"):
        return definition.kind == "macro"
    return re.search(rb"\bstatic\b", _head(file, definition)) is not None


def is_private(file: StoredFile, definition: model.Definition) -> bool:
    """Whether only its own file can use it, and any file that includes that one."""
    if file.info.language in IR_LANGUAGES:
        line = bytes_between(file, definition.extent_start, definition.extent_start + _HEAD_BYTES)
        return re.match(rb"(?:define|@\S+\s*=)\s*(?:internal|private)\b", line) is not None
    if file.info.language not in C_LANGUAGES or is_header(file.info):
        return False
    if definition.kind not in ("function", "method", "variable", "constant", "namespace"):
        return True  # Types and macros reach other files only through a header.
    parent = file.symbols().shared_definition_at(definition.parent) if definition.parent >= 0 else None
    is_test_case = re.search(rb"TEST\w*\(", _head(file, definition)) is not None
    return is_test_case or is_static(file, definition) or (parent is not None and parent.kind != "namespace")


def confinement(file: StoredFile, definition: model.Definition) -> range | None:
    """For a function or type that is nested in a function, the offsets in which it is visible."""
    if (
        definition.parent < 0
        or definition.kind in ("field", "property", "method")
        or file.info.language in _NESTING_DEFINES_GLOBALS
    ):
        return None
    parent = file.symbols().shared_definition_at(definition.parent)
    return range(parent.extent_start, parent.extent_end) if parent and parent.kind in ("function", "method") else None


def _head(file: StoredFile, definition: model.Definition) -> bytes:
    return bytes_between(file, definition.extent_start, min(definition.start, definition.extent_start + _HEAD_BYTES))
