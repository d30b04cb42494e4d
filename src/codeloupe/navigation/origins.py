"""Which files a name comes from, where an import says so: `from store import load`, or the `store` of `store.load`.

The index has only the path of each import. The names that it binds are read from the text around that path.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from codeloupe.languages.model import Import
from codeloupe.navigation.imports import nearest_files
from codeloupe.navigation.occurrences import shared_definitions
from codeloupe.navigation.positions import bytes_between
from codeloupe.navigation.usage import home_of
from codeloupe.store.files import FileInfo, StoredFile
from codeloupe.store.reader import Reader

_STATEMENT_BYTES = 4000
_MOST_REEXPORTS = 4
_RENAMED = re.compile(r"(\w+)(?:(?:\s+as\s+|\s*(?::|=>)\s*)(\w+))?")
_PATH_WORD = re.compile(r"[^\W_]+")
_COMMENT = re.compile(r"(?:#|//).*|/\*[^*]*\*/")


class Origin(NamedTuple):
    """What a word means according to an import."""

    target: str
    """The import, as written."""
    name: str | None
    """The name under which `files` define it, or `None` if they do not."""
    files: list[StoredFile]
    """Empty if the index does not have them."""
    is_module: bool = False
    """The word is known to stand for the files themselves."""

    def may_lie_in(self, file: FileInfo) -> bool:
        """For an import that fits no file. A build can map `@shop/cart` to `packages/cart/src`, but hardly `react`."""
        words = _PATH_WORD.findall(self.target)
        is_relative = self.target.startswith(".") or not {"crate", "super", "self"}.isdisjoint(words)
        return is_relative or not set(words[-2:]).isdisjoint(_PATH_WORD.findall(f"{file.project}/{file.path}"))


class _Bound(NamedTuple):
    word: str
    target: str
    name: str | None


def origin_of(reader: Reader, file: StoredFile, word: str, reexports: int = _MOST_REEXPORTS) -> Origin | None:
    """`None` if no import of `file` binds the word. Of several, as under `try` and `except`, the first known counts."""
    unknown = None
    for bound in _bindings(file, word):
        origin = _followed(reader, file, bound, reexports)
        if origin.files:
            return origin
        unknown = unknown or origin
    return unknown


def local_name(file: StoredFile, name: str, end: int) -> str:
    """What the file calls the name that ends at `end`: in `import a as b`, `a` is called `b`."""
    if alias := re.match(r"\s+as\s+(\w+)", bytes_between(file, end, end + _STATEMENT_BYTES).decode(errors="ignore")):
        return next((bound.word for bound in _bindings(file, alias[1]) if bound.name == name), name)
    return name


def member_of(reader: Reader, module: Origin, name: str) -> Origin | None:
    """Where `module.name` is defined: in the module itself, unless that only re-exports it."""
    return _defining(reader, module.files, module.target, name, _MOST_REEXPORTS)


def _bindings(file: StoredFile, word: str) -> Iterator[_Bound]:
    if not (read := _READERS.get(file.info.language)):
        return
    since = 0
    for each in file.symbols().imports():
        before = bytes_between(file, max(since, each.start - _STATEMENT_BYTES), each.start).decode(errors="ignore")
        after = bytes_between(file, each.end, each.end + _STATEMENT_BYTES).decode(errors="ignore")
        since = each.end + 1
        if word in before or word in after or word in each.target:
            yield from (bound for bound in read(before, each, after) if bound.word == word)


def _followed(reader: Reader, file: StoredFile, bound: _Bound, reexports: int) -> Origin:
    files = nearest_files(reader, file.info, bound.target)
    if bound.name and (found := _defining(reader, files, bound.target, bound.name, reexports)):
        return found
    if bound.name and file.info.language == "python":
        inner = bound.target + "." * (not bound.target.endswith(".")) + bound.name
        if modules := nearest_files(reader, file.info, inner):
            return Origin(inner, None, modules, is_module=True)
    return Origin(bound.target, None, files, is_module=not bound.name)


def _defining(reader: Reader, files: list[StoredFile], target: str, name: str, reexports: int) -> Origin | None:
    def defines(file: StoredFile) -> bool:
        return any(not home_of(file, each).owner for each in shared_definitions(file, name))

    for file in files if reexports and len(files) == 1 else ():
        if (further := origin_of(reader, file, name, reexports - 1)) and further.files and further.name:
            return further
    found = list(filter(defines, files))
    return Origin(target, name, found) if found else None


def _listed(names: str, target: str) -> Iterator[_Bound]:
    """The names that a list such as `a, b as c, type d` binds."""
    for item in _COMMENT.sub("", names).split(","):
        for name, alias in _RENAMED.findall(item)[-1:]:
            yield _Bound(alias or name, target, name)


def _python(before: str, imported: Import, after: str) -> Iterator[_Bound]:
    if names := re.match(r"[ \t\\]*import\b\s*(\((?:[^#)]|#.*+)*+|(?:[^\n\\;]|\\\n)*+)", after):
        yield from _listed(names[1], imported.target)
    else:
        alias = re.match(r"[ \t]+as[ \t]+(\w+)", after)
        yield _Bound(alias[1] if alias else imported.target.rpartition(".")[2], imported.target, None)


def _ecmascript(before: str, imported: Import, _after: str) -> Iterator[_Bound]:
    statement = re.split(r"\b(?:import|export|const|let|var)\b(?!\()", _COMMENT.sub("", before))[-1]
    if clause := re.fullmatch(r"""([^;'"=]*)(?:\bfrom\s*|=\s*(?:await\s+)?(?:require|import)\(\s*)['"]""", statement):
        whole, _, parts = clause[1].partition("{")
        yield from _listed(parts, imported.target)
        for is_module, word in re.findall(r"(\*\s*as\s+)?(\w+)\s*(?:,|$)", whole.removeprefix(" type ")):
            yield _Bound(word, imported.target, None if is_module else word)


def _go(before: str, imported: Import, _after: str) -> Iterator[_Bound]:
    alias = re.search(r"\b(?!import\b)(\w+)[ \t]+.\Z", before.rpartition("\n")[2])
    name = re.sub(r"[/.]v\d+\Z", "", imported.target).rpartition("/")[2]
    yield _Bound(alias[1] if alias else name, imported.target, None)


def _lua(before: str, imported: Import, _after: str) -> Iterator[_Bound]:
    if word := re.search(r"\b(\w+)\s*=\s*require\W+\Z", before.rpartition("\n")[2]):
        yield _Bound(word[1], imported.target, None)


def _paths(separator: str) -> Callable[[str, Import, str], Iterator[_Bound]]:
    """For `a.b.C`, `a::b::C as D` and `a::{b::{self, C}, D}`."""

    def read(_before: str, imported: Import, after: str) -> Iterator[_Bound]:
        rest = re.match(r"[ \t]+as[ \t]+\w+|(?:::|\.)\{[^;\n]*\}|::\{[^;]*|::\*|\.[*_]|", after)
        outer: list[list[str]] = [[]]
        path, alias, is_alias = imported.target.split(separator), "", False
        for token in [*re.findall(r"\w+|=>|[{},*]", _COMMENT.sub("", rest[0] if rest else "")), ","]:
            if token == "{":
                outer.append(outer[-1] + path)
                path = []
            elif token in ",}":
                if path and (whole := [name for name in outer[-1] + path if name != "self"]):
                    yield _Bound(alias or whole[-1], separator.join(whole), whole[-1])
                path, alias, is_alias = [], "", False
                if token == "}" and len(outer) > 1:
                    outer.pop()
            elif token in ("as", "=>"):
                is_alias = True
            elif is_alias:
                alias = token
            else:
                path.append(token)

    return read


_READERS = {
    "python": _python,
    "go": _go,
    "lua": _lua,
    "rust": _paths("::"),
    "php": _paths("\\"),
    **dict.fromkeys(("java", "kotlin", "scala"), _paths(".")),
    **dict.fromkeys(("javascript", "typescript", "tsx"), _ecmascript),
}
