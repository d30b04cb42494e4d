"""What the text around a name says of its definition: what sort of thing it is, and whose member.

No types are worked out. Each answer here only orders definitions, and rules none out.
"""

import re
from typing import NamedTuple

from codeloupe.languages import model
from codeloupe.navigation.families import C_LANGUAGES
from codeloupe.navigation.positions import bytes_between, enclosing, name_of
from codeloupe.navigation.subjects import Subject
from codeloupe.store.files import StoredFile
from codeloupe.text.words import split_words

CLASS_KINDS = frozenset({"class", "struct", "union", "enum", "interface", "trait"})
_MEMBER_KINDS = frozenset({"field", "property", "method"})
_LOOK_BACK_BYTES = 200
_NAME = rb"([\w\x80-\xff]+)"
_QUALIFIER = re.compile(_NAME + rb"\s*(?:<[^(){};]*>\s*)?::\s*\Z")
_ACCESS = re.compile(rb"(?:(?<!\.)\??\.|->)\s*\Z")
_RECEIVER = re.compile(_NAME + rb"\s*(?:\[[^][]*\]|\([^()]*\))?\s*\Z")


class Usage(NamedTuple):
    form: str = ""
    """`member` after `.` or `->`, `qualified` after `::`, `tag` after `struct`, `bare`, or nothing if unknown."""
    is_call: bool = False
    kind: str | None = None
    """Of the definition or declaration that the name itself is."""
    owners: frozenset[str] = frozenset()
    """Words of which one probably names the class that it belongs to."""
    receiver: int | None = None
    """The offset of `p` in `p->name`, whose declaration has more such words."""

    def misfit(self, language: str, found: model.Definition, owner: set[str]) -> int:
        """0 if `found` is just what this usage needs, 1 if it could be, and 2 if it hardly can."""
        is_member = found.kind in _MEMBER_KINDS
        if self.kind:
            is_alike = found.kind == self.kind or {found.kind, self.kind} <= {"function", "method", "macro"}
            return (
                2 if not is_alike else int(bool(self.owners) != bool(owner) or bool(owner and not owner & self.owners))
            )
        if self.form == "tag":
            return 0 if found.kind in CLASS_KINDS else 2
        if self.form == "bare" and language == "c" and (is_member or found.kind in CLASS_KINDS):
            return 2
        if self.form == "member" and language in C_LANGUAGES and not is_member:
            return 2
        if self.form == "bare" and found.kind == "method" and language in C_LANGUAGES and not owner & self.owners:
            return 2
        if self.owners & owner:
            return 0
        return int(is_member if self.form == "bare" else bool(self.owners))


def usage_of(subject: Subject) -> Usage:
    file = subject.file
    if file is None:
        return Usage(owners=frozenset([subject.owner] if subject.owner else []))
    if (own := file.symbols().shared_definition_at(subject.start)) and not subject.imported:
        return Usage(kind=own.kind, owners=frozenset(owners_of(file, own)))
    is_call = file.symbols().is_call(subject.start)
    before = _before(file, subject.start)
    if qualifier := _QUALIFIER.search(before):
        return Usage("qualified", is_call, owners=frozenset([qualifier[1].decode(errors="ignore")]))
    if re.search(rb"\b(?:struct|union|enum)\s+\Z", before):
        return Usage("tag")
    access = _ACCESS.search(before)
    if access and file.symbols().region_at(subject.start - len(before) + access.start()) is None:
        receiver = _RECEIVER.search(before, 0, access.start())
        if receiver and receiver[1] in (b"this", b"self", b"cls"):
            return Usage("member", is_call, owners=_classes_around(file, subject.start))
        offset = subject.start - len(before) + receiver.start() if receiver else None
        owners = frozenset([receiver[1].decode(errors="ignore")] if receiver and receiver[1][:1].isupper() else [])
        return Usage("member", is_call, owners=owners, receiver=offset)
    # These languages reach a member only through `self`.
    is_explicit = file.info.language in ("python", "javascript", "typescript", "tsx", "go", "rust", "php")
    return Usage("bare", is_call, owners=frozenset() if is_explicit else _classes_around(file, subject.start))


def owners_of(file: StoredFile, definition: model.Definition) -> set[str]:
    """The class that a definition lies in or is qualified with; for a method of Go, the words of its receiver."""
    if qualifier := _QUALIFIER.search(_before(file, definition.start)):
        return {qualifier[1].decode(errors="ignore")}
    if file.info.language == "go" and definition.kind == "method" and definition.parent < 0:
        return set(split_words(bytes_between(file, definition.extent_start, definition.start).decode())[-1:])
    parent = file.symbols().shared_definition_at(definition.parent) if definition.parent >= 0 else None
    return {name_of(file, parent)} if parent and parent.kind not in ("namespace", "module") else set()


def type_words(file: StoredFile, definition: model.Definition) -> frozenset[str]:
    """The words of a declaration, among which is its type."""
    end = min(max(definition.signature_end, definition.end), definition.end + _LOOK_BACK_BYTES)
    start = max(definition.extent_start, definition.start - _LOOK_BACK_BYTES)
    before, after = bytes_between(file, start, definition.start), bytes_between(file, definition.end, end)
    if file.info.language in C_LANGUAGES and b"auto" not in before:
        after = b""
    return frozenset(split_words((before + b" " + after).decode(errors="ignore")))


def _classes_around(file: StoredFile, offset: int) -> frozenset[str]:
    around = enclosing(file, offset)
    if around is None:
        return frozenset()
    return frozenset([name_of(file, around)] if around.kind in CLASS_KINDS else owners_of(file, around))


def _before(file: StoredFile, offset: int) -> bytes:
    """The text before `offset`, if it ends as a qualifier or a tag could. Most names are spared the regexes."""
    before = bytes_between(file, max(0, offset - _LOOK_BACK_BYTES), offset)
    return before if before.rstrip().endswith((b"::", b".", b"->", b"struct", b"union", b"enum")) else b""
