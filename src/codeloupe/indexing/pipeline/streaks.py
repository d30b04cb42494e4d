"""Which of `text.streaks.STREAKS` does a text have?

Each byte becomes a mask with a bit for each kind that it belongs to. ANDing the masks with themselves, shifted, then
leaves a bit only where a streak of twice the length starts, for eight kinds at once.
"""

import re
from functools import cache

import numpy as np
from stringzilla import translate

from codeloupe.store.terms import streak_tag
from codeloupe.text.streaks import CHAMELEON, FOREIGN, KINDS, LENGTHS, STREAKS, is_chameleon

_MASKED = [kind for kind in KINDS if kind != "foreign"]
_MASKS = bytes(
    sum(1 << bit for bit, kind in enumerate(_MASKED) if byte in KINDS[kind][0] or byte == CHAMELEON)
    for byte in range(256)
)
_STEPS = [2, *LENGTHS[1:]]
"""Rising, and never to more than double."""
_NUMBERS = {streak: number for number, streak in enumerate(STREAKS)}
_TAGS = [streak_tag(*streak).text for streak in STREAKS]
_NON_ASCII = re.compile(rb"[\x80-\xff]+")
# Bounds the working memory for a chunk that is one enormous line.
_SLICE_BYTES = 1 << 17


def streaks_in(text: bytes) -> int:
    """Bit N is set if UTF-8 `text` has the Nth streak."""
    found = 0
    if not text.isascii():
        found, text = 1 << _NUMBERS["foreign", 1], _NON_ASCII.sub(_byte_for_each_character, text)
    for start in range(0, len(text), _SLICE_BYTES):
        found |= _masked_streaks(text[start : start + _SLICE_BYTES + LENGTHS[-1]])
    return found


def streak_tags(found: int) -> list[str]:
    return [text for number, text in enumerate(_TAGS) if found >> number & 1]


def streak_rows(chunks: list[int]) -> bytes:
    """The rows that `store.chunks` describes, from what each chunk has."""
    size = len(STREAKS) + 7 >> 3
    packed = np.frombuffer(b"".join(found.to_bytes(size, "little") for found in chunks), np.uint8)
    bits = np.unpackbits(packed.reshape(-1, size), axis=1, count=len(STREAKS), bitorder="little")
    return np.packbits(bits.T, bitorder="little").tobytes()


def _masked_streaks(text: bytes) -> int:
    # Eight masks are ORed as one number, so the text is padded to whole numbers, which shifts eat into.
    size = len(text) + 7 & ~7
    starts = np.frombuffer(translate(text.ljust(size + LENGTHS[-1], b"\n"), _MASKS), np.uint8)
    found, length = 0, 1
    for longer in _STEPS:
        starts = starts[: length - longer] & starts[longer - length :]
        length, kinds = longer, int(np.bitwise_or.reduce(starts[:size].view(np.uint64)))
        if not kinds:
            break
        kinds |= kinds >> 32
        kinds |= kinds >> 16
        found |= _streaks_of(length, (kinds | kinds >> 8) & 255)
    return found


@cache
def _streaks_of(length: int, kinds: int) -> int:
    streaks = [(kind, length) for bit, kind in enumerate(_MASKED) if kinds >> bit & 1]
    return sum(1 << _NUMBERS[streak] for streak in streaks if streak in _NUMBERS)


def _byte_for_each_character(run: re.Match[bytes]) -> bytes:
    return bytes(map(_stand_in, run[0].decode()))


@cache
def _stand_in(character: str) -> int:
    return CHAMELEON if is_chameleon(character) else FOREIGN
