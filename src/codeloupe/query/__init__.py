"""What did the user ask? From text to a tree (`tree`) and back, with no I/O."""

from codeloupe.query.parser import Boxes, exact_query, parse_boxes, parse_query
from codeloupe.query.printer import format_query, quote_regex, quote_text
from codeloupe.query.tree import Query, respects_case

__all__ = [
    "Boxes",
    "Query",
    "exact_query",
    "format_query",
    "parse_boxes",
    "parse_query",
    "quote_regex",
    "quote_text",
    "respects_case",
]
