"""Whether a match counts, going by the file's stored symbols: `refs`, `defs`, `calls`, `kind` and `in`."""

from codeloupe.query.tree import Region, WordField
from codeloupe.search.matchers import Accept
from codeloupe.search.terms import Setting
from codeloupe.store.files import StoredFile
from codeloupe.text.words import ASCII_WORD_BYTES, word_spans

_REGION_KINDS: dict[Region, set[str | None]] = {
    "code": {None},
    "comment": {"comment", "run", "check"},
    "string": {"string"},
    "run": {"run"},
    "check": {"check"},
}


def accepts_for(field: WordField, setting: Setting) -> list[Accept]:
    accepts = [] if setting.region is None else [_in_region(setting.region)]
    return accepts if field == "full" else [*accepts, _for_any_word(_word_test(field, setting.kinds))]


def _in_region(region: Region) -> Accept:
    """A match belongs to the region in which it starts."""
    kinds = _REGION_KINDS[region]
    return lambda file, offset, _: file.symbols().region_at(offset) in kinds


def _word_test(field: WordField, kinds: frozenset[str] | None) -> Accept:
    if field == "refs":
        return lambda file, offset, word: file.symbols().is_reference(word, offset)
    if field == "calls":
        return lambda file, offset, _: file.symbols().is_call(offset)

    def is_definition(file: StoredFile, offset: int, _: bytes) -> bool:
        definition = file.symbols().definition_at(offset)
        return definition is not None and (kinds is None or definition.kind in kinds)

    return is_definition


def _for_any_word(accept: Accept) -> Accept:
    def test(file: StoredFile, offset: int, match: bytes) -> bool:
        if match and not match.strip(ASCII_WORD_BYTES):
            return accept(file, offset, match)
        text = match.decode()
        spans = word_spans(text)
        return any(accept(file, offset + len(text[:a].encode()), text[a:b].encode()) for a, b in spans)

    return test
