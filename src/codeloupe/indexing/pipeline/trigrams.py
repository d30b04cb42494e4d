"""A text's distinct trigrams, as terms and as a filter per chunk. NumPy's twin of `store.terms.trigrams`."""

import threading
from binascii import b2a_base64

import numpy as np
from numpy.typing import NDArray

from codeloupe.store.chunks import FILTER_BITS, FILTER_ROWS, HASH_MULTIPLIER

Trigrams = NDArray[np.uint32]
"""Distinct; each is its three bytes read as a big-endian number."""

# Bounds the working memory for a chunk that is one enormous line.
_SLICE_BYTES = 1 << 20
_SLOTS = np.empty(1 << 24, np.uint32)
_SLOTS_LOCK = threading.Lock()


def distinct_trigrams(folded: bytes) -> Trigrams:
    if len(folded) > _SLICE_BYTES + 2:
        starts = range(0, len(folded), _SLICE_BYTES)
        return union([distinct_trigrams(folded[start : start + _SLICE_BYTES + 2]) for start in starts])
    # Four bytes at every offset, of which the shift drops the last.
    windows = np.ndarray((max(len(folded) - 2, 0),), ">u4", folded + b"\0", strides=(1,))
    found = _distinct(np.right_shift(windows, 8, dtype=np.intp))
    within_lines: Trigrams = found[(found >> 16 != 10) & (found >> 8 & 255 != 10) & (found & 255 != 10)]
    return within_lines


def union(sets: list[Trigrams]) -> Trigrams:
    return sets[0] if len(sets) == 1 else _distinct(np.concatenate(sets, dtype=np.intp))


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


def _distinct(values: NDArray[np.intp]) -> Trigrams:
    """Each writes its place into its slot of a table, and one of those that share a slot finds it there afterwards.

    That takes 5 ns a value, and sorting 20. Only the slots that are used take memory, and none needs clearing.
    """
    places = np.arange(len(values), dtype=np.uint32)
    with _SLOTS_LOCK:
        _SLOTS[values] = places
        distinct: Trigrams = values[_SLOTS.take(values) == places].astype(np.uint32)
    return distinct
