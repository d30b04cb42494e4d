"""Reads what a page's address asks for: OpenGrok's parameters and cookies, and the switches of our one box."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from starlette.requests import Request

from codeloupe.query import Query, format_query, parse_boxes, parse_query, quote_regex, quote_text

BOXES = ("full", "defs", "refs", "path", "hist", "type")
_BREAKS = re.compile("[\t\r\n\f]+")


@dataclass(frozen=True)
class Boxes:
    texts: Mapping[str, str]
    """The boxes that hold anything."""
    mode: str | None
    """`exact` or `regex` if `full` is to be taken so."""
    match_case: bool

    def query(self) -> Query:
        texts = {box: text if box == "full" else _BREAKS.sub(" ", text) for box, text in self.texts.items()}
        if self.mode and "full" in texts:
            texts["full"] = (quote_text if self.mode == "exact" else quote_regex)(texts["full"])
        query = parse_query(texts["full"]) if list(texts) == ["full"] else parse_boxes(texts)
        return replace(query, case="yes") if self.match_case else query

    def as_one_box(self) -> str:
        """A `full` that finds the same lines by itself."""
        if list(self.texts) == ["full"] and not self.mode and not self.match_case:
            return self.texts["full"]
        return format_query(self.query())


def boxes_of(request: Request) -> Boxes:
    given = request.query_params
    mode = given.get("mode") if given.get("mode") in ("exact", "regex") else None
    texts = {box: given.get(box, "") for box in BOXES}
    texts["full"] = texts["full"] or given.get("q", "")
    texts = {box: text for box, text in texts.items() if (text if mode and box == "full" else text.strip())}
    return Boxes(texts, mode, given.get("case") == "yes")
