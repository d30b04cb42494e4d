"""A text's distinct trigrams, as terms and as a filter per chunk. NumPy's twin of `store.terms.trigrams`."""

from binascii import b2a_base64

import numpy as np
from numpy.typing import NDArray

from codeloupe.store.chunks import FILTER_BITS, FILTER_ROWS, HASH_MULTIPLIER

Trigrams = NDArray[np.uint32]
"""Sorted and distinct; each is its three bytes read as a big-endian number."""

# Bounds the working memory for a chunk that is one enormous line.
_SLICE_BYTES = 1 << 20


def distinct_trigrams(folded: bytes) -> Trigrams:
    if len(folded) > _SLICE_BYTES + 2:
        starts = range(0, len(folded), _SLICE_BYTES)
        return union([distinct_trigrams(folded[start : start + _SLICE_BYTES + 2]) for start in starts])
    # Four bytes at every offset, of which the shift drops the last.
    windows = np.ndarray((max(len(folded) - 2, 0),), ">u4", folded + b"\0", strides=(1,))
    found = _distinct(windows.astype(np.uint32) >> np.uint32(8))
    within_lines: Trigrams = found[(found >> 16 != 10) & (found >> 8 & 255 != 10) & (found & 255 != 10)]
    return within_lines


def union(sets: list[Trigrams]) -> Trigrams:
    return sets[0] if len(sets) == 1 else _distinct(np.concatenate(sets))


def trigram_terms(trigrams: Trigrams) -> bytes:
    triples = trigrams.astype(">u4").view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()
    terms = np.full((len(trigrams), 5), ord(" "), np.uint8)
    terms[:, :4] = np.frombuffer(b2a_base64(triples, newline=False), np.uint8).reshape(-1, 4)
    return terms.tobytes()


def chunk_filter(chunks: list[Trigrams]) -> bytes:
    """The filter that `store.chunks` describes."""
    bits = np.zeros((FILTER_ROWS, len(chunks)), np.bool_)
    for number, trigrams in enumerate(chunks):
        bits[(trigrams * np.uint32(HASH_MULTIPLIER)) >> np.uint32(32 - FILTER_BITS), number] = True
    return np.packbits(bits, bitorder="little").tobytes()


def _distinct(values: Trigrams) -> Trigrams:
    values.sort()
    first = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return values[first]
