"""How large a query may be. Each limit lies far above real use, and passing it is an error, never a cut."""

MAX_LENGTH = 20_000
"""Code points: several screens of pasted code."""

MAX_NESTING = 50
"""Groups inside groups. Code that walks a tree may recurse on it without reaching Python's limit."""

MAX_TERMS = 1_000
"""Just under the 1,024 clauses at which Lucene stops."""

MAX_SLOP = 10_000
"""Moves in `"a b"~N`. Further apart than this, `a b` asks the same."""

MAX_BOOST = 1_000_000
"""Keeps one boost well inside a 32-bit score."""
