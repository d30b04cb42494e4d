"""Encodes a reader's symbols in the format that `codec.reader` describes, and lists the words to index.

The word lists are derived from the same spans that are encoded, so the two always agree.
"""

import struct
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from codeloupe.languages.codec import reader
from codeloupe.languages.model import Analysis, FileSymbols
from codeloupe.text.words import ASCII_WORD_BYTES, spaced_words

_Matrix: TypeAlias = NDArray[np.int64]
"""One row for each field, one column for each span."""

_KIND_CODES = {kind: code for code, kind in enumerate(reader.KINDS)}
_REGION_CODES = {kind: code for code, kind in enumerate(reader.REGION_KINDS)}
_IN_WORD = bytes(byte in ASCII_WORD_BYTES or byte > 127 for byte in range(256))


def _kind_set(kinds: str) -> bytes:
    return bytes(kind in kinds.split() for kind in reader.KINDS)


_SCOPE_KINDS = _kind_set("function method class struct union enum interface trait record")
_MINOR_KINDS = _kind_set("field property parameter local label section namespace other block metadata attribute")
_LONGEST_SCOPE_NAME = 200
_LONGEST_RETURN_TYPE = 100


def encode(text: bytes, found: FileSymbols, keywords: Collection[bytes] = frozenset()) -> Analysis:
    """Packs spans given in any order. Of two that overlap in one list, the earlier is kept.

    Definitions of functions and classes that have a body become the scopes. Read the result with
    `PackedSymbols(analysis.packed, keywords)`.
    """
    in_word = np.frombuffer(b"\0" + text.translate(_IN_WORD) + b"\0", np.bool_)
    hidden = _tidy(_matrix(found.regions, 3, _REGION_CODES), in_word)
    shared = _tidy(_matrix(found.definitions, 8, _KIND_CODES), in_word)
    private = _tidy(_matrix(found.local_definitions, 7, _KIND_CODES), in_word)
    called = _tidy(_matrix(found.calls, 2), in_word)

    is_major = ~np.frombuffer(_MINOR_KINDS, np.bool_)[shared[2]] & (shared[7] == 0)
    principal = _words_in(text, shared[:, is_major])
    defined = principal | _words_in(text, shared[:, ~is_major]) | _words_in(text, private)
    principal -= _stand_ins(text, shared, is_major)
    call_words = _words_in(text, called)
    references = _code_words(text, hidden, keywords)
    references.update(defined, call_words)

    scopes, scope_names = _scopes(text, shared)
    imports = sorted(found.imports)
    sections = (
        _table(hidden, [hidden[2]]),
        _definition_table(shared),
        _local_table(private),
        _table(called),
        scopes,
        _table(_tidy(_matrix(found.namesakes, 2), in_word)),
        scope_names,
        "\n".join(f"{start} {end} {' '.join(target.split())}" for start, end, target in imports).encode(),
    )
    data = reader.HEADER.pack(reader.FORMAT, *map(len, sections)) + b"".join(sections) if any(sections) else b""
    kinds = {reader.KINDS[code] for code in {*shared[2].tolist(), *private[2].tolist()}}
    return Analysis(data, references, defined, call_words, principal, (), kinds, found.problem)


def _stand_ins(text: bytes, shared: _Matrix, is_major: NDArray[np.bool_]) -> set[bytes]:
    """Functions whose real body is elsewhere: a C header has the prototype and, under `#else`, a stub or a macro."""
    prototypes = shared[:2, (shared[2] == _KIND_CODES["function"]) & (shared[7] != 0)]
    if not prototypes.size or b"#else" not in text:
        return set()

    def is_static(start: int) -> bool:
        return b"static" in text[max(0, start - _LONGEST_RETURN_TYPE) : start].rpartition(b";")[2].rpartition(b"}")[2]

    external = {text[start:end] for start, end in prototypes.T.tolist() if not is_static(start)}
    return {
        text[start:end]
        for start, end, kind in shared[:3, is_major].T.tolist()
        if text[start:end] in external and (kind == _KIND_CODES["macro"] or is_static(start))
    }


def _matrix(rows: Sequence[tuple[Any, ...]], width: int, codes: dict[Any, int] | None = None) -> _Matrix:
    cells = list(chain.from_iterable(rows))
    if codes:
        cells[2::width] = map(codes.__getitem__, cells[2::width])
    return np.fromiter(cells, np.int64, len(cells)).reshape(-1, width).T


