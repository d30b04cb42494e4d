"""Compiles the terms that look at a file's text."""

from collections.abc import Sequence

from codeloupe.engine.plan import EVERYTHING, Between, Field, Near, Plan, Prefix, Scored, every, some
from codeloupe.patterns import compile_pattern
from codeloupe.query.tree import Code, Fuzzy, Phrase, Regex, Text, Wildcard, Word, WordField, WordRange, WordSet
from codeloupe.search.finders import Finder, ProximityFinder, SequenceFinder, WordFinder, code_tokens
from codeloupe.search.matchers import FinderMatcher
from codeloupe.search.symbol_tests import accepts_for
from codeloupe.search.terms import Compiled, Setting, are_whole_terms
from codeloupe.search.word_sets import WordSetFinder, prefix_of, wildcard_parts, wildcard_regex, word_test
from codeloupe.store.narrowing import fields_holding, plan_need, plan_run, plan_words
from codeloupe.text.words import fold, is_word_character, split_words

_NAME_FIELDS: dict[WordField, Field] = {"defs": "defs", "refs": "refs", "calls": "calls"}


def compile_content(leaf: Word | Phrase | Code | WordSet | Text | Regex, setting: Setting) -> Compiled:
    field = "full" if isinstance(leaf, Text | Regex) else leaf.field
    finder, plan, is_exact = read_term(leaf, setting)
    is_exact = is_exact and setting.region is None and (field != "defs" or setting.kinds is None)
    return Compiled(plan, is_exact, FinderMatcher(finder, accepts_for(field, setting)))


def read_term(leaf: Word | Phrase | Code | WordSet | Text | Regex, setting: Setting) -> tuple[Finder, Plan, bool]:
    ignore_case = setting.ignore_case
    match leaf:
        case Text(text):
            pattern = compile_pattern([text], fixed=True, ignore_case=ignore_case, multiline="\n" in text)
            return pattern, plan_need(pattern.need), False
        case Regex(source):
            pattern = compile_pattern([source], ignore_case=ignore_case)
            return pattern, plan_need(pattern.need), False
        case Word(field, word):
            plan = plan_sequence(field, [word], setting)
            is_exact = _terms_of(field, ignore_case)[1] and are_whole_terms(word, fold(word))
            return WordFinder(word, ignore_case=ignore_case), plan, is_exact
        case Phrase(field, words, 0):
            finder = SequenceFinder(words, ignore_case=ignore_case, skips_punctuation=True)
            is_exact = field == "full" and ignore_case and are_whole_terms(*map(fold, words))
            return finder, plan_sequence(field, words, setting), is_exact
        case Phrase(_, words, slop):  # The engines' own sloppy phrases miss matches.
            plan = every(plan_sequence("full", [word], setting) for word in words)
            return ProximityFinder(words, slop, ignore_case=ignore_case), plan, False
        case Code(field, code):
            finder = SequenceFinder(code_tokens(code), ignore_case=ignore_case, skips_punctuation=False)
            return finder, plan_sequence(field, split_words(code), setting), False
    assert not isinstance(leaf, Phrase)
    return _word_set(leaf, ignore_case)


def plan_sequence(field: WordField, words: Sequence[str], setting: Setting) -> Plan:
    """Files with these words in a row, one of them in `field`, scored by how often they occur."""
    if not words:
        return EVERYTHING
    in_text = Scored(plan_run("words", [fold(word) for word in words]), setting.weight)
    names, _ = _terms_of(field, setting.ignore_case)
    if names == "words":
        return in_text
    return every([in_text, some(plan_words(names, [word]) for word in words)])


def _terms_of(field: WordField, ignore_case: bool) -> tuple[Field, bool]:
    """Which terms to look in, and whether they are just the words meant. Only `words` is folded."""
    if field == "full":
        return "words", ignore_case
    return ("words", False) if ignore_case else (_NAME_FIELDS[field], True)


def _word_set(leaf: WordSet, ignore_case: bool) -> tuple[Finder, Plan, bool]:
    if isinstance(leaf, Wildcard) and not all(map(is_word_character, "".join(_literals(leaf)))):
        # No word holds punctuation, so `node->l*` can only mean code with a wildcard in it.
        before, after = (r"\b" * (edge.isascii() and is_word_character(edge)) for edge in _edges(leaf))
        pattern = compile_pattern([before + wildcard_regex(leaf.pattern, r"\w") + after], ignore_case=ignore_case)
        return pattern, plan_need(pattern.need), False

    field, is_exact = _terms_of(leaf.field, ignore_case)
    spelled = fold if field == "words" else str
    fields, prefix = fields_holding(field), prefix_of(leaf)
    if prefix and len(split_words(prefix)) == 1 and are_whole_terms(prefix, spelled(prefix)):
        plan = some(Prefix(each, spelled(prefix)) for each in fields)
        return WordFinder(prefix, ignore_case=ignore_case, is_prefix=True), plan, is_exact

    test = word_test(leaf, ignore_case=ignore_case)
    finder = WordSetFinder(test, ignore_case=ignore_case)
    if isinstance(leaf, Fuzzy) and are_whole_terms(leaf.text, spelled(leaf.text)):
        return finder, some(Near(each, spelled(leaf.text), leaf.distance) for each in fields), is_exact
    if isinstance(leaf, WordRange) and (ignore_case or field != "words"):  # Folding does not keep the order.
        low, high = (None if bound is None else spelled(bound) for bound in (leaf.low, leaf.high))
        if are_whole_terms(low, high) and all(
            split_words(bound) == [bound] for bound in (low, high) if bound is not None
        ):
            ranges = (Between(each, low, high, leaf.includes_low, leaf.includes_high) for each in fields)
            return finder, some(ranges), is_exact
    # The engines' own wildcards and regexes walk the whole dictionary, which takes seconds.
    plan = plan_need(test.need)
    if (
        isinstance(leaf, Wildcard)
        and (head := wildcard_parts(leaf.pattern)[0])[0]
        and are_whole_terms(spelled(head[1]))
    ):
        plan = plan if len(head[1]) < 3 else every([plan, some(Prefix(each, spelled(head[1])) for each in fields)])
    return finder, plan, False


def _literals(leaf: Wildcard) -> list[str]:
    return [part for is_literal, part in wildcard_parts(leaf.pattern) if is_literal]


def _edges(leaf: Wildcard) -> tuple[str, str]:
    """The pattern's first and last character, with a letter in place of a wildcard."""
    sample = "".join(part if is_literal else "x" for is_literal, part in wildcard_parts(leaf.pattern))
    return sample[0], sample[-1]
