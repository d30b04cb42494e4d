"""From what a matching line must contain to the files that may hold one."""

from collections.abc import Callable

from codeloupe.engine.plan import EVERYTHING, Field, Plan, Run, Term, every, some
from codeloupe.patterns.need import AllOf, AnyOf, Bounded, Need, Streak
from codeloupe.store.terms import is_constant, streak_tag, trigram_term, trigrams, word_term
from codeloupe.text.words import word_spans

# Past this many, a literal's trigrams and words cost more to look up than they rule out.
_MOST_TRIGRAMS = 32
_MOST_WORDS = 16


def plan_need(need: Need, field: Field = "trigrams") -> Plan:
    """Every file whose text (or path, for `path_trigrams`) has `need`, and probably few others."""

    def plan_leaf(leaf: Need) -> Plan:
        if isinstance(leaf, str):
            return _plan_literal(leaf, field)
        if isinstance(leaf, Streak) and field == "trigrams":
            return streak_tag(*leaf)
        if isinstance(leaf, Bounded) and field == "trigrams":
            in_ascii = _plan_groups(leaf.need, _plan_bounded)
            return some([in_ascii, plan_leaf(Streak("foreign", 1))])
        return EVERYTHING

    return _plan_groups(need, plan_leaf)


def _plan_groups(need: Need, plan_leaf: Callable[[Need], Plan]) -> Plan:
    if not isinstance(need, AllOf | AnyOf):
        return plan_leaf(need)
    parts = [_plan_groups(part, plan_leaf) for part in need.parts]
    return every(parts) if isinstance(need, AllOf) else some(parts)


def plan_run(field: Field, words: list[str]) -> Term | Run:
    """These words, one after the other, in a field with positions."""
    terms = tuple(word_term(word.encode()).decode() for word in words)
    return Term(field, terms[0]) if len(terms) == 1 else Run(field, terms)


def plan_words(field: Field, words: list[str]) -> Plan:
    """As `plan_run`, and for one word in any field."""
    if field == "principal" and words[0].isascii() and is_constant((upper := words[0].upper()).encode()):
        return some([plan_run(field, words), Term("defs", upper)])
    return some([plan_run(each, words) for each in fields_holding(field)])


def fields_holding(field: Field) -> tuple[Field, ...]:
    """Where the words of a field are listed. No file lists one in two of them."""
    return ("refs", "defs") if field == "refs" else (field,)


def _plan_literal(literal: str, field: Field) -> Plan:
    words = _inner_words(literal) if field == "trigrams" else []
    implied = set(trigrams("\n".join(words)))
    grams = [trigram for trigram in trigrams(literal) if trigram not in implied]
    step = -(-len(grams) // _MOST_TRIGRAMS) or 1
    return every([*(Term(field, trigram_term(trigram)) for trigram in grams[::step]), _plan_inner(words)])


def _inner_words(literal: str) -> list[str]:
    """Large files hold nearly every trigram, but few of them hold `b` of `a.b(c` as a word."""
    return [literal[start:end] for start, end in word_spans(literal) if start > 0 and end < len(literal)][:_MOST_WORDS]


def _plan_bounded(literal: Need) -> Plan:
    return _plan_inner(_inner_words(literal)) if isinstance(literal, str) else EVERYTHING


def _plan_inner(words: list[str]) -> Plan:
    return plan_run("words", words) if words else EVERYTHING
