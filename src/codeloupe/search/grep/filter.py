"""Which files do `-g`, `-t` and `-T` let through? The rules are ripgrep's.

Globs come first: the last that matches a file decides for it, and an excluded folder hides all below it. A file that
no glob speaks of is left out if any glob includes; otherwise the last type that it has decides.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from codeloupe._core import Globs
from codeloupe.errors import UsageError
from codeloupe.patterns.need import AnyOf, Need
from codeloupe.search.grep.types import TYPE_GLOBS

# Each choice between braces becomes a glob of its own, and several braces multiply.
_MAX_EXPANSIONS = 1000
_GLOB_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)
_PLAIN_ENDING = re.compile(r"[\w.-]*\Z", re.ASCII)


class TypeChoice(NamedTuple):
    name: str
    wanted: bool


class _Type(NamedTuple):
    """Known by file names, or else by the languages that indexing found."""

    names: Globs | None
    languages: set[str]
    wanted: bool


class FileFilter:
    def __init__(self, globs: Sequence[str] = (), types: Sequence[TypeChoice] = ()) -> None:
        rules = [rule for glob in globs if glob for rule in _expand_braces(glob)]
        including = [rule for rule in rules if not rule.startswith("!")]
        wanted = [choice.name for choice in types if choice.wanted]
        self._globs = _globs(["\\" + rule if rule.startswith("#") else rule for rule in rules]) if rules else None
        self._types = [_read_type(choice) for choice in reversed(types)]
        self._needs_glob = bool(including)
        self._needs_type = bool(wanted)
        self._hidden_folders: dict[tuple[bytes, bytes], bool] = {}
        if not including and all(name in TYPE_GLOBS for name in wanted):
            including = [rule for name in wanted for rule in _type_rules(name)]
        self.name_need: Need = AnyOf(sorted(set(map(_ending, including)))) if including else None
        """What the folded name of every file that passes contains."""

    def admits(self, base: bytes, below: bytes, language: str) -> bool:
        """Whether the file at `base + below` passes. Folders within `base` were asked for, so nothing hides them."""
        folder, _, name = below.rpartition(b"/")
        if self._globs:
            if self._is_hidden(self._globs, base, folder):
                return False
            # A rule that would exclude in a .gitignore file includes here, and the other way round.
            verdict = self._globs.verdict(base + below, is_folder=False)
            if verdict is not None or self._needs_glob:
                return bool(verdict)
        for names, languages, wanted in self._types:
            if language in languages or (names and names.verdict(name, is_folder=False)):
                return wanted
        return not self._needs_type

    def _is_hidden(self, globs: Globs, base: bytes, folder: bytes) -> bool:
        hidden = self._hidden_folders.get((base, folder))
        if hidden is None:
            hidden, above = False, folder
            while above and not hidden:
                hidden = globs.verdict(base + above, is_folder=True) is False
                above = above.rpartition(b"/")[0]
            self._hidden_folders[base, folder] = hidden
        return hidden


def _globs(rules: list[str]) -> Globs:
    return Globs([rule.encode(errors="surrogateescape") for rule in rules])


def _read_type(choice: TypeChoice) -> _Type:
    if choice.name in TYPE_GLOBS:
        return _Type(_globs(_type_rules(choice.name)), set(), choice.wanted)
    from codeloupe.languages import languages_matching

    if languages := languages_matching(choice.name):
        return _Type(None, languages, choice.wanted)
    raise UsageError(f"unknown file type '{choice.name}'", hint="--type-list shows the types; -g takes any glob.")


def _type_rules(name: str) -> list[str]:
    return [rule for glob in TYPE_GLOBS[name].split() for rule in _expand_braces(glob)]


def _ending(rule: str) -> str:
    ending = _PLAIN_ENDING.search(rule[-64:])
    return ending[0].lower() if ending else ""


def _expand_braces(glob: str) -> list[str]:
    """`*.{c,h}` gives `*.c` and `*.h`. A glob that ripgrep would refuse is refused."""

    def refuse(reason: str) -> UsageError:
        return UsageError(f"bad glob '{glob}': {reason}", hint="A backslash makes the next character plain.")

    rules: list[list[str]] = [[]]
    choices: list[str] | None = None
    for token in _GLOB_TOKEN.findall(glob):
        if token in ("[", "\\"):
            raise refuse("a '[' is never closed" if token == "[" else "it ends in a backslash")
        if token[0] == "[" and any(low > high for low, high in re.findall("(.)-(.)", token[1:-1].lstrip("!^"))):
            raise refuse(f"a range in {token} runs backwards")
        if choices is None and token == "{":
            choices = [""]
        elif choices is None:
            for rule in rules:
                rule.append(token)
        elif token == "{":
            raise refuse("braces cannot be nested")
        elif token == ",":
            choices.append("")
        elif token != "}":
            choices[-1] += token
        elif len(rules) * len(choices) > _MAX_EXPANSIONS:
            raise refuse(f"its braces make more than {_MAX_EXPANSIONS:,} globs")
        else:
            rules, choices = [[*rule, choice] for rule in rules for choice in choices], None
    if choices is not None:
        raise refuse("a '{' is never closed")
    return ["".join(rule) for rule in rules]
