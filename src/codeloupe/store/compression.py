"""Zstandard, with a checksum in every frame so that damage is an error and never a wrong answer."""

import threading

import zstandard

from codeloupe.errors import DamagedIndexError

_LEVEL = 3
# A context takes 10 µs to make and cannot be shared between threads.
_contexts = threading.local()


def compress(data: bytes) -> bytes:
    if not data:
        return b""
    if not hasattr(_contexts, "compressor"):
        _contexts.compressor = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True)
    compressor: zstandard.ZstdCompressor = _contexts.compressor
    return compressor.compress(data)


def decompress(data: bytes) -> bytes:
    if not data:
        return b""
    if not hasattr(_contexts, "decompressor"):
        _contexts.decompressor = zstandard.ZstdDecompressor()
    decompressor: zstandard.ZstdDecompressor = _contexts.decompressor
    try:
        return decompressor.decompress(data)
    except zstandard.ZstdError as error:
        raise DamagedIndexError(str(error)) from error
