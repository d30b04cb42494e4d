"""`ast:`: source code of a given shape, in ast-grep's pattern syntax.

The index offers the files that hold the pattern's names and literals, and those are parsed whole, as ast-grep does:
how tree-sitter recovers from a macro may depend on the text around it.
"""

import atexit
import contextlib
import pickle
import signal
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from codeloupe.cancellation import check_may_wait, on_cancel
from codeloupe.engine.plan import Plan, every, some
from codeloupe.errors import QueryError
from codeloupe.languages import language_named
from codeloupe.languages.model import Match
from codeloupe.patterns import Finder, compile_pattern
from codeloupe.search import syntax_worker
from codeloupe.search.matchers import Examination, FinderMatcher
from codeloupe.search.syntax_patterns import GRAMMARS, VARIABLE, Reading, Token, read_pattern
from codeloupe.store.files import StoredFile
from codeloupe.store.terms import plan_need, plan_run, tag
from codeloupe.text import Span
from codeloupe.text.words import fold

MAX_PATTERN_LENGTH = 2000
MAX_FILE_BYTES = 4_000_000
"""A syntax tree takes some fifty times the memory of its text."""
MAX_FILE_S = 10.0
"""Of processor time. tree-sitter reads megabytes in a second, but is quadratic on some text."""

# Matches nest, so whole texts could add up to the square of the file's size.
_BINDING_BYTES = 1000
_NAMED_FILES = 5
_IDLE_WORKERS = 2
_PLAIN_TEXT = {("html", "text"), ("markdown", "inline"), ("yaml", "string_scalar")}
"""Anything at all parses as these, so they count only where `lang:` asks for them."""


def compile_ast(pattern: str, languages: Collection[str] | None = None) -> "SyntaxPattern":
    """`languages` are those that the query allows, if not all. The span of a `QueryError` lies in `pattern`."""
    check_may_wait()
    fragment, indent = pattern.strip(), len(pattern) - len(pattern.lstrip())
    if not 0 < len(fragment) <= MAX_PATTERN_LENGTH:
        message = f"a pattern must have from 1 to {MAX_PATTERN_LENGTH:,} characters"
        raise QueryError(message, span=(0, len(pattern)), hint='For example: ast:"f($A, $$$REST)"')
    asked = sorted(GRAMMARS if languages is None else languages)
    # `lang:c` also means the other files that OpenGrok takes for C, such as yacc's. Nobody expects those to be parsed.
    types = {language_named(language).opengrok for language in asked if language in GRAMMARS} - {"plain"}
    unknown = [each for each in asked if each not in GRAMMARS and language_named(each).opengrok not in types]
    if unknown and unknown == asked:
        hint = f"It reads {', '.join(GRAMMARS)}. For LLVM IR, use like: or ir:."
        raise QueryError(f"'ast:' cannot read {', '.join(unknown)}", span=(0, len(pattern)), hint=hint)

    readings: dict[str, list[Reading]] = {}
    errors: dict[str, QueryError] = {}
    for language in (each for each in asked if each in GRAMMARS):
        try:
            found = read_pattern(fragment, language)
        except QueryError as error:
            errors[language] = error
        else:
            if languages is not None or (language, found[0].kind) not in _PLAIN_TEXT:
                readings[language] = found
    if errors and not readings:
        first, *others = errors.values()
        start, end = first.span or (0, 0)
        message = first.message + "; no other language fits either" * bool(others)
        raise QueryError(message, span=(start + indent, end + indent), hint=first.hint)

    notes = [f"'ast:' cannot read {', '.join(unknown)}."] if unknown else []
    if left_out := [each for each in asked if each in GRAMMARS and each not in readings]:
        notes.append(f"'ast:' leaves out {', '.join(left_out)}, where the pattern is not valid code.")
    return SyntaxPattern(fragment, readings, notes)


class _Need(NamedTuple):
    plan: Plan
    matcher: FinderMatcher


def _need(token: Token) -> _Need:
    if token.is_name:
        return _Need(plan_run("words", [fold(token.text)]), FinderMatcher(Finder.word(token.text, ignore_case=False)))
    finder = compile_pattern([token.text], fixed=True, ignore_case=token.is_keyword)
    return _Need(plan_need(finder.need), FinderMatcher(finder))


