"""What the text around a name says of its definition: what sort of thing it is, and whose member.

No types are worked out. Each answer here only orders definitions, and rules none out.
"""

import re
from typing import NamedTuple

from codeloupe.languages import keywords, model
from codeloupe.navigation.positions import bytes_between, enclosing, name_of
from codeloupe.navigation.subjects import Subject
from codeloupe.navigation.visibility import C_LANGUAGES
from codeloupe.store.files import StoredFile
from codeloupe.text.words import split_words

CLASS_KINDS = frozenset({"class", "struct", "union", "enum", "interface", "trait"})
_MEMBER_KINDS = frozenset({"field", "property", "method"})
_CALLABLE_KINDS = frozenset({"function", "method", "macro"})
_EXPLICIT_SELF = ("python", "javascript", "typescript", "tsx", "go", "rust", "php")
"""These languages reach a member only through `self` or the like."""
_LOOK_BACK_BYTES = 200
_LONGEST_INITIALISER_BYTES = 32_000
_EXTENSIONS = {
    "rust": rb"^[ \t]*(?:unsafe )?impl\b([^{;]{0,1000})\{",
    "swift": rb"^[ \t]*(?:@?\w+ ){0,3}extension\b([^{;]{0,1000})\{",
}
_DEEPEST_GENERICS = 4
_NAME = rb"(?<![\w\x80-\xff])([\w\x80-\xff]++)"
_QUALIFIER = re.compile(_NAME + rb"\s*+(?:<[^(){};]*>\s*)?::\s*\Z")
_ACCESS = re.compile(rb"(?:(?<!\.)\??\.|->)\s*\Z")
_RECEIVER = re.compile(_NAME + rb"\s*+(?:\[[^][]*\]|\([^()]*\))?\s*\Z")


class Home(NamedTuple):
    """Where a definition belongs."""

    owner: str = ""
    """The class that it lies in or is qualified with."""
    namespace: str = ""
    is_qualified: bool = False
    enum: str = ""
    """Of an enumerator. Its `owner` is what must stand before it: the class around the enum, or an `enum class`."""


class Usage(NamedTuple):
    form: str = ""
    """`member` after `.` or `->`, `qualified` after `::`, `tag` after `struct`, `bare`, or nothing if unknown.

    `exported` is a name whose definition an import has led to.
    """
    kind: str | None = None
    """Of the definition or declaration that the name itself is."""
    owners: frozenset[str] = frozenset()
    """Words of which one probably names the class that it belongs to."""
    receiver: int | None = None
    """The offset of `p` in `p->name`, whose declaration has more such words."""
    prefix: str = ""
    """The `p` of `p.name` or `p::name`, which an import may bind."""

    def misfit(self, language: str, found: model.Definition, home: Home) -> int:
        """0 if `found` is just what this usage needs, 1 if it could be, and 2 if it hardly can."""
        is_member, is_owned = found.kind in _MEMBER_KINDS, home.owner in self.owners
        if self.kind:
            if found.kind != self.kind and not {found.kind, self.kind} <= _CALLABLE_KINDS:
                return 2
            return int(not is_owned and bool(home.owner or self.owners - {home.namespace}))
        if self.form == "exported":
            return int(bool(home.owner))
        if self.form == "tag":
            return 0 if found.kind in CLASS_KINDS else 2
        if self.form == "bare":
            if language == "c":
                return 2 if is_member or found.kind in CLASS_KINDS else 0
            return 0 if is_owned or not (is_member or home.owner) else 1
        if self.form == "member" and language in C_LANGUAGES and not is_member:
            return 2
        if self.owners:
            return 0 if is_owned or self.owners & {home.namespace, home.enum} else 1
        return int(not self.form and found.kind in ("field", "property", "section", "other"))


def usage_of(subject: Subject) -> Usage:
    file = subject.file
    if file is None:
        return Usage(owners=_some(subject.owner))
    if (own := file.symbols().shared_definition_at(subject.start)) and not subject.imported:
        return Usage(kind=own.kind, owners=_some(home_of(file, own).owner))
    before = _before(file, subject.start)
    if qualifier := _QUALIFIER.search(before):
        if qualifier[1] in (b"Self", b"self", b"static") and file.info.language in ("rust", "php"):
            return Usage("qualified", owners=_class_around(file, subject.start))
        prefix = qualifier[1].decode(errors="ignore")
        return Usage("qualified", owners=_some(prefix), prefix=prefix)
    if re.search(rb"\b(?:struct|union|enum)\s+\Z", before):
        return Usage("tag")
    access = _ACCESS.search(before)
    if access and file.symbols().region_at(subject.start - len(before) + access.start()) is None:
        receiver = _RECEIVER.search(before, 0, access.start())
        if receiver is None:
            return Usage("member", receiver=_initialised(file, subject.start))
        if receiver[1] in (b"this", b"self", b"cls"):
            return Usage("member", owners=_class_around(file, subject.start))
        is_class = receiver[1][:1].isupper() and file.info.language not in C_LANGUAGES
        word, at = receiver[1].decode(errors="ignore"), subject.start - len(before) + receiver.start()
        is_plain = receiver[0].strip() == receiver[1]
        return Usage("member", owners=_some(word if is_class else None), receiver=at, prefix=word * is_plain)
    is_explicit = file.info.language in _EXPLICIT_SELF
    return Usage("bare", owners=frozenset() if is_explicit else _class_around(file, subject.start))


