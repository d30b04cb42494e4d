"""The indexed terms that narrow an `ir:` pattern. `kernel/src/llvm/terms.rs` spells a file's in the same way.

    zext  add.nsw  zext:i64  call@llvm.m      an instruction, with one trait
    gep/2                                     its number of operands
    or(0=phi  select(0=icmp.slt               what produces an operand, with one trait
    or(1=2  or(1=const  or(0=arg  load(0=@g   an operand that is no instruction
    xor(0==1  select(0.0==1                   one value in two places, at most two steps down

Terms are in lower case, short, and free of white space. Making two of them alike only ever offers more files.
"""

LAST_POSITION = 8
"""Later operands share this position."""
SHARING_OPERANDS = 3
"""Shared values are indexed among so many first operands only, since the pairs grow with the square."""
_PREFIX_LENGTHS = (3, 6, 9, 12, 16, 24, 32)
_LONGEST = 80
_PLAIN = bytes(byte if 32 < byte < 127 else 63 for byte in range(256)).lower()


def _plain(text: bytes) -> bytes:
    return text[:_LONGEST].translate(_PLAIN)


def with_flag(opcode: bytes, flag: bytes) -> bytes:
    return b"%s.%s" % (opcode, flag)


def with_type(opcode: bytes, type_: bytes) -> bytes:
    return b"%s:%s" % (opcode, _plain(type_))


def name(key: bytes) -> bytes:
    return _plain(key) + b"$"


def prefixes(key: bytes) -> list[bytes]:
    """Terms for some of the beginnings of a global's name, the longest last."""
    plain = _plain(key)
    return [plain[:length] for length in (1, *_PREFIX_LENGTHS) if length <= len(plain)]


def with_count(opcode: bytes, count: int) -> bytes:
    return b"%s/%d" % (opcode, count)


def operand(opcode: bytes, position: int) -> bytes:
    """To be followed by a term for the operand."""
    return b"%s(%d=" % (opcode, min(position, LAST_POSITION))


def integer(value: int) -> bytes:
    return (b"%d" % value)[:_LONGEST]


def shared(opcode: bytes, first: tuple[int, ...], second: tuple[int, ...]) -> bytes:
    """`first` and `second` are paths of operand positions, in order."""
    return b"%s(%s==%s" % (opcode, *(b".".join(b"%d" % step for step in path) for path in (first, second)))


def readings(leaf: bytes) -> tuple[int, ...]:
    """The numbers that an integer leaf stands for: `#8 -1` is -1 and 255."""
    width, value = map(int, leaf[1:].split())
    return (value, value + (1 << width)) if value < 0 and width else (value,)
