"""The keywords of textual IR from LLVM 2 on, and how names are spelt. The reader skips a word that is not listed."""

import re


def _words(listed: bytes) -> frozenset[bytes]:
    return frozenset(listed.split())


BINARY = _words(b"add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor")
COMPARISONS = _words(b"icmp fcmp vicmp vfcmp")
CASTS = _words(
    b"trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast"
)
CALLS = _words(b"call invoke callbr")
TERMINATORS = _words(
    b"ret br switch indirectbr invoke callbr resume unwind catchswitch catchret cleanupret unreachable"
)
OPCODES = (
    BINARY
    | COMPARISONS
    | CASTS
    | CALLS
    | TERMINATORS
    | _words(
        b"""fneg freeze select phi alloca malloc free load store fence cmpxchg atomicrmw getelementptr va_arg
        extractelement insertelement shufflevector extractvalue insertvalue getresult landingpad catchpad cleanuppad"""
    )
)
EXPRESSIONS = (
    BINARY
    | COMPARISONS
    | CASTS
    | _words(b"fneg select getelementptr extractelement insertelement shufflevector extractvalue insertvalue")
)
"""The opcodes that some release has allowed in a constant expression."""

FAST_MATH = _words(b"nnan ninf nsz arcp contract afn reassoc")
"""What `fast` stands for."""
TAIL_MARKS = _words(b"tail musttail notail")
FLAGS = (
    FAST_MATH
    | TAIL_MARKS
    | _words(
        b"""fast nuw nsw nusw exact disjoint nneg samesign inbounds volatile atomic weak inalloca cleanup
        eq ne ugt uge ult ule sgt sge slt sle oeq ogt oge olt ole one ord ueq une uno true false
        unordered monotonic acquire release acq_rel seq_cst
        xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum
        uinc_wrap udec_wrap usub_cond usub_sat"""
    )
)
"""What may follow a dot in a pattern: flags, predicates, orderings and the operations of `atomicrmw`."""

TYPES = _words(b"void half bfloat float double fp128 x86_fp80 ppc_fp128 x86_mmx x86_amx ptr metadata token target")
"""Beside the integer types, `i1` and up."""
CONSTANTS = _words(b"true false null none undef poison zeroinitializer")
CONSTANT_FORMS = _words(b"blockaddress splat ptrauth dso_local_equivalent no_cfi asm")
"""Words that open a value of several tokens."""

KEYWORDS = (
    OPCODES
    | FLAGS
    | TYPES
    | CONSTANTS
    | CONSTANT_FORMS
    | _words(
        b"""i1 i8 i16 i32 i64 i128 label opaque vscale x type define declare global constant alias ifunc attributes
        comdat any exactmatch largest nodeduplicate samesize module datalayout triple source_filename distinct
        uselistorder uselistorder_bb to from within caller catch filter personality prefix prologue section partition
        gc align addrspace syncscope inrange sideeffect alignstack inteldialect
        private internal external extern_weak available_externally linkonce linkonce_odr weak_odr common appending
        default hidden protected dllimport dllexport dso_local dso_preemptable thread_local unnamed_addr
        local_unnamed_addr externally_initialized ccc fastcc coldcc tailcc swiftcc cc amdgpu_kernel
        zeroext signext inreg byval byref sret elementtype noalias nocapture captures nofree nest returned nonnull
        dereferenceable dereferenceable_or_null noundef nofpclass immarg range readnone readonly writeonly
        alwaysinline argmemonly cold convergent inlinehint memory minsize mustprogress naked nobuiltin nocallback
        noinline norecurse noreturn nosync nounwind optnone optsize speculatable ssp sspreq sspstrong strictfp
        uwtable willreturn"""
    )
)


NAME_BYTE = rb"[-\w$.\x80-\xff]"
QUOTED = rb'"[^"\n]*+"'

_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")


def key_of(name: bytes) -> bytes:
    r"""The one spelling of a name that has its sigil: `%"a\62"` is `%ab`. `%"1"` keeps its quotes, not being `%1`."""
    if name[1:2] != b'"':
        return name
    bare = _ESCAPE.sub(lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1], 16)]), name[2:-1])
    return name[:1] + (b'"%s"' % bare if bare.isdigit() else bare)


def shown(key: bytes) -> str:
    """A key as people read it, without its sigil."""
    return key[1:].decode(errors="backslashreplace")
