"""The queries: for each class a fixed few, and more drawn at random from the tree."""

import os
import random
import re
from typing import NamedTuple

from benchmarks.speed.processes import RIPGREP, run
from codeloupe.query import quote_regex, quote_text


class Case(NamedTuple):
    kind: str
    query: str
    regex: str | None = None
    """For ripgrep, if it can ask the same of a line."""
    zoekt: str | None = None
    """The nearest that Zoekt can ask."""
    may_find_more: bool = False
    """Ours crosses lines, and the regex cannot."""
    may_find_fewer: bool = False
    """Ours knows symbols, and the regex does not."""


_CALL = re.compile(r"\b([A-Za-z]\w{9,40})\(")
_TWO_WORDS = re.compile(r"\b([a-z]{4,}) ([a-z]{4,})\b")
_MEMBER = re.compile(r"\b([A-Za-z]\w+)->([A-Za-z]\w+)\b")
_CODE = re.compile(r"[A-Za-z]\w{5,}[ (=,.>-]{1,3}\w{3,}[ -~]{0,8}")
_COMMON = ["return", "struct", "stack", "lock", "size", "error", "value", "buffer", "flags", "register"]
_WITHOUT_LITERAL = [r"[A-Z]{12}[0-9]{3}", r"\b[a-f0-9]{40}\b", r"\w{70,}", r"^\s{40,}\S", r"[a-z]{3}[0-9]{4}[a-z]{3}"]
_SHAPES = ["or(phi, 2)", "xor($x, $x)", "getelementptr(_, zext:i64)", "select(icmp.slt($a, $b), $a, $b)", "add.nsw"]
_SHAPES += ["call.@llvm.memcpy*", "shl(zext, const)", "store(load, ...)", "sub(0, mul)", "and(lshr(_, const), 255)"]
# The first three have streaks, which the index narrows by. The others make it read most of the tree, and the last
# three of those have a short literal, along which ripgrep skips at nearly the speed of its scan.
BROAD = [*_WITHOUT_LITERAL[:3], _WITHOUT_LITERAL[4], r"\s+$", r"(\w+\s){9}", r"\w+@\w+\.\w+", r"\d+(\.\d+){3}", "zq"]
# No index narrows it and little matches it, so it reads the whole tree.
SLOW_QUERY = r"re:/[g-k]{9}[0-9]{3}[g-k]/"


def is_plain(path):
    """Whether ripgrep and we are bound to read the file alike: all ASCII, with no NUL or CR."""
    data = path.read_bytes()
    return data.isascii() and b"\0" not in data and b"\r" not in data


def _quoted(text):
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def _zoekt(regex, case="no", field="content"):
    escaped = regex.replace("\\", "\\\\").replace('"', '\\"')
    return f'case:{case} {field}:"{escaped}"'


class Drawer:
    def __init__(self, tree, seed):
        self._tree = tree
        self._rng = random.Random(seed)
        self.paths = sorted(map(os.fsdecode, run([*RIPGREP, "--files", "--null"], cwd=tree)[1].split(b"\0")[:-1]))

    def draw(self, pattern):
        """A random match from a random file."""
        for _ in range(100_000):
            path = self._tree / self._rng.choice(self.paths)
            if is_plain(path) and (found := list(pattern.finditer(path.read_text()))):
                return self._rng.choice(found)
        raise SystemExit(f"the tree has nothing like {pattern.pattern}")

    def name(self):
        return self.draw(_CALL)[1]

    def path(self):
        return self._rng.choice(self.paths)

    def cases(self, per_class):
        has_ir = any(path.endswith(".ll") for path in self.paths)
        return [case for number in range(per_class) for case in self._one_of_each(number, has_ir)]

    def _one_of_each(self, number, has_ir):
        def word(kind, query, regex, **options):
            return Case(kind, query, rf"(?i)\b{regex}\b", _zoekt(rf"\b{regex}\b"), **options)

        def exact(kind, query, regex, case="yes"):
            return Case(kind, f"case:{case} {query}", "(?i)" * (case == "no") + regex, _zoekt(regex, case))

        common = _COMMON[number % len(_COMMON)]
        yield word("common word", common, common)
        yield word("rare word", name := self.name(), name)
        first, second = self.draw(_TWO_WORDS).groups()
        yield word("phrase", f'"{first} {second}"', rf"{first}\W+{second}", may_find_more=True)
        yield word("prefix", (head := self.name()[:7]) + "*", rf"{head}\w*")
        yield word("leading wildcard", "*" + (tail := self.name()[-8:]), rf"\w*{tail}")
        name = self.name()
        yield Case("fuzzy", f"{name[:4]}{name[5:]}~{1 + number % 2}")
        name = self.name()
        yield Case("defs", f"defs:{name}", rf"\b{name}\b", _zoekt(f"^{name}$", "yes", "sym"), may_find_fewer=True)
        name = self.name()
        yield Case("refs", f"refs:{name}", rf"\b{name}\b", _zoekt(rf"\b{name}\b", "yes"), may_find_fewer=True)
        stem = re.findall(r"[\w-]+", self.path().rpartition("/")[2] + " a")[0]
        yield Case("path", f'path:"{stem}"', None, _zoekt(stem, field="file"))
        owner, member = self.draw(_MEMBER).groups()
        yield word("punctuation", f"{owner}->{member}", rf"{owner}\s*->\s*{member}", may_find_more=True)
        yield exact("literal", quote_text(code := self.draw(_CODE)[0]), _quoted(code))
        yield exact("literal, any case", quote_text(code := self.draw(_CODE)[0].lower()), _quoted(code), "no")
        name = self.name()
        regex = rf"{name[:6]}\w*{name[-4:]}\(.*\)" if number % 2 else rf"({name}|{self.name()})\("
        yield exact("regex", quote_regex(regex), regex)
        regex = _WITHOUT_LITERAL[number % len(_WITHOUT_LITERAL)]
        yield exact("regex, no literal", quote_regex(regex), regex)
        absent = f"{self.name()}_{self.name()[::-1]}"
        yield word("no hit", absent, absent) if number % 2 else exact("no hit", quote_text(absent), absent)
        if has_ir:
            yield Case("ir", f'ir:"{_SHAPES[number % len(_SHAPES)]}"')
