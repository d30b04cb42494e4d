"""Compiles names that are more than a word: `refs:%incdec.ptr`, `defs:llvm.memcpy*`, `defs:Shape.area`.

In LLVM IR such a name is matched whole, with or without its sigil. Elsewhere it is punctuated code or, in
`defs`, the several names that OpenGrok would read in it.
"""

from collections.abc import Iterator

from codeloupe.engine.plan import every, some
from codeloupe.patterns import compile_pattern
from codeloupe.query.tree import Code, Name, Wildcard, Word
from codeloupe.search.content_terms import compile_content, plan_sequence
from codeloupe.search.matchers import FinderMatcher, SpanMatcher, TextMatcher
from codeloupe.search.shape_terms import IR_LANGUAGES
from codeloupe.search.symbol_tests import accepts_for
from codeloupe.search.terms import Compiled, Setting
from codeloupe.search.word_sets import wildcard_parts, wildcard_regex
from codeloupe.store.files import StoredFile
from codeloupe.store.narrowing import plan_need
from codeloupe.store.terms import tag
from codeloupe.text import Span
from codeloupe.text.words import is_word_character, split_words

_SIGILS = "%@!#$^"


def is_name_pattern(leaf: Wildcard) -> bool:
    literals = "".join(part for is_literal, part in wildcard_parts(leaf.pattern) if is_literal)
    return leaf.field in ("defs", "refs", "calls") and not all(map(is_word_character, literals))


def compile_name(leaf: Name | Wildcard, setting: Setting) -> Compiled:
    typed = leaf.text if isinstance(leaf, Name) else leaf.pattern
    sigil, bare = _split(typed)
    if isinstance(leaf, Name):
        pattern = compile_pattern([bare], fixed=True, ignore_case=setting.ignore_case)
        ir_plan = plan_sequence(leaf.field, split_words(bare), setting)
        elsewhere = compile_content(Code(leaf.field, typed), setting)
        parts = split_words(bare) if leaf.field == "defs" and not sigil else []
    else:
        pattern = compile_pattern([wildcard_regex(bare, r"[-\w.$]")], ignore_case=setting.ignore_case)
        ir_plan = plan_need(pattern.need)
        elsewhere, parts = compile_content(leaf, setting), []
    several = [compile_content(Word("defs", part), setting) for part in parts]
    accepts = accepts_for(leaf.field, setting)

    def in_ir(file: StoredFile) -> Iterator[Span]:
        text = file.text()
        for start, _ in FinderMatcher(pattern).spans(file):
            if span := file.symbols().name_at(text, start):
                name = text[span[0] : span[1]]
                own_sigil, own_bare = _split(name.decode())
                # A label is defined without its `%`.
                fits = sigil in ("", own_sigil or "%") and pattern.matches_whole(own_bare.encode())
                if fits and all(accept(file, span[0], name) for accept in accepts):
                    yield span

    def find(file: StoredFile) -> Iterator[Span]:
        if file.info.language in IR_LANGUAGES:
            yield from in_ir(file)
        elif found := _spans(elsewhere, file):
            yield from found
        elif all(each := [_spans(part, file) for part in several]):
            yield from (span for spans in each for span in spans)

    in_ir_files = every([ir_plan, some(tag("lang", language) for language in IR_LANGUAGES)])
    as_several = [every(part.plan for part in several)] if several else []
    return Compiled(some([in_ir_files, elsewhere.plan, *as_several]), False, SpanMatcher(find))


def _split(name: str) -> tuple[str, str]:
    """The sigil, if any, and the rest without its quotes."""
    sigil = name[0] if len(name) > 1 and name[0] in _SIGILS else ""
    bare = name[len(sigil) :]
    return sigil, bare[1:-1] if len(bare) > 2 and bare[0] == bare[-1] == '"' else bare


def _spans(compiled: Compiled, file: StoredFile) -> list[Span]:
    assert isinstance(compiled.matcher, TextMatcher)
    return list(compiled.matcher.spans(file))
