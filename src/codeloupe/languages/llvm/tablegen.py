"""TableGen: comments, strings, includes, and the definitions of classes, records, fields and variables."""

import re

from codeloupe.languages.model import Deadline, FileSymbols
from codeloupe.languages.rules.lexical import reserved_words

_GENERIC = rb"(?:<[\w<> ]{1,200}>[ \t]*+|[ \t]++)"
# It first steps over what can open nothing, which is most of a file, so that the loop in `read` sees little.
# The branch before `mark` steps over braces that list or select bits in a header, as in `Op<{1, 0}>`.
_PIECE = rb"""(?:[^\w/"\[\#{};]++|[A-Z]\w*+(?![ \t]++\w)
    |(?![A-Z]|class|multiclass|def|bit|list|int|string|dag|code)\w++)*+
    (?P<start>)
    (?:(?P<comment>//[^\n]*+|/\*)
    |(?P<string>"(?:[^"\\\n]++|\\.)*+"?|\[\{(?s:.*?)(?:\}\]|\Z))
    |(?P<opener>class|multiclass|defm?|defvar|deftype|defset[ \t]++\w++%s)(?:(?<!\w)|\s++)(?P<name>\w++)
    |\#define[ \t]++(?P<macro>\w++)
    |(?:(?:bits|list)%s|(?:bit|int|string|dag|code|[A-Z]\w*+)[ \t]++)(?P<field>\w++)(?=\s*+[=;,>])
    |\{[\w?, \t.-]*+\}(?=[ \t]*+[,>)\]])
    |(?P<mark>[{};])
    |\w++|.)""" % (_GENERIC, _GENERIC)
_KINDS = {b"class": "class", b"multiclass": "class", b"def": "record", b"defm": "record", b"deftype": "type"}


def read(text: bytes, deadline: Deadline) -> FileSymbols:
    symbols = FileSymbols()
    regions, definitions = symbols.regions, symbols.definitions
    # Each open definition, with the depth of braces at which it began and where its body starts, once it has one.
    unfinished: list[tuple[re.Match[bytes], int, int]] = []
    pieces, at, depth = re.compile(_PIECE, re.VERBOSE), 0, 0

    def parent() -> int:
        return unfinished[-1][0].start("name") if unfinished else -1

    def finish(end: int) -> None:
        head, _, body = unfinished.pop()
        kind = _KINDS.get(head["opener"], "variable")
        definitions.append((*head.span("name"), kind, head.start("start"), end, body or end, parent(), False))

    while found := pieces.match(text, at):
        deadline.check()
        start, at, group = found.start("start"), found.end(), found.lastgroup
        if group == "comment":
            at = _comment_end(text, at) if found[group] == b"/*" else at
            regions.append((start, at, "comment"))
        elif group == "string":
            regions.append((start, at, "string"))
            if text[max(start - 16, 0) : start].rstrip().endswith(b"include") and at - start > 2:
                symbols.imports.append((start + 1, at - 1, text[start + 1 : at - 1].decode(errors="replace")))
        elif group == "name":
            unfinished.append((found, depth, 0))
        elif group == "macro":
            definitions.append((*found.span(group), "macro", start, at, at, -1, False))
        elif group == "field" and unfinished and found[group] not in reserved_words("tablegen"):
            kind = "field" if unfinished[-1][2] else "parameter"
            definitions.append((*found.span(group), kind, start, at, at, parent(), False))
        elif found["mark"] == b"{":
            if unfinished and unfinished[-1][1:] == (depth, 0):
                unfinished[-1] = (unfinished[-1][0], depth, start)
            depth += 1
        elif group == "mark":
            depth -= found[group] == b"}"
            while unfinished and depth <= unfinished[-1][1]:
                finish(at)
    while unfinished:
        finish(len(text))
    return symbols


def _comment_end(text: bytes, at: int) -> int:
    """Block comments nest."""
    depth = 1
    for mark in re.compile(rb"/\*|\*/").finditer(text, at):
        depth += 1 if mark[0] == b"/*" else -1
        if not depth:
            return mark.end()
    return len(text)
