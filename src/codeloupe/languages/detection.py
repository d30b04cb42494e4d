"""Which language is this file in, and which languages does a filter name?"""

import re
from functools import cache

from codeloupe.languages.table import BINARY_LANGUAGES, LANGUAGES, Language

# Enough to pass a licence and the includes, and little beside a 20 MB header.
_HEADER_BYTES = 1 << 16
_HEAD_BYTES = 1500

_CPP_LINE = (
    rb"\n[ \t]*+(?:namespace(?: +[\w:]+)?\s*\{|template *<|using +(?:namespace +\w|\w+ *=|\w+::)|enum class \w"
    rb"|class +\w+(?: +\w+)*\s*(?:[{;]|: *\w)|(?:public|private|protected): *\r?\n|# *include *<[a-z_]+>"
    rb"|struct +\w+ *: *\w|(?:static |inline )*constexpr \w|(?:[\w<]+ )*+\w+::\w[^\n]*[;{]\r?\n)"
)
_GENERATED_MARK = (
    rb"@generated|do not (?:edit|modify)|auto-?(?:matically )?generated|generated automatically"
    rb"|(?:code|file(?: is| was| has been)?) generated (?:by|from|with)"
)


@cache
def _claims(rows: tuple[Language, ...], column: str) -> dict[str, str]:
    return {key: row.name for row in rows for key in getattr(row, column).split()}


@cache
def _text_claims(column: str) -> dict[str, str]:
    return _claims(LANGUAGES, column)


def detect_language(path: str, text: bytes) -> str:
    """The language of a text file: by its whole name, its suffix, the start of its name, then its first line."""
    name = path.rpartition("/")[2].lower().removesuffix(".in")
    _, dot, suffix = name.rpartition(".")
    if dot and suffix in ("h", "inc", "def"):
        return _header_language(suffix, text)
    return (
        _text_claims("file_names").get(name)
        or (dot and _text_claims("suffixes").get(suffix))
        or _text_claims("file_names").get(name.partition(".")[0])
        or _language_by_content(text)
    )


def _header_language(suffix: str, text: bytes) -> str:
    head = b"\n" + text[:_HEADER_BYTES]
    if b"-*- C++ -*-" in head[:200] or re.search(_CPP_LINE, head):
        return "cpp"
    return "c" if suffix == "h" or re.search(rb"\n# *(?:define|include|ifn?def) ", head) else _language_by_content(text)


def _language_by_content(text: bytes) -> str:
    if text.startswith(b"#!") and not text.startswith(b"#!["):
        words = text[2:200].partition(b"\n")[0].decode(errors="replace").lower().split()
        programs = (word.rpartition("/")[2].rstrip("0123456789.") for word in words)
        return next(filter(None, map(_text_claims("interpreters").get, programs)), "shell")
    if text.startswith((b"<?xml", b"<svg")):
        return "xml"
    if text[:14].lower().startswith((b"<!doctype html", b"<html")):
        return "html"
    if text.startswith((b'.\\"', b"'\\\"", b".TH ", b".Dd ")):
        return "troff"
    return "cpp" if b"-*- C++ -*-" in text[:200] else "text"


def binary_language(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].lower().rpartition(".")
    return _claims(BINARY_LANGUAGES, "suffixes").get(suffix if dot else "", "binary")


def languages_matching(glob: str) -> set[str]:
    """Our names for a `lang:` value. A glob reaches aliases and OpenGrok's names only if it fits none of ours."""
    glob = glob.lower()
    rows = LANGUAGES + BINARY_LANGUAGES
    ours = {row.name for row in rows if _fits(glob, row.name)}
    if ours and glob not in ours:
        return ours
    return ours | {row.name for row in rows if any(_fits(glob, name) for name in (row.opengrok, *row.aliases.split()))}


def _fits(glob: str, name: str) -> bool:
    reached = {0}
    for mark in glob:
        if mark == "*":
            reached = set(range(min(reached), len(name) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(name) and mark in ("?", name[at])}
        if not reached:
            return False
    return len(name) in reached


def is_generated(text: bytes) -> bool:
    """Whether a program wrote this: it says so at the top, is minified, or is a long list of macros and no more."""
    if re.search(_GENERATED_MARK, text[:_HEAD_BYTES].lower()):
        return True
    start = max(0, (len(text) - _HEADER_BYTES) // 2)
    middle = text[start : start + _HEADER_BYTES]
    lines = middle.count(b"\n") + 1
    if len(middle) > 2000 * lines:
        return True
    # People write register lists too, but seldom 100 KB of them without a declaration between.
    return len(text) > 100_000 and middle.count(b"\n#define") > lines / 2 and b";\n" not in middle
