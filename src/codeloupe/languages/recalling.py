"""A file's `Analysis` again, from its text and its stored symbols. No parser runs, and Ctags need not be installed.

An index keeps only `Analysis.packed`. The word lists and the shape terms follow from that.
"""

from itertools import islice

from codeloupe.languages.analyser import keywords
from codeloupe.languages.building import build_analysis
from codeloupe.languages.llvm.shapes import Shapes
from codeloupe.languages.llvm.stored import Section, Sections
from codeloupe.languages.model import Analysis
from codeloupe.languages.packed import KINDS, PackedSymbols
from codeloupe.languages.table import language_named
from codeloupe.text.words import spaced_words


def recall_analysis(language: str, text: bytes, packed: bytes) -> Analysis:
    """All but `problem`, which the manifest keeps."""
    if language_named(language).reader == "llvm":
        return _recall_ir(text, packed)
    return _StoredSpans(packed).analysis(text, keywords(language))._replace(packed=packed)


def _recall_ir(text: bytes, packed: bytes) -> Analysis:
    sections = Sections(packed)
    symbols = _StoredSpans(sections.raw(Section.COMMON))
    common = symbols.analysis(text, frozenset())
    edges = [0, *(edge for start, end, _ in symbols.regions(0, len(text)) for edge in (start, end)), len(text)]
    code = b" ".join([text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)])
    references = {*spaced_words(b" ".join(set(code.split()))).split(), *common.definitions}
    return common._replace(packed=packed, references=references, shapes=_StoredShapes(sections).terms())


class _StoredSpans(PackedSymbols):
    def analysis(self, text: bytes, reserved: frozenset[bytes]) -> Analysis:
        """With true word lists. What it packs lacks all that they do not depend on."""
        return build_analysis(
            text,
            regions=list(self.regions(0, len(text))),
            definitions=[
                (start, start + length, KINDS[kind >> 1], start, start, start, -1, bool(kind & 1))
                for start, length, kind, *_ in self._definitions.rows(0, None)
            ],
            local_definitions=[
                (start, start + length, KINDS[kind], start, start, start, start)
                for start, length, kind, *_ in self._locals.rows(0, None)
            ],
            calls=[(start, start + length) for start, length in self._calls.rows(0, None)],
            keywords=reserved,
        )


class _StoredShapes(Shapes):
    """Undoes `Shapes.sections`, as far as `Shapes.terms` needs."""

    def __init__(self, sections: Sections) -> None:
        lines = (line.split(b"\t", 3) for line in sections.lines(Section.HEADS))
        heads = [(opcode, tuple(flags.split()), type_, callee) for opcode, flags, type_, callee in lines]
        # Flags are stored with all that they imply, so two lines may be one head.
        self._heads = {head: number for number, head in enumerate(dict.fromkeys(heads))}
        self._head_of = [self._heads[heads[line]] for line in sections.numbers(Section.HEAD_OF)]
        leaves = sections.lines(Section.LEAVES)
        self._leaves = {leaf: number for number, leaf in enumerate(dict.fromkeys(leaves))}
        codes = iter(sections.numbers(Section.OPERANDS))
        self._operands = [
            [
                ~self._leaves[leaves[code >> 1]] if code & 1 else user + (code >> 2) * (1 if code & 2 else -1)
                for code in islice(codes, count)
            ]
            for user, count in enumerate(sections.numbers(Section.COUNTS))
        ]
