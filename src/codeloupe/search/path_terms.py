"""Compiles `path:` terms, which look at `PROJECT/PATH`."""

from collections.abc import Callable, Sequence

from codeloupe.engine.plan import Plan, Prefix, every
from codeloupe.patterns import compile_pattern
from codeloupe.query.tree import Phrase, Wildcard, Word, WordSet
from codeloupe.search.finders import fits_with_slop
from codeloupe.search.matchers import AttributeMatcher
from codeloupe.search.terms import Compiled, Setting, are_whole_terms
from codeloupe.search.word_sets import prefix_of, wildcard_parts, wildcard_regex, word_test
from codeloupe.store.narrowing import plan_need, plan_words
from codeloupe.store.terms import searchable_path, tag
from codeloupe.text.paths import path_words
from codeloupe.text.words import fold


def compile_path(leaf: Word | Phrase | WordSet, setting: Setting) -> Compiled:
    plan, is_exact, test = _read(leaf, setting.ignore_case)
    matcher = AttributeMatcher(
        lambda file: test(searchable_path(file.info.project, file.info.path, folded=setting.ignore_case))
    )
    return Compiled(plan, is_exact and setting.ignore_case, matcher)


def _read(leaf: Word | Phrase | WordSet, ignore_case: bool) -> tuple[Plan, bool, Callable[[str], bool]]:
    if isinstance(leaf, Word):
        return _phrase([leaf.text], 0, ignore_case)
    if isinstance(leaf, Phrase):
        return _phrase(leaf.words, leaf.slop, ignore_case)
    if isinstance(leaf, Wildcard) and any(mark in "./" or mark.isspace() for mark in leaf.pattern):
        return _glob(leaf.pattern, ignore_case)
    words = word_test(leaf, ignore_case=ignore_case)
    prefix = fold(prefix_of(leaf) or "")
    is_exact = bool(prefix) and are_whole_terms(prefix)
    plan = Prefix("path", prefix) if is_exact else plan_need(words.need, "path_trigrams")
    # `path:lib*so` reads as a glob too, which no single word of `libc.so` fits.
    as_glob = _glob(leaf.pattern, ignore_case)[2] if isinstance(leaf, Wildcard) else lambda _: False
    return plan, is_exact, lambda path: any(map(words.accepts, path_words(path))) or as_glob(path)


def _phrase(typed: Sequence[str], slop: int, ignore_case: bool) -> tuple[Plan, bool, Callable[[str], bool]]:
    folded = [fold(word) for word in typed]
    words = folded if ignore_case else list(typed)

    def test(path: str) -> bool:
        have = path_words(path)
        positions = {word: [at for at, other in enumerate(have) if other == word] for word in words}
        return any(fits_with_slop(words, origin, slop, positions) for origin in range(-len(words), len(have)))

    plan = every(plan_words("path", [word]) for word in folded) if slop else plan_words("path", folded)
    return plan, not slop and are_whole_terms(*folded), test


def _glob(glob: str, ignore_case: bool) -> tuple[Plan, bool, Callable[[str], bool]]:
    """A glob fits any run of whole names. A leading `/` ties it to the top of a project, and `**` crosses folders."""
    glob = fold(glob) if ignore_case else glob
    body = wildcard_regex(glob.strip("/"), "[^/]", ".*").replace(r".*\x{2f}", "(?:.*/)?")
    head = "^(?:[^/]*/)?" if glob.startswith("/") else "(?:^|/)"
    pattern = compile_pattern([head + body + ("/" if glob.endswith("/") else "(?:/|$)")])

    def test(path: str) -> bool:
        return bool(pattern.line_ends(path.encode()))

    match wildcard_parts(glob):
        case [(False, "*"), (True, ending)] if ending.rfind(".") == 0 and "/" not in ending:
            return tag("suffix", fold(ending[1:])), True, test
    return plan_need(pattern.need, "path_trigrams"), False, test
