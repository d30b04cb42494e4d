"""Runs the reader that a language's row asks for, within limits, and falls back to the lexer."""

import time

from codeloupe.languages.building import build_analysis
from codeloupe.languages.cfamily import read_c_family
from codeloupe.languages.ctags import Ctags, CtagsError, find_ctags
from codeloupe.languages.findings import Findings
from codeloupe.languages.grammars import Grammar
from codeloupe.languages.lexing import lex_regions
from codeloupe.languages.model import Analysis
from codeloupe.languages.table import Language
from codeloupe.languages.vocabulary import reserved_words

# The C reader needs about 12 bytes of memory for each byte of a register header, and Linux has one of 24 MB.
LARGEST_C_BYTES = 48 << 20
# A syntax tree takes up to 100 times its text.
LARGEST_PARSED_BYTES = 4 << 20
# Ten times what the largest ordinary files take, so that the result hardly ever depends on the machine.
TIME_LIMIT_S = 20.0


class Readers:
    def __init__(self) -> None:
        program = find_ctags()
        self._ctags = Ctags(program) if program else None
        self._grammars: dict[str, Grammar] = {}

    def close(self) -> None:
        if self._ctags:
            self._ctags.close()

    def analyse(self, language: Language, text: bytes) -> Analysis:
        try:
            found = self._read(language, text)
        except TimeoutError:
            found = _lexed(language, text, f"parsing took over {TIME_LIMIT_S:.0f} s")
        except CtagsError as error:
            found = _lexed(language, text, str(error))
        return build_analysis(
            text,
            regions=found.regions,
            definitions=found.definitions,
            local_definitions=found.local_definitions,
            calls=found.calls,
            namesakes=found.namesakes,
            imports=found.imports,
            keywords=reserved_words(language.name),
            problem=found.problem,
        )

    def _read(self, language: Language, text: bytes) -> Findings:
        is_c = language.name in ("c", "cpp")
        limit = LARGEST_C_BYTES if is_c else LARGEST_PARSED_BYTES
        if len(text) > limit and (is_c or language.grammar or (language.ctags and self._ctags)):
            return _lexed(language, text, f"the file is over {limit >> 20} MiB")
        if language.grammar and language.name not in self._grammars:
            self._grammars[language.name] = Grammar(language)
        deadline = time.thread_time() + TIME_LIMIT_S
        if language.grammar:
            return self._grammars[language.name].read(text, deadline)
        if is_c:
            return read_c_family(text, is_cpp=language.name == "cpp", deadline=deadline)
        found = Findings(lex_regions(language.lexis, text))
        if language.ctags and self._ctags and text:
            found.definitions = self._ctags.definitions(language.ctags, text, TIME_LIMIT_S)
        return found


def _lexed(language: Language, text: bytes, cause: str) -> Findings:
    return Findings(lex_regions(language.lexis, text), problem=f"no definitions or calls: {cause}")
