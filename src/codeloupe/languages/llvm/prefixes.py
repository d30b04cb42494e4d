"""A test's FileCheck prefixes: where RUN lines enable them, and where check lines use them."""

from typing import NamedTuple

from codeloupe._core import ir_prefixes
from codeloupe.text import Span

_NOT_PREFIXES = frozenset(b"TODO FIXME NOTE XXX REQUIRES UNSUPPORTED XFAIL RUN COM DEFINE REDEFINE".split())


class Prefix(NamedTuple):
    """A FileCheck prefix of one file. Spans are byte offsets, in order."""

    name: str
    enabled_at: list[Span]
    """Its name on RUN lines; for a `CHECK` that is only implied, the word `FileCheck`."""
    used_at: list[Span]
    """Its name on check lines, without any suffix such as `-NEXT`."""
    is_enabled: bool
    """`CHECK` is enabled without any span in a file that has no RUN line, since another file may drive it."""


def prefixes(text: bytes) -> list[Prefix]:
    """Those that RUN lines enable, in order, then those that only check lines use."""
    enabling, uses = ir_prefixes(text)
    enabled: dict[bytes, list[Span]] = {}
    for name, span in enabling:
        enabled.setdefault(name, []).extend([span] if span else [])
    used: dict[bytes, list[Span]] = {name: [] for name in enabled}
    # Prose has colons too. An unknown prefix counts if it takes a suffix somewhere, or is akin to a real one.
    families = {_family(name) for name in enabled} | {b"CHECK"}
    believed = set(enabled)
    for start, end in uses:
        name = text[start:end]
        used.setdefault(name, []).append((start, end))
        if name in believed or name in _NOT_PREFIXES:
            continue
        if not text.startswith(b":", end) or _family(name) in families:
            believed.add(name)
    return [
        Prefix(name.decode(), sorted(enabled.get(name, [])), spans, name in enabled)
        for name, spans in used.items()
        if name in believed and (spans or enabled[name])
    ]


def _family(prefix: bytes) -> bytes:
    """`GFX` for `GFX10-W32`."""
    return prefix.replace(b"_", b"-").partition(b"-")[0].rstrip(b"0123456789")
