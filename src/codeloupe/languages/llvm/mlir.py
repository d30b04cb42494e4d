"""MLIR: comments, strings, and the definitions of symbols, aliases and blocks. Names leave out their sigil.

Dialects spell their operations as they like, so a symbol is known by its operation's name, such as `func.func`.
"""

import re

from codeloupe.languages.model import Deadline, FileSymbols

_STRING = rb'"(?:[^"\\\n]|\\.)*+"?'
_NOT_CODE = rb"//[^\n]*+|@?" + _STRING
_NAME = rb"[\w$.-]++"
_PIECE = rb"""\n[ \t]*+(?:
        (?P<operation>[\w.]++)[ \t]++(?:(?:\w++|"[ ]*+")[ \t]++){0,6}@(?P<symbol>%s|"[^"\n]*+")
        |[\#!](?P<alias>%s)[ \t]*+=[^\n{}]*+
        |\^(?P<block>%s)[ \t]*+[:(])
    |@%s|(?P<mark>[{}])""" % (_NAME, _NAME, _NAME, _STRING)
_OPERATION_KINDS = (
    ((b"func", b"function", b"sequence", b"pattern"), "function"),
    ((b"module",), "module"),
    ((b"global", b"globalvariable", b"specconstant", b"mesh", b"comdat"), "variable"),
)


def read(text: bytes, deadline: Deadline) -> FileSymbols:
    symbols = FileSymbols()
    regions, definitions = symbols.regions, symbols.definitions

    def blank(found: re.Match[bytes]) -> bytes:
        if found[0].startswith(b"@"):
            return found[0]
        if found[0].startswith(b"/"):
            regions.append((*found.span(), "comment"))
            return b" " * len(found[0])
        regions.append((*found.span(), "string"))
        return b'"'.ljust(len(found[0]) - 1) + b'"' * (len(found[0]) > 1)

    # The line break in front lets the first line match like any other, and puts every offset one too high.
    code = b"\n" + re.sub(_NOT_CODE, blank, text) + b"\n"
    pieces = list(re.finditer(_PIECE, code, re.VERBOSE))
    closed_at: dict[int, int] = {}
    opened = []
    for piece in pieces:
        if piece[0] == b"{":
            opened.append(piece.start())
        elif piece[0] == b"}" and opened:
            closed_at[opened.pop()] = piece.end()
    around: list[tuple[int, int]] = []
    header_end = 0
    for piece in pieces:
        deadline.check()
        group = piece.lastgroup
        if group is None or group == "mark":
            continue
        start, end = (edge - 1 for edge in piece.span(group))
        first = piece.end() - len(piece[0].lstrip()) - 1
        while around and around[-1][1] <= start:
            around.pop()
        parent = around[-1][0] if around else -1
        if group != "symbol":
            definitions.append((start, end, group, first, piece.end() - 1, end, parent, False))
        elif piece.start() >= header_end and (kind := _kind(piece["operation"])):
            header_end, body_end = _extent(code, piece.end(), closed_at)
            is_declaration = kind == "function" and header_end == body_end
            definitions.append((start, end, kind, first, body_end - 1, header_end - 1, parent, is_declaration))
            around.append((start, body_end - 1))
    calls = re.finditer(rb"call[ \t]++@(%s)" % _NAME, code)
    symbols.calls = [(call.start(1) - 1, call.end(1) - 1) for call in calls]
    return symbols


def _kind(operation: bytes) -> str | None:
    last = operation.rpartition(b".")[2].lower()
    if last in (b"get_global", b"launch_func"):
        return None
    return next((kind for endings, kind in _OPERATION_KINDS if last.endswith(endings)), None)


def _extent(code: bytes, at: int, closed_at: dict[int, int]) -> tuple[int, int]:
    """Where a symbol's header ends, and where its body does. Without a body they are the same."""
    marks = re.compile(rb"[()]|attributes\s*+\{|\{|\n(?:\s*+(?=->|attributes|\{)|(?P<last>)(?:\s*\n)?)")
    depth = 0
    while mark := marks.search(code, at):
        at = mark.end()
        if mark[0] == b"{" and depth <= 0:
            return mark.start(), closed_at.get(mark.start(), len(code) - 1)
        if mark[0].endswith(b"{"):
            at = closed_at.get(at - 1, at)
        elif mark.lastgroup and (depth <= 0 or not code[at : at + 1].isspace()):
            return mark.start(), mark.start()
        depth += (mark[0] == b"(") - (mark[0] == b")")
    return len(code) - 1, len(code) - 1
