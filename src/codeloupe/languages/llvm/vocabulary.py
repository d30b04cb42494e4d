"""The keywords of textual IR from LLVM 2 on, and how names are spelt. The kernel lists those that its reader knows."""

from codeloupe._core import ir_keywords

_KNOWN = ir_keywords()
OPCODES = frozenset(word for word, _, is_opcode, _, _ in _KNOWN if is_opcode)
FLAGS = frozenset(word for word, _, _, is_flag, _ in _KNOWN if is_flag)
"""Flags, predicates, orderings and the operations of `atomicrmw`."""
ATTRIBUTES = frozenset(word for word, *_, is_attribute in _KNOWN if is_attribute)
MARKS = frozenset((b"in_loop", b"header", b"one_use"))
"""What the reader works out about an instruction: see `codec`."""
DETAILS = FLAGS | ATTRIBUTES | MARKS
"""The words that may follow a dot in a pattern."""
METADATA = frozenset(
    b"""!align !alias.scope !annotation !callees !callsite !dbg !dereferenceable !dereferenceable_or_null !fpmath
    !invariant.group !invariant.load !llvm.access.group !llvm.loop !make.implicit !memprof !mmra !noalias
    !noalias.addrspace !nofpclass !nofree !nonnull !nontemporal !nosanitize !noundef !prof !range !srcloc !tbaa
    !tbaa.struct !unpredictable !captures""".split()
)
"""The common kinds, among them all that share a name with an attribute. A pattern may name any other too."""
CONSTANTS = frozenset(word for word, token_class, *_ in _KNOWN if token_class == "c")
CALLS = frozenset((b"call", b"invoke", b"callbr"))

COMMUTATIVE = frozenset(b"add mul and or xor fadd fmul".split())
COMMUTATIVE_INTRINSICS = tuple(
    b"@llvm." + name
    for name in b"""smin smax umin umax minnum maxnum minimum maximum minimumnum maximumnum sadd.sat uadd.sat
    sadd.with.overflow uadd.with.overflow smul.with.overflow umul.with.overflow smul.fix umul.fix smul.fix.sat
    umul.fix.sat fma fmuladd""".split()
)
"""Their first two operands commute."""
PLAIN_INTRINSICS = frozenset(COMMUTATIVE_INTRINSICS).union(
    b"@llvm." + name
    for name in b"""abs bitreverse bswap copysign ctlz ctpop cttz fabs fshl fshr scmp ucmp sqrt ssub.sat usub.sat
    sshl.sat ushl.sat ssub.with.overflow usub.with.overflow""".split()
)
"""Those that people and Alive2 write as if they were opcodes."""
SWAPPED_PREDICATES = {
    kind + one + end: kind + other + end
    for kind in (b"s", b"u", b"o")
    for one, other in ((b"g", b"l"), (b"l", b"g"))
    for end in (b"t", b"e")
}

KEYWORDS = frozenset(word for word, *_ in _KNOWN).union(
    b"""i1 i8 i16 i32 i64 i128 opaque vscale x global constant alias ifunc attributes
    comdat any exactmatch largest nodeduplicate samesize module datalayout triple source_filename distinct
    uselistorder uselistorder_bb to from within caller catch filter personality prefix prologue section partition
    gc align syncscope inrange sideeffect alignstack inteldialect
    private internal external extern_weak available_externally linkonce linkonce_odr weak_odr common appending
    default hidden protected dllimport dllexport dso_local dso_preemptable thread_local unnamed_addr
    local_unnamed_addr externally_initialized ccc fastcc coldcc tailcc swiftcc cc amdgpu_kernel""".split()
)


NAME_BYTE = rb"[-\w$.\x80-\xff]"
QUOTED = rb'"[^"\n]*+"'


def plain_intrinsic(word: str) -> str | None:
    """`@llvm.uadd.with.overflow` for Alive2's `uadd_overflow`."""
    name = "@llvm." + word.replace("_with_", "_").replace("_overflow", "_with_overflow").replace("_", ".")
    return name if name.encode(errors="replace") in PLAIN_INTRINSICS else None


def shown(key: bytes) -> str:
    """A key as people read it, without its sigil."""
    return key[1:].decode(errors="backslashreplace")