def home_of(file: StoredFile, definition: model.Definition) -> Home:
    if qualifier := _QUALIFIER.search(_before(file, definition.start)):
        return Home(qualifier[1].decode(errors="ignore"), is_qualified=True)
    parent = file.symbols().shared_definition_at(definition.parent) if definition.parent >= 0 else None
    if parent is None:
        if file.info.language == "go" and definition.kind == "method":  # func (r *Ring) push
            return Home(
                "".join(split_words(bytes_between(file, definition.extent_start, definition.start).decode())[-1:])
            )
        return Home(_extended_type(file, definition))
    name = name_of(file, parent)
    if parent.kind in ("namespace", "module"):
        return Home(namespace=name)
    if parent.kind == "enum" and file.info.language in C_LANGUAGES:
        is_scoped = re.search(rb"\b(?:class|struct)\s*\Z", bytes_between(file, parent.extent_start, parent.start))
        return Home(name, enum=name) if is_scoped else home_of(file, parent)._replace(enum=name)
    return Home(name) if parent.kind in CLASS_KINDS or parent.kind in ("type", "record") else Home()


def _extended_type(file: StoredFile, definition: model.Definition) -> str:
    """The `Ring` of the `impl Ring` or `extension Ring` that a member lies in. Those blocks define no name."""
    pattern = _EXTENSIONS.get(file.info.language)
    if not pattern or definition.kind not in _MEMBER_KINDS:
        return ""
    heads = re.findall(pattern, bytes_between(file, 0, definition.start), re.MULTILINE)
    if not heads:
        return ""
    head = heads[-1].decode(errors="ignore").replace("->", "")
    for _ in range(_DEEPEST_GENERICS):
        head = re.sub(r"<[^<>]*>", "", head)
    return "".join(split_words(re.split(r"\bwhere\b|(?<!:):(?!:)", head)[0])[-1:])


def type_words(file: StoredFile, definition: model.Definition) -> frozenset[str]:
    """The words of a declaration, among which is its type."""
    start = max(definition.extent_start, definition.start - _LOOK_BACK_BYTES)
    before = bytes_between(file, start, definition.start)
    if file.info.language in C_LANGUAGES and b"auto" not in before:
        return _words(file, before)
    return _words(file, before) | words_after(file, definition)


def words_after(file: StoredFile, definition: model.Definition) -> frozenset[str]:
    """The words of a signature that follow the name: a class's bases, a variable's type or first value."""
    end = min(definition.signature_end, definition.end + _LOOK_BACK_BYTES)
    return _words(file, bytes_between(file, definition.end, end))


def _words(file: StoredFile, text: bytes) -> frozenset[str]:
    reserved = keywords(file.info.language)
    return frozenset(word for word in split_words(text.decode(errors="ignore")) if word.encode() not in reserved)


def _initialised(file: StoredFile, offset: int) -> int | None:
    """Where the `ops` of `struct file_ops ops = { .read = ... }` stands."""
    before = file.symbols().definitions(max(0, offset - _LONGEST_INITIALISER_BYTES), offset)
    around = [each for each in before if each.kind in ("variable", "local") and offset < each.extent_end]
    return around[-1].start if around else None


def _some(owner: str | None) -> frozenset[str]:
    return frozenset([owner] if owner else [])


def _class_around(file: StoredFile, offset: int) -> frozenset[str]:
    if (around := enclosing(file, offset)) is None:
        return frozenset()
    return _some(name_of(file, around) if around.kind in CLASS_KINDS else home_of(file, around).owner)


def _before(file: StoredFile, offset: int) -> bytes:
    """The text before `offset`, if it ends as a qualifier or a tag could. This saves most names the regexes."""
    before = bytes_between(file, max(0, offset - _LOOK_BACK_BYTES), offset)
    return before if before.rstrip().endswith((b"::", b".", b"->", b"struct", b"union", b"enum")) else b""
