"""Chooses the reader for a language, on the way in (`Analyser`) and on the way out (`load_symbols`).

Parsers and NumPy are imported on first use, so that searching never pays for them.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Self

from codeloupe.languages.model import Analysis, Symbols
from codeloupe.languages.packed import PackedSymbols
from codeloupe.languages.table import language_named
from codeloupe.languages.vocabulary import qualifier, reserved_words

if TYPE_CHECKING:
    from codeloupe.languages.readers import Readers

# Raise it whenever a change here would give a stored file other symbols.
_REVISION = 2
# The same for changes that only touch the languages with a grammar.
_QUERIES_REVISION = 2


def _own_reader(language: str) -> ModuleType | None:
    reader = language_named(language).reader
    return import_module(f"{__package__}.{reader}") if reader else None


class Analyser:
    """Reads files' symbols. It keeps parsers and Ctags processes between files, so use one for each thread.

    A file that is too large or too slow for its parser keeps its comments, strings and references, and
    `Analysis.problem` says what it lost.
    """

    def __init__(self) -> None:
        self._readers: Readers | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._readers:
            self._readers.close()

    def analyse(self, language: str, path: str, text: bytes) -> Analysis:
        """The result depends on `language` and `text` alone, so files of equal content may share it."""
        from codeloupe.languages.readers import Readers

        if reader := _own_reader(language):
            analysis: Analysis = reader.analyse(text)
            return analysis
        self._readers = self._readers or Readers()
        return self._readers.analyse(language_named(language), text)


def load_symbols(language: str, packed: bytes) -> Symbols:
    if reader := _own_reader(language):
        symbols: Symbols = reader.load(packed)
        return symbols
    return PackedSymbols(packed, reserved_words(language), qualifier(language))


def keywords(language: str) -> frozenset[bytes]:
    """The words to colour as keywords, outside regions and definitions. Empty where Pygments must colour."""
    return getattr(_own_reader(language), "KEYWORDS", reserved_words(language))


def wants_ctags(language: str) -> bool:
    """Whether this language has definitions only when Universal Ctags is installed."""
    return bool(language_named(language).ctags)


def ctags_available() -> bool:
    from codeloupe.languages.ctags import find_ctags

    return find_ctags() is not None


def analyser_version(language: str) -> str:
    """Changes whenever the same text in this language would get other symbols."""
    if reader := _own_reader(language):
        return f"{_REVISION}.{reader.REVISION}"
    if language_named(language).grammar:
        return f"{_REVISION}.{_QUERIES_REVISION}"
    return f"{_REVISION}+ctags" if wants_ctags(language) and ctags_available() else str(_REVISION)
