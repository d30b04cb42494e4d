"""LLVM's formats: textual IR in `.ll` and `.mir` files, MLIR and TableGen. Offsets count bytes from 0.

The kernel parses IR (`kernel/src/llvm`) once for the index, and searches use what it stored (`symbols`, `patterns`).
Questions about one file parse it again: its control flow (`graph`), and a value's operands and users (`values`).

Tests in any language are read by `lit`, from their `script`, its `commands` and their `labels`; `prefixes` serves the
file view.
"""
