"""How a record becomes tantivy documents.

A record is one document, whose only stored field, `data`, is

    u32 length of the head, u16 length of the key, u32 number of inline parts, u32 end of each; key; head; parts

Tantivy loads a stored document whole, at about 3 ns a byte, and finding one by a term costs 10 µs. So small parts
travel inline, and otherwise each part is a document of its own, found by the term `KEY/NUMBER` in `lookup`.
"""

import struct
from itertools import accumulate
from typing import get_args

import tantivy

from codeloupe.engine.plan import FIELDS_WITH_POSITIONS, Field
from codeloupe.engine.protocol import Record

HEADER = struct.Struct("<IHI")
_INLINE_BYTES = 48 * 1024
_TOKENIZER = "whitespace"


def build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in get_args(Field):
        option = "position" if field in FIELDS_WITH_POSITIONS else "basic"
        builder.add_text_field(field, tokenizer_name=_TOKENIZER, index_option=option)
    for name in ("lookup", "owner", "project"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("place", "age"):
        builder.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    for name in ("weight", "rank"):
        builder.add_unsigned_field(name, fast=True)
    builder.add_bytes_field("data", stored=True)
    return builder.build()


def documents(record: Record) -> list[tantivy.Document]:
    inline = record.parts if sum(map(len, record.parts)) <= _INLINE_BYTES else ()
    key = record.key.encode()
    ends = struct.pack(f"<{len(inline)}I", *accumulate(map(len, inline)))
    data = b"".join([HEADER.pack(len(record.head), len(key), len(inline)), ends, key, record.head, *inline])
    main = _document(record, record.key, data)
    for field, terms in record.terms.items():
        main.add_text(field, terms.decode())
    main.add_unsigned("weight", record.weight)
    main.add_unsigned("rank", record.rank)
    main.add_text("place", record.place)
    main.add_text("age", record.age)
    if inline:
        return [main]
    return [main, *(_document(record, f"{record.key}/{number}", part) for number, part in enumerate(record.parts))]


def _document(record: Record, lookup: str, data: bytes) -> tantivy.Document:
    document = tantivy.Document()
    document.add_text("lookup", lookup)
    document.add_text("owner", record.key)
    document.add_text("project", record.project)
    document.add_bytes("data", data)
    return document
