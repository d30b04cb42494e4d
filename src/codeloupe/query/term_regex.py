"""Translates the regex of a term, `/ma[a-z]+/`, from Lucene's dialect into that of `re:`.

The result is unanchored, and fits a whole word exactly when Lucene's does. It gains no capital letter, so smart
case reads both alike.
"""

import re

from codeloupe.query.scanner import Scanner
from codeloupe.query.tree import MAX_NESTING

_SPECIAL = frozenset(r"\.+*?()|[]{}^$-&~#")
_WILD = {".": ".", "@": "(?:.*)", "#": r"[^\s\S]"}
_REPEAT = re.compile(r"[?*+]|\{[0-9]+(?:,[0-9]*)?\}")
_NAMED_CLASS = re.compile(r"\\[dDsSwW]")
_CHARACTER = re.compile(r"\\?+(.)", re.DOTALL)
_STRING = re.compile(r'"([^"]*)"')
_INTERVAL = re.compile(r"<([0-9]{1,10})-([0-9]{1,10})>")  # Lucene's bounds are 32-bit
_RANGE_DASH = re.compile(r"-(?=[^\]])")
_BAR, _OPEN, _CLOSE, _CARET, _CLASS_END = (re.compile(re.escape(mark)) for mark in "|()^]")


def translate(source: str) -> str:
    """The `re:` pattern for `source`. The span of a `QueryError` is relative to `source`."""
    scanner = Scanner(source)
    pattern = _alternatives(scanner, 0)
    if scanner.peek():
        raise scanner.error("this ')' in the regex closes nothing", r"Remove it, or write \) for the character.")
    return pattern


def _alternatives(scanner: Scanner, depth: int) -> str:
    pieces = []
    while scanner.peek() not in ("", ")"):
        pieces.append("|" if scanner.take(_BAR) else _repeated(scanner, depth))
    return "".join(pieces)


def _repeated(scanner: Scanner, depth: int) -> str:
    pattern, repeats = _atom(scanner, depth), 0
    while repeat := scanner.take(_REPEAT):
        # Lucene has no lazy repeats: `a+?` is `(a+)?`.
        pattern = (f"(?:{pattern})" if repeats else pattern) + repeat[0]
        repeats += 1
        _check_depth(scanner, depth + repeats)
    return pattern


def _atom(scanner: Scanner, depth: int) -> str:
    start, character = scanner.at, scanner.peek()
    if scanner.take(_OPEN):
        _check_depth(scanner, depth + 1)
        inside = _alternatives(scanner, depth + 1)
        if not scanner.take(_CLOSE):
            raise scanner.error("this '(' in the regex is never closed", r"Add ')', or write \( for it.", start)
        return f"(?:{inside})"
    if character == "[":
        return _character_class(scanner)
    if character in _WILD:
        scanner.at += 1
        return _WILD[character]
    if string := scanner.take(_STRING):
        return f"(?:{''.join(map(_literal, string[1]))})"
    if interval := scanner.take(_INTERVAL):
        return _interval(interval[1], interval[2])
    if character in "&~":
        meaning = "intersection" if character == "&" else "complement"
        raise scanner.error(
            f"Lucene's '{character}' ({meaning}) is not supported in a regex",
            f"Combine terms instead, as in /a.*/ -/.*b/, or write \\{character} for the character.",
        )
    if character in "?*+{":
        raise scanner.error(
            f"this '{character}' in the regex repeats nothing",
            "Write .* for any characters and a{2,3} for a count. For flags and (?:…), use re:/…/.",
        )
    if character in '"<':
        example = '"text"' if character == '"' else "<1-20>"
        raise scanner.error(f"this '{character}' in the regex is incomplete", f"Write {example}, or \\{character}.")
    named = scanner.take(_NAMED_CLASS)
    return named[0] if named else _literal(_character(scanner))


def _character_class(scanner: Scanner) -> str:
    start = scanner.at
    scanner.at += 1
    negation = "^" if scanner.take(_CARET) else ""
    members: list[str] = []
    while not (members and scanner.take(_CLASS_END)):
        if not scanner.peek():
            raise scanner.error("this '[' in the regex is never closed", r"Add ']', or write \[ for it.", start)
        named = scanner.take(_NAMED_CLASS)
        members.append(named[0] if named else _class_member(scanner))
    return f"[{negation}{''.join(members)}]"


def _class_member(scanner: Scanner) -> str:
    start = scanner.at
    low = _character(scanner)
    if not scanner.take(_RANGE_DASH):
        return r"\:" if low == ":" else _literal(low)  # `[:alpha:]` is no named class to Lucene
    high = _character(scanner)
    if high < low:
        raise scanner.error("this range in the regex runs backwards", f"Write {high}-{low}.", start)
    return f"{_literal(low)}-{_literal(high)}"


def _character(scanner: Scanner) -> str:
    found = scanner.take(_CHARACTER)
    if not found:
        raise scanner.error("the regex ends in a backslash", r"Write \\ for a backslash.")
    return found[1]


def _literal(character: str) -> str:
    return "\\" + character if character in _SPECIAL else character


def _check_depth(scanner: Scanner, depth: int) -> None:
    if depth > MAX_NESTING:
        raise scanner.error(f"the regex nests more than {MAX_NESTING} deep", "Remove some groups or repeats.")


def _interval(first: str, second: str) -> str:
    """Numbers between two bounds: of their width if they have the same, else with any leading zeros."""
    low, high = sorted((int(first), int(second)))
    if len(first) == len(second):
        return _same_width(str(low).zfill(len(first)), str(high).zfill(len(first)))
    by_width = (
        _same_width(str(max(low, 10 ** (width - 1) if width > 1 else 0)), str(min(high, 10**width - 1)))
        for width in range(len(str(low)), len(str(high)) + 1)
    )
    return f"(?:0*(?:{'|'.join(by_width)}))"


def _same_width(low: str, high: str) -> str:
    """17 to 42 is 1 then 7 to 9, or 4 then 0 to 2, or 2 to 3 then any digit."""
    rest = len(low) - 1
    zeros, nines = "0" * rest, "9" * rest
    if (low[1:], high[1:]) == (zeros, nines):
        return f"(?:[{low[0]}-{high[0]}]{'[0-9]' * rest})"
    if low[0] == high[0]:
        return f"(?:{low[0]}{_same_width(low[1:], high[1:])})"
    choices = [low[0] + _same_width(low[1:], nines), high[0] + _same_width(zeros, high[1:])]
    if int(high[0]) - int(low[0]) > 1:
        choices.append(_same_width(f"{int(low[0]) + 1}{zeros}", f"{int(high[0]) - 1}{nines}"))
    return f"(?:{'|'.join(choices)})"
