"""What indexing keeps of an IR file."""

import re
from collections.abc import Iterator

from codeloupe._core import encode_symbols, restore_symbols
from codeloupe.languages.llvm import codec, regions
from codeloupe.languages.llvm.codec import Section, Sections
from codeloupe.languages.llvm.reader import read
from codeloupe.languages.llvm.shapes import Shapes, StoredShapes
from codeloupe.languages.llvm.syntax import File, Function, Module
from codeloupe.languages.llvm.vocabulary import NAME_BYTE, QUOTED, key_of
from codeloupe.languages.model import Analysis, Deadline, DefinitionRow, FileSymbols

_LOCAL = re.compile(rb"%%(?:%s++|%s)" % (NAME_BYTE, QUOTED))
_MACHINE_PART = re.compile(rb"""\n(?:name:[ \t]++['"]?+([^\s'"]++)|[ \t]++(bb\.\d[-\w$.]*+)[^\n:]*+:|---|\.\.\.)""")


def analyse(text: bytes, deadline: Deadline | None = None) -> Analysis:
    return analysis_of(text, read(text, deadline), deadline)


def lex(text: bytes) -> Analysis:
    """Comments, strings and references alone, for a file that is past a limit."""
    return analysis_of(text, File([Module(0, len(text))], *regions.part(text)))


def analysis_of(text: bytes, file: File, deadline: Deadline | None = None) -> Analysis:
    deadline = deadline or Deadline()
    functions = [function for module in file.modules for function in module.functions]
    found = FileSymbols(file.regions)
    found.definitions += [each for module in file.modules for each in module.definitions]
    unnamed: list[int] = []
    for function in functions:
        for key, row in _definitions(function):
            deadline.check()
            if row[0] < row[1]:
                found.definitions.append(row)
            elif key:
                unnamed += (row[3], row[4], int(key[1:]), codec.FUNCTION_LOCAL_KINDS.index(row[2]))
    if b"\nbody:" in text:
        found.definitions += _machine_definitions(text)
    found.calls = [
        (callee.start, callee.end)
        for function in functions
        for block in function.blocks
        for instruction in block.instructions
        if (callee := instruction.callee) and callee.key
    ]
    common = encode_symbols(text, found, None)
    shapes = Shapes(text, functions, deadline)
    sections = {
        Section.COMMON: common.packed,
        Section.MODULES: codec.pack_rising([module.start for module in file.modules]),
        Section.FUNCTIONS: codec.pack_rising([edge for each in functions for edge in (each.start, each.end)]),
        Section.UNNAMED: codec.pack_numbers(unnamed),
        Section.STRAYS: codec.pack_numbers([number for stray in sorted(_strays(file).items()) for number in stray]),
        **shapes.sections(),
    }
    deadline.check()
    return common._replace(packed=codec.pack(sections), shapes=_listed(shapes.terms()))


def restore(text: bytes, packed: bytes) -> Analysis:
    """The analysis that gave `packed`, without parsing."""
    return restore_symbols(text, packed, None)._replace(shapes=_listed(StoredShapes(Sections(packed)).terms()))


def _listed(terms: set[bytes]) -> bytes:
    return b" ".join(sorted(terms))


def _definitions(function: Function) -> Iterator[tuple[bytes, DefinitionRow]]:
    """The function and all that it defines, with their keys. A name that is not written has an empty span."""
    name, start, end = function.name, function.start, function.end
    yield name.key, (name.start, name.end, "function", start, end, function.signature_end, -1, function.is_declaration)
    parent = name.start if name.key else -1
    for each in function.parameters:
        yield each.key, (each.name_start, each.end, "parameter", each.start, each.end, each.end, parent, False)
    for block in function.blocks:
        yield block.key, (block.start, block.name_end, "block", block.start, block.end, block.name_end, parent, False)
        for value in block.instructions:
            if value.key:
                yield (
                    value.key,
                    (value.start, value.name_end, "local", value.start, value.end, value.end, parent, False),
                )


def _machine_definitions(text: bytes) -> Iterator[DefinitionRow]:
    """The functions and blocks of MIR. Each reaches to the next, or to the end of its YAML document."""
    name: tuple[int, int] | None = None
    name_line = 0
    block: tuple[int, int] | None = None
    for found in _MACHINE_PART.finditer(text + b"\n..."):
        if name and block:
            yield (*block, "block", block[0], found.start(), block[1], name[0], False)
        block = found.span(2) if found[2] else None
        if not block:
            if name:
                yield (*name, "function", name_line, found.start(), name[1], -1, False)
            name, name_line = found.span(1) if found[1] else None, found.start() + 1


def _strays(file: File) -> dict[int, int]:
    strays: dict[int, int] = {}
    first_number = 1
    for module in file.modules:
        strays.update(dict.fromkeys(_shadowed_types(file.code, module), 0))
        if module.block_addresses:
            numbers = {
                function.name.key: number
                for number, function in enumerate(module.functions, first_number)
                if not function.is_declaration
            }
            strays.update({block.start: numbers[key] for key, block in module.block_addresses if key in numbers})
        first_number += len(module.functions)
    return strays


def _shadowed_types(code: bytes, module: Module) -> Iterator[int]:
    """Where a function names a type that is spelt like one of its locals: `%0 = load %0* %p`."""
    named = {key_of(code[each.start : each.end]) for each in module.definitions if each.kind == "type"}
    for function in module.functions:
        if clashes := named and named.intersection(function.locals):
            values = {*function.mentions, *(parameter.name_start for parameter in function.parameters)}
            for block in function.blocks:
                for each in block.instructions:
                    blocks = (*each.incoming, *(target.block for target in each.targets))
                    values.update((each.start,), (operand.start for operand in (*each.inputs(), *blocks)))
            for found in _LOCAL.finditer(code, function.start, function.end):
                if found.start() not in values and key_of(found[0]) in clashes:
                    yield found.start()
