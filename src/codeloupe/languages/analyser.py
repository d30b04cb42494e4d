"""Chooses the reader for a language, on the way in (`Analyser`) and on the way out (`load_symbols`).

Parsers and NumPy are imported on first use, so that searching never pays for them.
"""

import time
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Self

from codeloupe.languages.codec.reader import PackedSymbols
from codeloupe.languages.model import Analysis, FileSymbols, Symbols
from codeloupe.languages.registry import Language, language_named
from codeloupe.languages.rules.lexical import lex_regions, qualifier, reserved_words

if TYPE_CHECKING:
    from codeloupe.languages.ctags import Ctags
    from codeloupe.languages.treesitter import Grammar

# The C reader needs about 12 bytes of memory for each byte of a register header, and Linux has one of 24 MB.
LARGEST_C_BYTES = 48 << 20
# A syntax tree takes up to 100 times its text.
LARGEST_PARSED_BYTES = 4 << 20
# Ten times what the largest ordinary files take, so that the result hardly ever depends on the machine.
TIME_LIMIT_S = 20.0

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
        self._ctags: Ctags | None = None
        self._grammars: dict[str, Grammar] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._ctags:
            self._ctags.close()

    def analyse(self, language: str, path: str, text: bytes) -> Analysis:
        """The result depends on `language` and `text` alone, so files of equal content may share it."""
        from codeloupe.languages.codec.writer import encode
        from codeloupe.languages.ctags import CtagsError

        if reader := _own_reader(language):
            analysis: Analysis = reader.analyse(text)
            return analysis
        row = language_named(language)
        try:
            found = self._read(row, text)
        except TimeoutError:
            found = _lexed(row, text, f"parsing took over {TIME_LIMIT_S:.0f} s")
        except CtagsError as error:
            found = _lexed(row, text, str(error))
        return encode(text, found, reserved_words(language))

    def _read(self, language: Language, text: bytes) -> FileSymbols:
        from codeloupe.languages.cfamily import read_c_family
        from codeloupe.languages.ctags import Ctags, find_ctags
        from codeloupe.languages.treesitter import Grammar

        is_c = language.name in ("c", "cpp")
        program = find_ctags() if language.ctags else None
        limit = LARGEST_C_BYTES if is_c else LARGEST_PARSED_BYTES
        if len(text) > limit and (is_c or language.grammar or program):
            return _lexed(language, text, f"the file is over {limit >> 20} MiB")
        if language.grammar and language.name not in self._grammars:
            self._grammars[language.name] = Grammar(language)
        deadline = time.thread_time() + TIME_LIMIT_S
        if language.grammar:
            return self._grammars[language.name].read(text, deadline)
        if is_c:
            return read_c_family(text, is_cpp=language.name == "cpp", deadline=deadline)
        found = FileSymbols(lex_regions(language.lexis, text))
        if program and text:
            self._ctags = self._ctags or Ctags(program)
            found.definitions = self._ctags.definitions(language.ctags, text, TIME_LIMIT_S)
        return found


def _lexed(language: Language, text: bytes, cause: str) -> FileSymbols:
    return FileSymbols(lex_regions(language.lexis, text), problem=f"no definitions or calls: {cause}")


def restore_analysis(language: str, text: bytes, packed: bytes) -> Analysis:
    """A file's `Analysis`, but for its `problem`, from its stored symbols. No parser runs, and Ctags is not needed."""
    from codeloupe.languages.codec.writer import encode
    from codeloupe.languages.llvm.analysis import restore

    if language_named(language).reader == "llvm":
        return restore(text, packed)
    return encode(text, PackedSymbols(packed).word_sources(text), keywords(language))._replace(packed=packed)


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
