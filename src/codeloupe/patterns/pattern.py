"""A compiled pattern, and the calls that make one.

Text is valid UTF-8 with LF line ends. Its last line may lack the LF, and no line follows a final LF. All errors are
raised when a pattern is made; its programs and plans are then built on first use.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from codeloupe.errors import QueryError
from codeloupe.patterns.literals import bounded_literals, required_literals
from codeloupe.patterns.need import Need, all_of, any_of
from codeloupe.patterns.parser import Parser, line_break_error
from codeloupe.patterns.prefilter import Prefilter
from codeloupe.patterns.program import MAX_SIZE, Program, size
from codeloupe.patterns.tree import Alternation, Assertion, CharacterClass, Concatenation, Literal, Node, Repeat, leaves
from codeloupe.text.decoding import compose
from codeloupe.text.words import fold

# Each alternative is a query of its own to the index. This many hold a digit, or four two-way choices.
_MAX_NEED_ALTERNATIVES = 16
_LF = 10


class Pattern:
    """Made by `compile_pattern`. Threads may share one. `multiline` is false unless a match can cross lines."""

    def __init__(self, tree: Node, *, whole_word: bool, multiline: bool) -> None:
        self.multiline = multiline
        self._tree = tree
        self._whole_word = whole_word
        self._has_unicode_program = whole_word or any(
            isinstance(leaf, CharacterClass) and leaf.named for leaf in leaves(tree)
        )
        plain = isinstance(tree, Literal) and not (tree.ignore_case or whole_word)
        self._plain_text = tree.text.encode() if plain and isinstance(tree, Literal) else b""
        self._programs: dict[tuple[bool, bool], Program] = {}

    @cached_property
    def need(self) -> Need:
        """What every matching line (or text, if `multiline`) contains."""
        tree = self._tree
        if isinstance(tree, Alternation) and any(map(_may_have_streak, tree.parts)):
            return any_of(map(self._need_of, tree.parts))
        return self._need_of(tree)

    def _need_of(self, tree: Node) -> Need:
        needs = [required_literals(tree, fold, _MAX_NEED_ALTERNATIVES)]
        if self._whole_word or any(isinstance(leaf, Assertion) for leaf in leaves(tree)):
            # What lies around a whole word is no word character, so no word runs across either end.
            edged = Concatenation([Assertion(r"\b"), tree, Assertion(r"\b")]) if self._whole_word else tree
            needs.append(bounded_literals(edged, fold, _MAX_NEED_ALTERNATIVES))
        if _may_have_streak(tree):
            from codeloupe.patterns.streaks import required_streaks

            needs += required_streaks(tree, multiline=self.multiline)
        return all_of(needs)

    def line_ends(self, text: bytes) -> list[int]:
        """For each line that a match touches, in order, the offset of its LF, or `len(text)` if it has none."""
        if self.multiline:
            return self._touched_line_ends(text)
        decided = self._prefilter.decides and not self._whole_word
        ends = self._prefilter.line_ends(text, None if decided else self._matches_line)
        return self._scan(text) if ends is None else ends

    def spans(self, text: bytes, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
        """The byte spans of the matches in `text[start:end]`, which is whole lines, with or without the last LF.

        As in ripgrep, empty matches count, except directly after another match.
        """
        end = len(text) if end is None else end
        if plain := self._plain_text:
            while (found := text.find(plain, start, end)) >= 0:
                start = found + len(plain)
                yield found, start
            return
        search = self._program(self._is_loose_right(text[start:end]), exact_spans=self._whole_word).search
        last_start = end - 1 if end > start and text[end - 1] == _LF else end
        previous_end = -1
        while start <= last_start:
            found, start = search(text, start, end)[-1]
            if not 0 <= found <= last_start:
                return
            if found < start:
                yield found, start
                previous_end = start
            else:
                if found != previous_end and not _is_inside_character(text, found):
                    yield found, found
                start += 1

    def matches_whole(self, word: bytes) -> bool:
        program = self._program(self._is_loose_right(word), exact_spans=self._whole_word)
        return program.match_whole(word, 0, len(word))[-1] == (0, len(word))

    @cached_property
    def _prefilter(self) -> Prefilter:
        return Prefilter(self._tree)

    def _is_loose_right(self, text: bytes) -> bool:
        return not self._has_unicode_program or text.isascii()

    def _program(self, loose: bool, exact_spans: bool = False) -> Program:
        program = self._programs.get((loose, exact_spans))
        if program is None:
            program = self._programs[loose, exact_spans] = Program(
                self._tree,
                loose=loose,
                multiline=self.multiline,
                whole_word=self._whole_word,
                exact_spans=exact_spans,
            )
        return program

    def _matches_line(self, line: bytes) -> bool:
        if self._program(loose=True).search(line, 0, len(line))[0][0] < 0:
            return False
        return self._is_loose_right(line) or self._program(loose=False).search(line, 0, len(line))[0][0] >= 0

    def _scan(self, text: bytes) -> list[int]:
        if not text:
            return []
        search, find = self._program(loose=True).search, text.find
        last_end = len(text) - (text[-1] == _LF)
        ends = []
        end = -1
        while end < last_end and (match_end := search(text, end + 1, last_end)[0][1]) >= 0:
            end = find(b"\n", match_end)
            if end < 0:
                end = last_end
            ends.append(end)
        if not ends or self._is_loose_right(text):
            return ends
        lines = ((end, text[text.rfind(b"\n", 0, end) + 1 : end]) for end in ends)
        return [end for end, line in lines if line.isascii() or self._matches_line(line)]

    def _touched_line_ends(self, text: bytes) -> list[int]:
        ends = []
        end = -1
        for start, stop in self.spans(text) if text else ():
            while end < max(start, stop - 1):
                end = text.find(b"\n", max(start, end + 1))
                if end < 0:
                    end = len(text)
                ends.append(end)
        return ends


def compile_pattern(
    sources: Sequence[str],
    *,
    fixed: bool = False,
    ignore_case: bool = False,
    smart_case: bool = False,
    whole_word: bool = False,
    whole_line: bool = False,
    multiline: bool = False,
) -> Pattern:
    """A pattern that matches wherever one of `sources` does: regexes, or exact text if `fixed`.

    `smart_case` ignores case if the sources spell out characters and none is a capital. Without `multiline` no match
    crosses a line, and a source that asks for a line break is an error. An error's span lies in the source at fault.
    """
    if smart_case and not ignore_case:
        spelled = "".join(_read(source, fixed=fixed, multiline=multiline)[1] for source in sources)
        ignore_case = bool(spelled) and not any(map(str.isupper, spelled))
    parts = [_read(source, fixed=fixed, ignore_case=ignore_case, multiline=multiline)[0] for source in sources]
    tree = parts[0] if len(parts) == 1 else Alternation(parts)
    if size(tree) > MAX_SIZE:
        raise QueryError(
            f"the pattern is too big: it compiles to more than {MAX_SIZE:,} instructions",
            span=(0, len(sources[0])) if len(sources) == 1 else None,
            hint=r"Lower its counts, or use ASCII classes such as [[:word:]] and [0-9] in place of \w and \d.",
        )
    if whole_line:
        tree = Concatenation([Assertion("^"), tree, Assertion("$")])
    multiline = multiline and any(map(_sees_past_a_line, leaves(tree)))
    return Pattern(tree, whole_word=whole_word and not whole_line, multiline=multiline)


def check_regex(source: str) -> None:
    """Raises a QueryError, with a span in `source`, unless it is a regex that can be run over single lines."""
    compile_pattern([source], ignore_case=True)


def has_capital(source: str) -> bool:
    r"""Whether the regex spells out a capital letter. `\S` and `\p{Lu}` do not; `[A-Z]` and `\x41` do."""
    return any(map(str.isupper, _read(source, multiline=True)[1]))


def _read(source: str, *, fixed: bool = False, ignore_case: bool = False, multiline: bool) -> tuple[Node, str]:
    """The tree of `source` with its accents composed, as those of every text are, and the characters it spells out."""
    try:
        source.encode()
    except UnicodeEncodeError as error:
        hint = "Files are searched as Unicode text whatever their encoding, so type the character itself."
        raise QueryError("the pattern is not valid UTF-8", span=(error.start, error.end), hint=hint) from None
    composed = compose(source)
    if fixed:
        if not multiline and (at := source.find("\n")) >= 0:
            raise line_break_error((at, at + 1))
        return Literal(composed, ignore_case), composed
    if composed != source:
        Parser(source, multiline=multiline).parse()  # so that an error points into the source as it was given
    parser = Parser(composed, ignore_case=ignore_case, multiline=multiline)
    return parser.parse(), "".join(parser.characters)


def _may_have_streak(node: Node) -> bool:
    """Whether a match must hold what its trigrams say little about: a member of a class, or a counted repetition."""
    if isinstance(node, Repeat):
        return node.least > 1 or (node.least == 1 and _may_have_streak(node.part))
    if isinstance(node, Concatenation | Alternation):
        return any(map(_may_have_streak, node.parts))
    return isinstance(node, CharacterClass)


def _sees_past_a_line(leaf: Literal | CharacterClass | Assertion) -> bool:
    if isinstance(leaf, Literal):
        return "\n" in leaf.text
    if isinstance(leaf, Assertion):
        return leaf.symbol in (r"\A", r"\z")
    if any(low <= _LF <= high for low, high in leaf.ranges):
        return not leaf.negated
    return leaf.negated or any(name not in (r"\w", r"\d") for name in leaf.named)


def _is_inside_character(text: bytes, offset: int) -> bool:
    return offset < len(text) and 0x80 <= text[offset] < 0xC0
