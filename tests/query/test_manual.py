"""The examples and figures in docs/queries.md are true."""

import re
from pathlib import Path

from codeloupe.query import format_query, parse_query
from codeloupe.query.grammar import PREFIXES

MANUAL = (Path(__file__).parents[2] / "docs/queries.md").read_text(encoding="utf-8")


def rows(*headings):
    """The code spans in each row of the tables that have one of these headings."""
    tables = [block.split("\n") for block in MANUAL.split("\n\n") if block.startswith(headings)]
    assert tables
    return [re.findall("`([^`]+)`", row.replace(r"\|", "|")) for table in tables for row in table[2:]]


def test_examples_are_valid_and_need_no_note():
    for example, *_ in rows("| Query |", "| Form |"):
        assert parse_query(example, strict=True).notes == (), example


def test_readings():
    for typed, printed in rows("| Input | Is read as |"):
        assert format_query(parse_query(typed)) == printed


def test_every_prefix_is_described():
    assert [prefix for prefix in PREFIXES if f"{prefix}:" not in MANUAL] == []
