"""Where are the definitions, references, comments and strings?"""

from codeloupe._core import KINDS
from codeloupe.languages.analyser import (
    Analyser,
    analyser_version,
    ctags_available,
    has_facts,
    keywords,
    lit_terms,
    load_symbols,
    reads_calls,
    restore_analysis,
    wants_ctags,
)
from codeloupe.languages.registry import (
    IR_LANGUAGES,
    binary_language,
    detect_language,
    is_generated,
    language_named,
    languages_matching,
)

__all__ = [
    "IR_LANGUAGES",
    "KINDS",
    "Analyser",
    "analyser_version",
    "binary_language",
    "ctags_available",
    "detect_language",
    "has_facts",
    "is_generated",
    "keywords",
    "language_named",
    "languages_matching",
    "lit_terms",
    "load_symbols",
    "reads_calls",
    "restore_analysis",
    "wants_ctags",
]
