"""The kernel, built from `kernel/`. Long calls release the GIL, and end at Ctrl-C or when they are cancelled."""

from collections.abc import Sequence

from codeloupe.text import Span

# Words

def fold(text: str) -> str:
    """`text` without case, one character for one: offsets in code points hold, offsets in bytes do not."""

def is_word_character(character: str) -> bool: ...
def word_spans(text: str) -> list[Span]:
    """The start and end of each word, in code points."""

# Patterns and finders

# Records and the embedded engine

class Hit:
    @property
    def head(self) -> bytes: ...
    def parts(self, numbers: Sequence[int]) -> list[bytes]: ...

# Stored text

# Symbols, and C and C++

# LLVM IR

# The walk

# grep
