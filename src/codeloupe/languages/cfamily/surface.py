"""Takes comments, strings and directives out of C text, noting what they define. Offsets never move."""

import re

from codeloupe.languages.cfamily.syntax import DEEPEST, NAME
from codeloupe.languages.model import Deadline, FileSymbols

_LITERAL = (
    rb"/(?:\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?|/[^\n]*+(?:(?<=\\)\n[^\n]*+)*+)"
    rb'|"(?:(?<=R")(?<![A-KM-TV-Z_]R")([^\s()\\"]{0,16})\((?s:.*?)(?:\)\1"|\Z)|(?:[^"\\\n]++|\\\r?(?s:.))*+"?)'
    rb"|'(?:(?<![0-9A-Fa-f]')|(?<=u8'))(?:[^'\\\n]|\\.){1,10}+'"
)
_STRING_PREFIX = rb"(?<!\w)(?:u8|[uUL])?R?\Z"
_DIRECTIVE = (
    rb"#[ \t]*+(?:define[ \t]++(?:\\\r?\n\s*+)?(%b)(\([^()]*+\))?+|(\w*+))"
    rb"[^\n]*+(?:(?:(?<=\\)|(?<=\\\r))\n[^\n]*+)*+" % NAME
)
_INCLUDED = rb'[ \t]*(?:<([^>\n]+)>|"([^"\n]+)")'


def hide_literals(text: bytes, found: FileSymbols) -> bytes:
    """`text` with spaces for comments and quotes for strings."""
    code = bytearray(text)
    note = found.regions.append
    for literal in re.finditer(_LITERAL, text):
        start, end = literal.span()
        if text[start] == 47:  # a slash
            note((start, end - (text[end - 1] == 13), "comment"))
            code[start:end] = b" " * (end - start)
            continue
        if text[start - 1] in b"8uULR" and (prefix := re.compile(_STRING_PREFIX).search(text, start - 3, start)):
            start = prefix.start()
        note((start, end, "string"))
        code[start:end] = b'"' * (end - start)
    if text.startswith(b"\xef\xbb\xbf"):
        code[:3] = b"   "
    return bytes(code)


def hide_directives(text: bytes, code: bytes, found: FileSymbols, deadline: Deadline) -> bytes:
    """`code` without directives, and without the branches that would unpair its brackets.

    All branches of a conditional are kept if each is whole. Where one leaves a bracket open, as when a function has
    two heads, the later ones go. So does what `#if 0` turns off, which is often not code at all.
    """
    plain = bytearray(code)
    define = found.definitions.append
    names = re.compile(NAME).finditer
    branches: list[tuple[int, bool]] = []
    """For each open conditional: where its current branch starts, and whether that branch goes."""
    is_settled: list[bool] = []
    for directive in re.finditer(_DIRECTIVE, code):
        start, end = directive.span()
        plain[start:end] = b" " * (end - start)
        end -= code[end - 1] == 13
        form = directive.lastindex
        if form == 1:
            define((*directive.span(1), "macro", start, end, end, -1, False))
        elif form == 2:
            opening, closing = directive.span(2)
            define((*directive.span(1), "macro", start, end, closing, -1, False))
            for name in names(code, opening, closing):
                first, last = name.span()
                found.local_definitions.append((first, last, "parameter", first, last, first, end))
        elif (word := directive[3]).startswith(b"if"):
            branches.append((end, word == b"if" and code[directive.end(3) : end].strip() == b"0"))
            is_settled.append(False)
        elif word.startswith((b"el", b"endif")) and branches:
            deadline.check()
            since, goes = branches.pop()
            if len(branches) >= DEEPEST:
                found.problem = f"conditionals nested more than {DEEPEST} deep were read as plain code"
                since = start
            if goes:
                plain[since:start] = b" " * (start - since)
            if word == b"endif":
                is_settled.pop()
            else:
                is_settled[-1] = is_settled[-1] or not _is_whole(plain[since:start])
                branches.append((end, is_settled[-1]))
        elif word in (b"include", b"include_next", b"import"):
            _note_include(text, directive.end(3), found)
    return bytes(plain)


def _is_whole(branch: bytearray) -> bool:
    return branch.count(b"{") == branch.count(b"}") and branch.count(b"(") == branch.count(b")")


def _note_include(text: bytes, at: int, found: FileSymbols) -> None:
    if target := re.compile(_INCLUDED).match(text, at):
        start, end = target.span(target.lastindex or 0)
        found.imports.append((start, end, text[start:end].decode(errors="replace")))
        if target[1]:
            found.regions.append((start - 1, end + 1, "string"))