class SyntaxPattern:
    """A `Structure`. Its `notes` grow as files are left out."""

    def __init__(self, pattern: str, readings: dict[str, list[Reading]], notes: list[str]) -> None:
        self.notes = notes
        self._readings = readings
        self._variables = [name for name in dict.fromkeys(VARIABLE.findall(pattern)) if name.lstrip("$")[:1].isalpha()]
        self._left_out: dict[str, tuple[int, dict[str, None]]] = {}
        self._tokens = {
            language: frozenset.intersection(*(reading.tokens for reading in each))
            for language, each in readings.items()
        }
        self._needs = {token: _need(token) for token in frozenset[Token]().union(*self._tokens.values())}
        alike: dict[frozenset[Token], list[Plan]] = {}
        for language, tokens in self._tokens.items():
            alike.setdefault(tokens, []).append(tag("lang", language))
        self.plan = some(
            every([some(tags), *(self._needs[token].plan for token in sorted(tokens))])
            for tokens, tags in alike.items()
        )

    @property
    def has_gaps(self) -> bool:
        return bool(self._left_out)

    def find(self, file: StoredFile, timeout_s: float | None) -> Iterator[Match]:
        language = file.info.language
        if language not in self._readings or not file.info.chunks:
            return
        examination = Examination(file, wants_lines=False)
        if not all(self._needs[token].matcher.occurs(examination) for token in self._tokens[language]):
            return
        if len(text := file.text()) > MAX_FILE_BYTES:
            self._leave_out(file, f"files of over {MAX_FILE_BYTES / 1e6:g} MB")
            return
        rules = [reading.rule for reading in self._readings[language]]
        try:
            found = _ask((text, GRAMMARS[language].name, rules, self._variables), timeout_s)
        except _Failure as failure:
            self._leave_out(file, str(failure))
            return
        for (start, end), bound in found:
            line_end = text.find(b"\n", start, end)
            bindings = [(name, _text_at(text, span), span) for name, span in bound]
            yield Match((start, end if line_end < 0 else line_end), [(start, end)], bindings)

    def _leave_out(self, file: StoredFile, which: str) -> None:
        """There is one note for each reason."""
        if which not in self._left_out:
            self._left_out[which] = len(self.notes), {}
            self.notes.append("")
        number, paths = self._left_out[which]
        paths[f"{file.info.project}/{file.info.path}"] = None
        more = f" and {len(paths) - _NAMED_FILES:,} more" if len(paths) > _NAMED_FILES else ""
        self.notes[number] = f"'ast:' leaves out {which}: {', '.join(list(paths)[:_NAMED_FILES])}{more}."


def _text_at(text: bytes, span: Span | None) -> str:
    start, end = span or (0, 0)
    return text[start : min(end, start + _BINDING_BYTES)].decode(errors="ignore") + "…" * (end - start > _BINDING_BYTES)


class _Failure(Exception):
    """Says what kind of file could not be searched."""


_idle: list["subprocess.Popen[bytes]"] = []


def _ask(question: Sequence[object], timeout_s: float | None) -> list[syntax_worker.Found]:
    """Runs `syntax_worker.find` in a process that no other thread is using."""
    if timeout_s is not None and timeout_s <= 0:
        raise TimeoutError
    worker = _take_worker()
    assert worker.stdin and worker.stdout
    try:
        with on_cancel(worker.kill):
            pickle.dump((timeout_s, MAX_FILE_S, question), worker.stdin)
            worker.stdin.flush()
            found: list[syntax_worker.Found] = pickle.load(worker.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        status = _end(worker)
        if status == -signal.SIGALRM:
            raise TimeoutError from None
        is_slow = status == -signal.SIGPROF
        raise _Failure(
            f"files that take over {MAX_FILE_S:g} s" if is_slow else "files on which ast-grep fails"
        ) from None
    except BaseException:
        _end(worker)
        raise
    if len(_idle) < _IDLE_WORKERS:
        _idle.append(worker)
    else:
        _end(worker)
    return found


def _take_worker() -> "subprocess.Popen[bytes]":
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).poll() is not None:
            _end(worker)
        return worker
    command = [sys.executable, "-P", syntax_worker.__file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _end(worker: "subprocess.Popen[bytes]") -> int:
    with contextlib.suppress(OSError), worker:
        worker.kill()
    return worker.wait()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())
