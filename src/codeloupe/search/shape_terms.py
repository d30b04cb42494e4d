"""Compiles `ir:` terms. The index narrows by shape terms, and the file's stored symbols decide."""

from collections.abc import Iterator

from codeloupe.engine.plan import Term, every, some
from codeloupe.errors import QueryError
from codeloupe.languages import llvm
from codeloupe.query.tree import Shape
from codeloupe.search.matchers import SpanMatcher
from codeloupe.search.terms import Compiled, Setting
from codeloupe.store.files import StoredFile
from codeloupe.text import Span

IR_LANGUAGES = ("llvm", "mir")


def compile_shape_term(leaf: Shape, setting: Setting) -> Compiled:
    try:
        pattern = llvm.compile_shape(leaf.pattern, ignore_case=setting.ignore_case)
    except QueryError as error:
        span, offset = error.span, leaf.offset
        error.span = None if span is None or offset is None else (offset + span[0], offset + span[1])
        raise

    def find(file: StoredFile) -> Iterator[Span]:
        if file.info.language in IR_LANGUAGES:  # `in:` is for the other terms: `in:run licm ir:load.atomic`.
            yield from pattern.find(file.symbols())

    plan = every(some(Term("shapes", term.decode()) for term in terms) for terms in pattern.need)
    return Compiled(plan, False, SpanMatcher(find))
