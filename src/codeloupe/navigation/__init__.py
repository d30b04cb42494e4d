"""Where is this name defined and used?

A `Subject` is the name that a reader asks about. Everything is answered from stored text and symbols.
"""

from codeloupe.navigation.imports import resolve_import
from codeloupe.navigation.outlines import outline
from codeloupe.navigation.referring import callers, grouped, references
from codeloupe.navigation.resolving import definitions
from codeloupe.navigation.results import (
    Caller,
    Callers,
    Definition,
    Definitions,
    Groups,
    Location,
    OutlineEntry,
    References,
)
from codeloupe.navigation.subjects import Subject, subject_at, subject_named

__all__ = [
    "Caller",
    "Callers",
    "Definition",
    "Definitions",
    "Groups",
    "Location",
    "OutlineEntry",
    "References",
    "Subject",
    "callers",
    "definitions",
    "grouped",
    "outline",
    "references",
    "resolve_import",
    "subject_at",
    "subject_named",
]
