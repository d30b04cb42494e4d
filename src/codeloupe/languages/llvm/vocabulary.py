"""The keywords of textual IR from LLVM 2 on, and how names are spelt. The kernel lists those that its reader knows."""

from codeloupe._core import ir_keywords

_KNOWN = ir_keywords()
OPCODES = frozenset(word for word, _, is_opcode, _ in _KNOWN if is_opcode)
FLAGS = frozenset(word for word, _, _, is_flag in _KNOWN if is_flag)
"""What may follow a dot in a pattern: flags, predicates, orderings and the operations of `atomicrmw`."""
CONSTANTS = frozenset(word for word, token_class, _, _ in _KNOWN if token_class == "c")
CALLS = frozenset((b"call", b"invoke", b"callbr"))

KEYWORDS = frozenset(word for word, *_ in _KNOWN).union(
    b"""i1 i8 i16 i32 i64 i128 opaque vscale x global constant alias ifunc attributes
    comdat any exactmatch largest nodeduplicate samesize module datalayout triple source_filename distinct
    uselistorder uselistorder_bb to from within caller catch filter personality prefix prologue section partition
    gc align syncscope inrange sideeffect alignstack inteldialect
    private internal external extern_weak available_externally linkonce linkonce_odr weak_odr common appending
    default hidden protected dllimport dllexport dso_local dso_preemptable thread_local unnamed_addr
    local_unnamed_addr externally_initialized ccc fastcc coldcc tailcc swiftcc cc amdgpu_kernel
    zeroext signext inreg byval byref sret elementtype noalias nocapture captures nofree nest returned nonnull
    dereferenceable dereferenceable_or_null noundef nofpclass immarg range readnone readonly writeonly
    alwaysinline argmemonly cold convergent inlinehint memory minsize mustprogress naked nobuiltin nocallback
    noinline norecurse noreturn nosync nounwind optnone optsize speculatable ssp sspreq sspstrong strictfp
    uwtable willreturn""".split()
)


NAME_BYTE = rb"[-\w$.\x80-\xff]"
QUOTED = rb'"[^"\n]*+"'


def shown(key: bytes) -> str:
    """A key as people read it, without its sigil."""
    return key[1:].decode(errors="backslashreplace")
