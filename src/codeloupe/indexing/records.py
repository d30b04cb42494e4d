"""From a file's bytes to its record, with finished terms. This is the work that worker processes do."""

import hashlib
import re
from collections.abc import Collection
from typing import NamedTuple

from codeloupe.engine.plan import Field
from codeloupe.engine.protocol import Record
from codeloupe.indexing import trigrams
from codeloupe.indexing.slots import FILE_SLOT_BITS, PROJECT_SLOT_BITS
from codeloupe.indexing.standing import standing_of
from codeloupe.languages import Analyser, binary_language, detect_language
from codeloupe.languages.model import Analysis
from codeloupe.store.chunks import pack_table, split_chunks
from codeloupe.store.compression import compress
from codeloupe.store.files import FileInfo, Form, file_key
from codeloupe.store.manifest import Row
from codeloupe.store.projects import Project
from codeloupe.store.terms import CURRENT, MAX_TERM_BYTES, OVERSIZE, searchable_path, tag_text, word_term
from codeloupe.text.decoding import compose, decode
from codeloupe.text.paths import path_words
from codeloupe.text.words import fold_bytes, spaced_words

_NOT_SPACE = bytes(32 if byte == 32 else 120 for byte in range(256))
_LONG_WORD = re.compile(rb"(?<![^ ])[^ ]{%d,}" % (MAX_TERM_BYTES + 1))


class Content(NamedTuple):
    """What was read of a file. For a link `raw` is its target; other forms than text may leave it empty."""

    form: Form
    raw: bytes
    size: int
    mtime_ns: int
    content_id: str


def content_id(raw: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(raw), usedforsecurity=False)
    digest.update(raw)
    return digest.hexdigest()


def build_record(
    project: Project, path: str, slot: int, content: Content, analyser: Analyser | None, *, is_current: bool = True
) -> tuple[Record, Row]:
    """The record, and its manifest row but for `stamp` and `reading`. Without an analyser the text is read as plain."""
    key = file_key(project.name, path, content.content_id)
    terms, tags = _path_terms(project.name, path)
    row = Row(key, "", "", content.content_id, slot, content.size, content.mtime_ns, form=content.form)
    text, encoding, chunks = None, "", []
    if content.form == "text":
        text, encoding, fell_through = decode(content.raw, project.encoding)
        language = detect_language(path, text) if analyser else "text"
        analysis = (analyser or Analyser()).analyse(language, path, text)
        chunks = split_chunks(text)
        terms["trigrams"], table = _trigram_terms_and_table(chunks)
        terms.update(_word_terms(text, analysis))
        tags += [tag_text("kind", kind) for kind in analysis.kinds]
        original = b"" if content.raw == text else content.raw
        parts = [compress(analysis.packed), table, compress(original), *map(compress, chunks)]
        row = row._replace(
            lines=text.count(b"\n") + (not text.endswith(b"\n") and bool(text)),
            language=language,
            fallback_encoding=encoding if fell_through else None,
            problem=analysis.problem,
        )
    else:
        parts = [b"", b"", compress(content.raw if content.form == "link" else b"")]
        row = row._replace(language="link" if content.form == "link" else binary_language(path))
        if content.form == "oversize":
            tags.append(OVERSIZE.text)

    terms["tags"] = " ".join([*tags, tag_text("lang", row.language), *[CURRENT.text] * is_current]).encode()
    info = FileInfo(
        row.size, row.mtime_ns, row.lines, len(chunks), key, project.name, path, row.language, content.form, encoding
    )
    standing = standing_of(path, text)
    rank = (standing << PROJECT_SLOT_BITS | project.slot) << FILE_SLOT_BITS | slot
    place = f"{project.name}\x01{path}"
    age = f"{2**63 - 1 - row.mtime_ns:016x}{place}"
    return Record(key, project.name, terms, info.pack(), parts, standing.weight, rank, place, age), row


def _path_terms(project: str, path: str) -> tuple[dict[Field, bytes], list[str]]:
    folded = searchable_path(project, path)
    terms: dict[Field, bytes] = {
        "path": b" ".join(word_term(word.encode()) for word in path_words(folded)),
        "path_trigrams": trigrams.trigram_terms(trigrams.distinct_trigrams(folded.encode())),
    }
    names = compose(f"{project}/{path}").split("/")
    tags = [tag_text("within", "/".join(names[:depth])) for depth in range(1, len(names) + 1)]
    tags += [tag_text("suffix", name.rpartition(".")[2]) for name in folded.split("/") if "." in name]
    stem = folded.rpartition("/")[2].lstrip(".").partition(".")[0]
    return terms, [*tags, tag_text("stem", stem.replace("-", "_")), tag_text("project", project)]


def _word_terms(text: bytes, analysis: Analysis) -> dict[Field, bytes]:
    words = spaced_words(text, folded=True)
    # Few files have a word to cut, and this is ten times quicker than the regex. Folding shrinks by 3 at most.
    has_long = b"x" * (MAX_TERM_BYTES // 3) in words.translate(_NOT_SPACE)

    def cut(spaced: bytes) -> bytes:
        return _LONG_WORD.sub(lambda word: word_term(word[0]), spaced) if has_long else spaced

    lists: dict[Field, Collection[bytes]] = {
        "refs": analysis.references,
        "defs": analysis.definitions,
        "principal": [fold_bytes(word) for word in analysis.principal],
        "calls": analysis.calls,
        "shapes": analysis.shapes,
    }
    return {"words": cut(words), **{field: cut(b" ".join(listed)) for field, listed in lists.items() if listed}}


def _trigram_terms_and_table(chunks: list[bytes]) -> tuple[bytes, bytes]:
    per_chunk = [trigrams.distinct_trigrams(fold_bytes(chunk)) for chunk in chunks]
    table = pack_table(chunks, trigrams.chunk_filter(per_chunk)) if len(chunks) > 1 else b""
    return trigrams.trigram_terms(trigrams.union(per_chunk)), table
