"""What are this file's characters, lines and words? One definition, used by everything."""

Span = tuple[int, int]
"""A start and an exclusive end, counted from 0: in bytes, unless the place of use gives another unit."""
