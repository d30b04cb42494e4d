"""Parts a file into code, comments and strings.

Two thirds of the lines in LLVM's tests are comments, so a run of check lines with one prefix is taken in one match.
Beside IR's own `;` and `/* */`, `#` and `//` open comments: MIR and the other parts of `split-file` inputs use them.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from codeloupe.languages.llvm import directives
from codeloupe.languages.llvm.directives import SUFFIX, Prefix
from codeloupe.languages.model import Region, RegionKind
from codeloupe.text import Span

_CHECKS = rb"[ \t]*+([\w-]+?)%s[^\n]*+(?:\n[ \t]*+[;#]++[ \t]*+\1%s[^\n]*+)*+" % (SUFFIX, SUFFIX)
# A string may span lines, as inline assembly does. It is believed only if it then ends like an operand, so that a
# stray quote costs its own line and no more.
_STRING = rb'"(?:[^"\n]*+"|[^"]*+"(?=[ \t]*+[,\n])|[^\n]*+)'
_NOT_CODE = re.compile(
    rb"""[;#/"](?:(?<=[;#])(?<!\#(?=\d|dbg_))(?:[;#]*+%s|[^\n]*+)|(?<=")%s"""
    rb"|(?<=/)(?:/[^\n]*+|\*(?:[^*/]++|\*(?!/)|/(?!\*))*+\*/))" % (_CHECKS, _STRING[1:])
)
_COMMENT_LINE = re.compile(rb"[^\s][^\n]*+")
_PART = re.compile(rb"\n(?:[^\n]|//)--- ")


class Parted(NamedTuple):
    regions: list[Region]
    """Neighbouring comment lines of one kind make one region."""
    code: bytes
    """The text with comments and the insides of strings blanked. Offsets hold, and every quote left has its mate."""


def part(text: bytes) -> Parted:
    commands = directives.command_lines(text)
    enabled = directives.enabled_prefixes(text, commands)
    regions: list[Region] = []
    pieces: list[bytes] = []
    copied = 0

    def add_comment(start: int, end: int, kind: RegionKind) -> None:
        if regions:
            last = regions[-1]
            if last.kind == kind and start == last.end + 1 and text[last.end] == 10:
                regions[-1] = Region(last.start, end, kind)
                return
        regions.append(Region(start, end, kind))

    for found in _NOT_CODE.finditer(text):
        start, end = found.span()
        if text[start] == 34:
            is_closed = end - start > 1 and text[end - 1] == 34
            is_name = text[start - 1 : start] in (b"%", b"@", b"$") or text[end : end + 1] == b":"
            if is_closed and is_name and b"\n" not in found[0]:
                continue
            regions.append(Region(start, end, "string"))
            blank = b'"%s"' % (b" " * (end - start - 2)) if is_closed else b" " * (end - start)
        else:
            blank = b" " * (end - start)
            if found[1] in enabled:
                add_comment(start, end, "check")
            elif text.startswith(b"/*", start):
                add_comment(start, end, "comment")
            else:
                for first, last in _lines(text, start, end) if found[1] else ((start, end),):
                    if commands.get(last, -1) > first:
                        add_comment(first, last, "run")
                    else:
                        is_check = directives.directive_in(text, first, last, enabled)
                        add_comment(first, last, "check" if is_check else "comment")
        pieces += (text[copied:start], blank)
        copied = end
    pieces.append(text[copied:])
    return Parted(regions, b"".join(pieces))


def _lines(text: bytes, start: int, end: int) -> Iterator[Span]:
    return (line.span() for line in _COMMENT_LINE.finditer(text, start, end))


def module_starts(text: bytes) -> list[int]:
    """Where each module begins: at 0, and at each `;--- name` line of a `split-file` input."""
    return [0, *(found.start() + 1 for found in _PART.finditer(text))] if b"split-file" in text else [0]


def prefixes(text: bytes) -> list[Prefix]:
    """A test's FileCheck prefixes: those that RUN lines enable, in order, then those that only check lines use."""
    comments = (region for region in part(text).regions if region.kind in ("comment", "check"))
    return directives.list_prefixes(text, (line for start, end, _ in comments for line in _lines(text, start, end)))
