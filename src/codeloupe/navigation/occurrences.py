"""The occurrences of a non-local name in one file, and the plan for the files that may have some."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from codeloupe.engine.plan import NOTHING, Plan, every
from codeloupe.languages import IR_LANGUAGES, model
from codeloupe.store.files import StoredFile
from codeloupe.store.terms import plan_need, plan_words
from codeloupe.text.words import fold, is_boundary, split_words

LOCAL_KINDS = ("parameter", "local", "label", "block")


class Occurrence(NamedTuple):
    start: int
    end: int
    definition: model.Definition | None
    """Set if the name is defined or declared here."""


def having(field: Literal["refs", "defs", "calls", "principal"], name: str) -> Plan:
    """The files that may have `name` in that role."""
    words = split_words(fold(name) if field == "principal" else name)
    if not words:
        return plan_need(name) if name else NOTHING
    return every(plan_words(field, [word]) for word in words)


def occurrences(file: StoredFile, name: str) -> list[Occurrence]:
    """In order. Comments, strings, and locals that are spelt alike are left out. In IR it is the global `@name`."""
    found = list(spelled(file, name))
    if any(each.definition and each.definition.kind in LOCAL_KINDS for each in found):
        bound = file.symbols().locals_among(file.text(), name.encode(), [each.start for each in found])
        return [each for each in found if each.start not in bound]
    return found


def spelled(file: StoredFile, name: str) -> Iterator[Occurrence]:
    """As `occurrences`, but with the locals."""
    symbols, written = file.symbols(), name.encode()
    for start in _spellings(file, name):
        end = start + len(written)
        if file.info.language in IR_LANGUAGES:
            span = symbols.name_at(file.text(), start)
            if not span or file.text()[span[0] : span[1]] not in (b"@" + written, b'@"%s"' % written):
                continue
            start, end = span
        elif not symbols.is_reference(written, start):
            continue
        definition = symbols.definition_at(start)
        yield Occurrence(start, end, definition if definition and definition[:2] == (start, end) else None)


def _spellings(file: StoredFile, name: str) -> Iterator[int]:
    """Each offset at which these characters stand, with no word running across either of their ends."""
    written = name.encode()
    # The literal comes first, so that the regex engine can skip straight to it.
    pattern = re.escape(written) + rb"(?!\w)" * bool(re.search(rb"\w\Z", written))
    pattern += rb"(?<!\w%b)" % re.escape(written) * bool(re.match(rb"\w", written))
    for piece in file.pieces(fold(name)):
        text, is_ascii = piece.text, piece.text.isascii()
        for found in re.finditer(pattern, text):
            if is_ascii or (_is_edge(text, found.start()) and _is_edge(text, found.end())):
                yield piece.offset + found.start()


def _is_edge(text: bytes, at: int) -> bool:
    before = text[max(0, at - 4) : at].decode(errors="ignore")[-1:]
    return is_boundary(before + text[at : at + 4].decode(errors="ignore")[:1], len(before))
