"""Reads input as pasted code: its field clauses keep their meaning, and the rest is exact text.

Each line of the rest is a text of its own, so indentation and line ends do not have to agree with the file's.
"""

import re
from typing import NamedTuple

from codeloupe.query.parser import PREFIX, Conjunction, Level, Parser
from codeloupe.query.scanner import SPACE, definite
from codeloupe.query.terms import straighten
from codeloupe.query.tree import Node, Text
from codeloupe.text.decoding import compose

_FIELD_CLAUSE = re.compile(
    rf"(?<![^{SPACE}])(?:(?:AND|OR|&&|\|\|)[{SPACE}]++)?(?:NOT[{SPACE}]++|[-+!])?{PREFIX.pattern}(?=[^{SPACE}])"
)
_STRING_OR_FIELD_CLAUSE = re.compile(
    rf'(?P<clause>{_FIELD_CLAUSE.pattern})|\\["\\]|"(?:[^"\\\n]|\\.)*+(?:"|(?P<unclosed>))'
)
_ODD_SPACES = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None, "\r": "\n"})


class Pasted(NamedTuple):
    root: Node | None
    settings: dict[str, str]
    has_text: bool


def read_pasted(text: str) -> Pasted:
    """Raises `DefiniteError` if a field clause is malformed."""
    parser, level, has_text = Parser(text), Level(), False
    scanner = parser.scanner
    conjunction: Conjunction | None = None
    while scanner.peek():
        end = _next_field_clause(text, scanner.at)
        for line in straighten(text[scanner.at : end]).translate(_ODD_SPACES).split("\n"):
            if line.strip():
                parser.count_term()
                level.add(conjunction, None, Text(compose(line.strip())))
                conjunction, has_text = None, True
        scanner.at = end
        if scanner.peek():
            conjunction = _read_field_clause(parser, level, conjunction)
    return Pasted(level.node(), parser.settings, has_text)


def _read_field_clause(parser: Parser, level: Level, conjunction: Conjunction | None) -> Conjunction | None:
    """Returns the conjunction that follows the clause."""
    scanner = parser.scanner
    with definite():
        parser.read_clause(level, parser.take_conjunction() or conjunction, "full", 0)
        if not scanner.skip_space() and scanner.peek():
            raise scanner.error(f"unexpected '{scanner.peek()}'", "Put the field's value in quotes, or add a space.")
        start, following = scanner.at, parser.take_conjunction()
        if following and not scanner.peek():
            raise scanner.error("a term is missing after this operator", "Add one, or remove the operator.", start)
    return following


def _next_field_clause(text: str, start: int) -> int:
    """Where the next field clause begins that is not inside a string literal; else the end of `text`."""
    for found in _STRING_OR_FIELD_CLAUSE.finditer(text, start):
        if found["clause"]:
            return found.start()
        if found["unclosed"] is not None:
            clause = _FIELD_CLAUSE.search(text, found.start())
            return clause.start() if clause else len(text)
    return len(text)
