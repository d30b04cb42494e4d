"""Where are the definitions, references, comments and strings?"""

from codeloupe.languages.analyser import (
    Analyser,
    analyser_version,
    ctags_available,
    keywords,
    load_symbols,
    wants_ctags,
)
from codeloupe.languages.detection import binary_language, detect_language, is_generated, languages_matching
from codeloupe.languages.packed import KINDS
from codeloupe.languages.table import language_named

__all__ = [
    "KINDS",
    "Analyser",
    "analyser_version",
    "binary_language",
    "ctags_available",
    "detect_language",
    "is_generated",
    "keywords",
    "language_named",
    "languages_matching",
    "load_symbols",
    "wants_ctags",
]
