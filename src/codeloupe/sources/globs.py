"""Globs with the meaning that they have in a `.gitignore` file, matched by RE2 in linear time."""

from collections.abc import Callable, Iterable

import re2

from codeloupe.text.paths import path_bytes


class Globs:
    """An ordered list of rules: the last that matches decides, and `!` turns a rule round."""

    def __init__(self, lines: Iterable[str]) -> None:
        options = re2.Options()
        options.log_errors = False
        options.dot_nl = True
        options.encoding = re2.Options.Encoding.LATIN1  # git matches bytes
        self._rules = re2.Set.FullMatchSet(options)
        self._excludes: list[bool] = []
        for line in lines:
            glob = path_bytes(line).decode("latin-1")
            trimmed = glob.rstrip(" ")
            glob = glob[: len(trimmed) + trimmed.endswith("\\")]
            if not glob.removeprefix("!").strip("/") or glob.startswith("#"):
                continue
            try:
                self._rules.Add(_regex(glob.removeprefix("!")).encode("latin-1"))
            except re2.error:
                continue  # as in git, a malformed glob such as `[z-a]` matches nothing
            self._excludes.append(not glob.startswith("!"))
        self._rules.Compile()

    def verdict(self, path: bytes, *, is_folder: bool) -> bool | None:
        """True if `path` itself is excluded, False if it is let back in, None if no rule speaks of it."""
        matched = self._rules.Match(path + b"/" if is_folder else path)
        return self._excludes[max(matched)] if matched else None

    def covers(self, path: bytes, *, is_folder: bool = False) -> bool:
        """Whether `path` or a folder above it is excluded."""
        end = 0
        while (end := path.find(b"/", end + 1)) > 0:
            if self.verdict(path[:end], is_folder=True):
                return True
        return bool(self.verdict(path, is_folder=is_folder))


def name_matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test for whole names, such as those of branches. As in `git branch --list`, `*` matches `/` too."""
    # No name holds a control character, so one can stand in for the slash.
    rules = Globs(glob.replace("/", "\x01") for glob in globs)
    return lambda name: bool(rules.verdict(path_bytes(name.replace("/", "\x01")), is_folder=False))


def _regex(glob: str) -> str:
    """`/a/**/*.c` gives `a/(?:.*/)?[^/]*\\x2ec/?`. A folder is matched with a `/` at its end."""
    body = glob.removesuffix("/")
    pieces = [] if "/" in body else ["(?:.*/)?"]
    *folders, last = body.removeprefix("/").split("/")
    pieces += ["(?:.*/)?" if name == "**" else _name_regex(name) + "/" for name in folders]
    pieces.append(".*[^/]" if last == "**" else "[^/]+" if set(last) == {"*"} else _name_regex(last))
    return "".join(pieces) + ("/" if glob.endswith("/") else "/?")


def _name_regex(name: str) -> str:
    pieces, at, in_class = [], 0, False
    while at < len(name):
        character = name[at]
        at += 1
        if character == "\\" and at < len(name):
            pieces.append(_literal(name[at]))
            at += 1
        elif not in_class and character == "[":
            in_class, negated = True, name.startswith(("!", "^"), at)
            pieces.append("[^\\x2f" if negated else "[")
            at += negated
            if name.startswith(("]", "-"), at):
                pieces.append(_literal(name[at]))
                at += 1
        elif not in_class:
            pieces.append({"*": "[^/]*", "?": "[^/]"}.get(character) or _literal(character))
        elif name.startswith("[:", at - 1) and (end := name.find(":]", at)) > 0 and name[at + 1 : end].isalpha():
            pieces.append(name[at - 1 : end + 2])
            at = end + 2
        else:
            in_class = character != "]"
            pieces.append(character if character in "]-" else _literal(character))
    return "".join(pieces)


def _literal(character: str) -> str:
    return character if character.isalnum() else f"\\x{ord(character):02x}"
