"""Just enough about types to name an instruction's result. A type is its text without white space, empty if unknown."""

import re

_SEQUENCE = re.compile(rb"([<\[](?:vscalex)?\d+x)(.+)[>\]]", re.DOTALL)
_TYPED_POINTER = re.compile(rb"(.+?)((?:addrspace\(\d+\))?\*)", re.DOTALL)
_STRUCTURE_MARK = re.compile(rb'"[^"]*+"|[(\[{<)\]}>,]')


def is_pointer(type_: bytes) -> bool:
    return type_.startswith(b"ptr") or type_.endswith(b"*")


def pointee(pointer: bytes) -> bytes:
    found = _TYPED_POINTER.fullmatch(pointer)
    return found[1] if found else b""


def element(sequence: bytes) -> bytes:
    found = _SEQUENCE.fullmatch(sequence)
    return found[2] if found else b""


def shaped_like(model: bytes, scalar: bytes) -> bytes:
    """A vector of `scalar` as long as `model`, or `scalar` itself if `model` is no vector."""
    found = _SEQUENCE.fullmatch(model) if model.startswith(b"<") else None
    return b"%s%s>" % (found[1], scalar) if found else scalar


def member(aggregate: bytes, index: bytes, named: dict[bytes, bytes]) -> bytes:
    """The type at `index`, as written, of a structure, an array or a vector."""
    aggregate = named.get(aggregate, aggregate)
    if not aggregate.startswith((b"{", b"<{")):
        return element(aggregate)
    if not index.isdigit() or len(index) > 9:
        return b""
    fields = aggregate[2:-2] if aggregate.startswith(b"<") else aggregate[1:-1]
    left, depth, start = int(index), 0, 0
    for mark in _STRUCTURE_MARK.finditer(fields + b","):
        if mark[0] == b"," and not depth:
            if not left:
                return fields[start : mark.start()]
            left, start = left - 1, mark.end()
        depth += (mark[0] in b"([{<") - (mark[0] in b")]}>")
    return b""


def address(operands: list[bytes], indices: list[bytes], named: dict[bytes, bytes]) -> bytes:
    """The result of a `getelementptr` whose operands have these types, and whose indices are written so."""
    pointer = element(operands[0]) or operands[0] if operands[0].endswith(b">") else operands[0]
    if typed := pointer.endswith(b"*") and _TYPED_POINTER.fullmatch(pointer):
        target = typed[1]
        for index in indices[1:]:
            target = member(target, index, named)
        pointer = target + typed[2] if target else b"ptr"
    for type_ in operands:
        if type_.endswith(b">"):
            return shaped_like(type_, pointer)
    return pointer
