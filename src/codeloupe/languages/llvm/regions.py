"""Splits a file into code, comments and strings, and finds a test's RUN lines and FileCheck prefixes.

The rules for tests are those of lit and FileCheck. lit takes `RUN:` anywhere in a line and joins lines that end in a
backslash; a FileCheck command with no prefix option uses `CHECK`; `COM:` turns off the directive after it.

Two thirds of the lines in LLVM's tests are comments, so a run of check lines with one prefix is taken in one match.
Beside IR's own `;` and `/* */`, `#` and `//` open comments: MIR and the other parts of `split-file` inputs use them.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from codeloupe.languages.model import Region, RegionKind
from codeloupe.text import Span

SUFFIX = rb"(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d++))?(?:\{LITERAL\})?:"
"""What follows the prefix of a directive."""

_DIRECTIVE = re.compile(rb"(?<![\w-])([\w-]+?)" + SUFFIX)
_SUBSTITUTION = re.compile(rb"DEFINE:[ \t]*+(%\{[\w:-]++\})[ \t]*+=([^\n]*+)")
_COMMAND_PART = re.compile(
    rb"""(?P<tool>[Ff]ile[Cc]heck)(?![\w/.-])
    |-check-prefix(?:es)?+[=\s\\]++["']?+(?P<list>[\w,%{}-]++)
    |(?P<next>\||&&|;\s)""",
    re.VERBOSE,
)
_LISTED = re.compile(rb"[^,\s]+")
_PREFIX = re.compile(rb"[\w-]+")
_NOT_PREFIXES = frozenset(b"TODO FIXME NOTE XXX REQUIRES UNSUPPORTED XFAIL RUN COM DEFINE REDEFINE".split())


class Prefix(NamedTuple):
    """A FileCheck prefix of one file. Spans are byte offsets, in order."""

    name: str
    enabled_at: list[Span]
    """Its name on RUN lines; for a `CHECK` that is only implied, the word `FileCheck`."""
    used_at: list[Span]
    """Its name on check lines, without any suffix such as `-NEXT`."""
    is_enabled: bool
    """`CHECK` is enabled without any span in a file that has no RUN line, since another file may drive it."""


def command_lines(text: bytes) -> dict[int, int]:
    """For the end of each line that lit reads as a command or a substitution, where that command starts."""
    starts: dict[int, int] = {}
    for keyword in (b"DEFINE:", b"RUN:"):
        at = text.find(keyword)
        while at >= 0:
            end = text.find(b"\n", at)
            end = len(text) if end < 0 else end
            starts[end] = at + len(keyword)
            at = text.find(keyword, end)
    return dict(sorted(starts.items()))


def enabled_prefixes(text: bytes, commands: dict[int, int]) -> dict[bytes, list[Span]]:
    """The prefixes that `commands` enable, with the places that do so."""
    if not commands:
        return {b"CHECK": []}
    enabled: dict[bytes, list[Span]] = {}
    substituted: set[bytes] = set()
    for offset, command in _joined(text, commands):
        tool: Span | None = None
        for part in _COMMAND_PART.finditer(command + b"|"):
            if part.lastgroup == "tool":
                tool = (offset + part.start(), offset + part.end())
            elif part.lastgroup == "list":
                tool = None
                for name in _LISTED.finditer(command, *part.span("list")):
                    if _PREFIX.fullmatch(name[0]):
                        enabled.setdefault(name[0], []).append((offset + name.start(), offset + name.end()))
                    else:
                        substituted.add(name[0])
            elif tool:
                enabled.setdefault(b"CHECK", []).append(tool)
                tool = None
    for definition in _SUBSTITUTION.finditer(text) if substituted else ():
        if definition[1] in substituted:
            for name in _PREFIX.finditer(text, *definition.span(2)):
                enabled.setdefault(name[0], []).append(name.span())
    return enabled


def _joined(text: bytes, commands: dict[int, int]) -> Iterator[tuple[int, bytes]]:
    """Each command with its offset. What lies between its lines is blanked, so offsets hold."""
    pieces: list[bytes] = []
    first = last = 0
    for end, start in commands.items():
        if pieces:
            pieces.append(b" " * (start - last))
        else:
            first = start
        pieces.append(text[start:end])
        last = end
        if not pieces[-1].rstrip().endswith(b"\\"):
            yield first, b"".join(pieces)
            pieces = []
    if pieces:
        yield first, b"".join(pieces)


def directive_in(text: bytes, start: int, end: int, enabled: Collection[bytes]) -> Span | None:
    """The prefix of the first enabled directive in a comment of one line."""
    if text.find(b":", start, end) >= 0:
        for found in _DIRECTIVE.finditer(text, start, end):
            if found[1] in enabled:
                return found.span(1)
            if found[1] == b"COM":
                break
    return None


def list_prefixes(text: bytes, comments: Iterator[Span]) -> list[Prefix]:
    """The prefixes of a file whose comment lines, RUN lines aside, are `comments`."""
    enabled = enabled_prefixes(text, command_lines(text))
    used: dict[bytes, list[Span]] = {name: [] for name in enabled}
    # Prose has colons too. An unknown prefix counts if it takes a suffix somewhere, or is akin to a real one.
    families = {_family(name) for name in enabled} | {b"CHECK"}
    believed = set(enabled)
    for start, end in comments:
        if span := directive_in(text, start, end, enabled):
            used[text[span[0] : span[1]]].append(span)
        elif (found := _DIRECTIVE.search(text, start, end)) and not text[start : found.start()].strip(b";#/ \t"):
            name = found[1]
            used.setdefault(name, []).append(found.span(1))
            if name not in _NOT_PREFIXES and (found.end() - found.end(1) > 1 or _family(name) in families):
                believed.add(name)
    return [
        Prefix(name.decode(), sorted(enabled.get(name, [])), spans, name in enabled)
        for name, spans in used.items()
        if name in believed and (spans or enabled[name])
    ]


def _family(prefix: bytes) -> bytes:
    """`GFX` for `GFX10-W32`."""
    return prefix.replace(b"_", b"-").partition(b"-")[0].rstrip(b"0123456789")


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


class Partition(NamedTuple):
    regions: list[Region]
    """Neighbouring comment lines of one kind make one region."""
    code: bytes
    """The text with comments and the insides of strings blanked. Offsets hold, and every quote left has its mate."""


def part(text: bytes) -> Partition:
    commands = command_lines(text)
    enabled = enabled_prefixes(text, commands)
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
                        is_check = directive_in(text, first, last, enabled)
                        add_comment(first, last, "check" if is_check else "comment")
        pieces += (text[copied:start], blank)
        copied = end
    pieces.append(text[copied:])
    return Partition(regions, b"".join(pieces))


def _lines(text: bytes, start: int, end: int) -> Iterator[Span]:
    return (line.span() for line in _COMMENT_LINE.finditer(text, start, end))


def module_starts(text: bytes) -> list[int]:
    """Where each module begins: at 0, and at each `;--- name` line of a `split-file` input."""
    return [0, *(found.start() + 1 for found in _PART.finditer(text))] if b"split-file" in text else [0]


def prefixes(text: bytes) -> list[Prefix]:
    """A test's FileCheck prefixes: those that RUN lines enable, in order, then those that only check lines use."""
    comments = (region for region in part(text).regions if region.kind in ("comment", "check"))
    return list_prefixes(text, (line for start, end, _ in comments for line in _lines(text, start, end)))
