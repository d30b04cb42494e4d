"""Graphs and values of LLVM IR in an indexed file. Unlike the rest of navigation, these parse the file."""

from codeloupe.errors import NotFoundError, UsageError
from codeloupe.languages import llvm
from codeloupe.navigation.positions import offset_of
from codeloupe.search.terms import IR_LANGUAGES
from codeloupe.store.files import StoredFile


def require_ir(file: StoredFile) -> None:
    info = file.info
    if info.language not in IR_LANGUAGES:
        raise UsageError(f"{info.project}/{info.path} is not LLVM IR: its language is {info.language}")


def control_flow(file: StoredFile, function: str, *, line: int | None = None) -> "llvm.Graph":
    """`line` chooses among the modules of one file that each define `function`."""
    require_ir(file)
    return llvm.control_flow(file.text(), function, line=line)


def value_at(file: StoredFile, line: int, column: int) -> "llvm.Value":
    """The value named at a position, or else the instruction on that line."""
    require_ir(file)
    text, offset = file.text(), offset_of(file, line, column)
    while text[offset : offset + 1] in (b" ", b"\t"):
        offset += 1
    if value := llvm.value_at(text, offset):
        return value
    raise NotFoundError(
        f"there is no value at {file.info.project}/{file.info.path}:{line}:{column}",
        hint="Point at an instruction, a parameter or a global.",
    )
