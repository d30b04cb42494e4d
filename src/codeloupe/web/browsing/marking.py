"""Marks a query's matches in a line that is already HTML."""

import re
from collections.abc import Sequence
from html import escape, unescape

_TAG = re.compile("(<[^>]*>)")


def with_marks(markup: str, spans: Sequence[tuple[int, int]]) -> str:
    """`spans` count code points of the line's text. A match that crosses elements is a `mark`, then `mark.more`s."""
    parts, pending, at = _TAG.split(markup), list(reversed(spans)), 0
    for number in range(0, len(parts), 2):
        if not pending:
            break
        text = unescape(parts[number])
        pieces, done = [], 0
        while pending and text and pending[-1][0] < at + len(text):
            start, end = (edge - at for edge in pending[-1])
            tag = '<mark class="more">' if start < 0 else "<mark>"
            start = max(start, 0)
            pieces += _escaped(text[done:start]), tag, _escaped(text[start:end]), "</mark>"
            done = end
            if end > len(text):
                break
            pending.pop()
        if pieces:
            parts[number] = "".join([*pieces, _escaped(text[done:])])
        at += len(text)
    return "".join(parts)


def _escaped(text: str) -> str:
    return escape(text, quote=False).replace("\r", "&#13;")
