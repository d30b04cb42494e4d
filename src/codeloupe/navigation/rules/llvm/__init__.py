"""Joins the names that LLVM spells differently in C++, TableGen, IR, MIR and RUN lines.

`sites` says which pieces of one file are such names, and `subjects` which link a name is part of.
`passes` links passes and options, with `registrations`. `spellings` links TableGen's records, with `records`,
`evaluation` and `targets`.
"""