def _tidy(spans: _Matrix, in_word: NDArray[np.bool_]) -> _Matrix:
    """Sorts spans, widens those that cut a word, and drops those that are empty or overlap an earlier one."""
    if not spans.size:
        return spans
    edges = spans[:2].T.ravel()
    cuts_a_word = (in_word[edges] & in_word[edges + 1]).any()
    if not cuts_a_word and (edges[:-1] < edges[1:]).all():
        return spans
    spans = spans[:, spans[0] < spans[1]]
    if cuts_a_word:
        boundaries = np.flatnonzero(~(in_word[:-1] & in_word[1:]))
        spans[0] = boundaries[boundaries.searchsorted(spans[0], "right") - 1]
        spans[1] = boundaries[boundaries.searchsorted(spans[1])]
    spans = spans[:, spans[0].argsort(kind="stable")]
    is_clear = np.ones(spans.shape[1], np.bool_)
    is_clear[1:] = spans[0, 1:] >= np.maximum.accumulate(spans[1])[:-1]
    return spans if is_clear.all() else spans[:, is_clear]


def _joined(text: bytes, starts: list[int], ends: list[int]) -> bytes:
    return b" ".join([text[start:end] for start, end in zip(starts, ends, strict=True)])


def _words_in(text: bytes, spans: _Matrix) -> set[bytes]:
    return set(spaced_words(_joined(text, spans[0].tolist(), spans[1].tolist())).split())


def _code_words(text: bytes, regions: _Matrix, keywords: Collection[bytes]) -> set[bytes]:
    code = _joined(text, [0, *regions[1].tolist()], [*regions[0].tolist(), len(text)])
    words = {word for word in set(spaced_words(code).split()) if word[0] > ord("9")}
    words.difference_update(keywords)
    return words


def _scopes(text: bytes, definitions: _Matrix) -> tuple[bytes, bytes]:
    found = definitions[:, np.frombuffer(_SCOPE_KINDS, np.bool_)[definitions[2]] & (definitions[7] == 0)]
    if not found.size:
        return b"", b""
    found[3] = np.minimum(found[3], found[0])
    found = found[:, np.lexsort((-found[4], found[3]))]
    rows_back = []
    around: list[tuple[int, int]] = []
    for index, (start, end) in enumerate(zip(found[3].tolist(), found[4].tolist(), strict=True)):
        while around and around[-1][1] <= start:
            around.pop()
        rows_back.append(index - around[-1][0] if around else 0)
        around.append((index, end))
    names = [text[start:end][:_LONGEST_SCOPE_NAME].replace(b"\n", b" ") for start, end in found[:2].T.tolist()]
    return _table(found[3:5], [np.array(rows_back), found[0] - found[3]]), b"\n".join(names)


def _definition_table(rows: _Matrix) -> bytes:
    if not rows.size:
        return b""
    start, end, kind, extent_start, extent_end, signature_end, parent, is_declaration = rows
    columns = [2 * kind + is_declaration, start - extent_start, extent_end - end, extent_end - signature_end]
    return _table(rows, [*columns, parent + 1], reader.DEFINITION_XOR_COLUMNS)


def _local_table(rows: _Matrix) -> bytes:
    if not rows.size:
        return b""
    start, end, kind, extent_start, extent_end, since, until = rows
    since = np.where(since == start, 0, np.maximum(since, 1))
    return _table(rows, [kind, start - extent_start, extent_end - end, since, until], reader.LOCAL_XOR_COLUMNS)


def _table(spans: _Matrix, more: Sequence[_Matrix] = (), xor_columns: Sequence[int] = ()) -> bytes:
    count = spans.shape[1]
    if not count:
        return b""
    cells = np.maximum(np.array([spans[0], spans[1] - spans[0], *more]), 0).astype("<u4", order="C")
    firsts = cells[:, :: reader.BLOCK_ROWS].copy()
    cells[0, 1:] -= cells[0, :-1].copy()
    cells[0, :: reader.BLOCK_ROWS] = 0
    for column in xor_columns:
        cells[column, 1:] ^= cells[column, :-1].copy()
        cells[column, :: reader.BLOCK_ROWS] = firsts[column]
    planes = [(largest.bit_length() + 7) // 8 for largest in cells.max(axis=1).tolist()]
    by_plane = cells.view(np.uint8).reshape(len(planes), count, 4).transpose(0, 2, 1)
    parts = [struct.pack("<IB", count, len(planes)), bytes(planes), firsts[0].tobytes()]
    return b"".join(parts + [by_plane[column, :used].tobytes() for column, used in enumerate(planes)])
