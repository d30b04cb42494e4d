"""Reads what a page's address asks for: OpenGrok's parameters and cookies, and the switches of our one box."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast, get_args
from urllib.parse import quote, unquote_plus

from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import QueryError
from codeloupe.query import Query, parse_boxes, parse_query, quote_regex, quote_text
from codeloupe.search.executor import PAGE_FILES, Sort
from codeloupe.store.reader import Place
from codeloupe.web.site import groups_of, reader_of
from codeloupe.web.urls import place_of, urls_of

BOXES = {
    "full": "Full Search",
    "defs": "Definition",
    "refs": "Symbol",
    "path": "File Path",
    "hist": "History",
    "type": "Type",
}
MOST_FILES = 1000
"""On one page."""

_BREAKS = re.compile("[\t\r\n\f]+")
_PROJECT_COOKIE, _SORT_COOKIE = "OpenGrokProject", "OpenGrokSorting"
# Browsers drop a cookie of over 4 kB, and would then go on sending the one before.
_MOST_COOKIE_CHARACTERS = 3800


@dataclass(frozen=True)
class Boxes:
    texts: Mapping[str, str]
    """The boxes that hold anything."""
    mode: str | None
    """`exact` or `regex` if `full` is to be taken so."""
    match_case: bool

    def query(self) -> Query:
        texts = self._as_parsed()
        query = parse_query(texts["full"]) if list(texts) == ["full"] else parse_boxes(texts)
        return replace(query, case="yes") if self.match_case else query

    def text_at_fault(self, error: QueryError) -> str:
        """The text that the span of an error from `query()`, or from searching for it, points into."""
        box = next((box for box, label in BOXES.items() if error.message.startswith(f"{label}: ")), "full")
        try:
            return self._as_parsed().get(box, "")
        except QueryError:
            return self.texts["full"]

    def parameters(self, boxes: Iterable[str] = BOXES) -> dict[str, Any]:
        """For `url(...)`."""
        texts = {box: self.texts.get(box) for box in boxes}
        return {**texts, "mode": self.mode, "case": "yes" if self.match_case else None}

    def marking(self) -> dict[str, Any]:
        """As much of `parameters()` as a page needs to mark the same lines of one file."""
        boxes = [box for box in ("full", "defs", "refs") if box in self.texts]
        return self.parameters(boxes) if boxes else {}

    def _as_parsed(self) -> dict[str, str]:
        texts = {box: text if box == "full" else _BREAKS.sub(" ", text) for box, text in self.texts.items()}
        if self.mode and "full" in texts:
            texts["full"] = (quote_text if self.mode == "exact" else quote_regex)(texts["full"])
        return texts


@dataclass(frozen=True, kw_only=True)
class Asked:
    """A search, as an address and its cookies ask for it."""

    boxes: Boxes
    projects: list[str]
    """Empty for all."""
    has_choice: bool
    """There is more than one project."""
    within: Place | None
    branch: str | None
    sort: Sort
    start: int
    files: int
    cursor: str | None
    notes: list[str]

    def parameters(self, **changes: Any) -> dict[str, Any]:
        """For `url(...)`: the first page of this search, with `changes`. No cookie changes its projects."""
        parameters = {
            **self.boxes.parameters(),
            "project": self.projects,
            "within": str(self.within or ""),
            "branch": self.branch,
            "sort": None if self.sort == "relevancy" else self.sort,
            "n": None if self.files == PAGE_FILES else self.files,
            **changes,
        }
        return {**parameters, "searchall": "true" if self.has_choice and not parameters["project"] else None}


def boxes_of(request: Request) -> Boxes:
    given = request.query_params
    mode = given.get("mode") if given.get("mode") in ("exact", "regex") else None
    texts = {box: next(filter(None, given.getlist(box)), "") for box in BOXES}
    texts["full"] = texts["full"] or given.get("q", "")
    texts = {box: text for box, text in texts.items() if (text if mode and box == "full" else text.strip())}
    return Boxes(texts, mode, given.get("case") == "yes")


def asked_of(request: Request, project_in_path: str = "") -> Asked:
    given, notes = request.query_params, list[str]()
    files = number_of(request, "n") or PAGE_FILES
    if files > MOST_FILES:
        notes.append(f"A page holds {MOST_FILES:,} files at most.")
    within = place_of(given.get("within", ""))
    sorts = (given.get("sort"), request.cookies.get(_SORT_COOKIE), "relevancy")
    return Asked(
        boxes=boxes_of(request),
        projects=_projects(request, project_in_path, within.project, notes),
        has_choice=len(reader_of(request).projects) > 1,
        within=within if within.project else None,
        branch=given.get("branch") or None,
        sort=cast(Sort, next(sort for sort in sorts if sort in get_args(Sort))),
        start=number_of(request, "start"),
        files=min(files, MOST_FILES),
        cursor=given.get("cursor") or None,
        notes=notes,
    )


def number_of(request: Request, name: str) -> int:
    """0 for one that is missing, negative or no number."""
    text = request.query_params.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0


def remember(request: Request, asked: Asked, response: Response) -> None:
    """Keeps the choices that the address makes for later searches that make none."""
    given, cookies = request.query_params, {}
    if asked.has_choice and not {"project", "group", "searchall", "nn"}.isdisjoint(given):
        cookies[_PROJECT_COOKIE] = quote("/".join(asked.projects), safe="")  # A name may hold a comma.
    if given.get("sort") == asked.sort:
        cookies[_SORT_COOKIE] = asked.sort
    path = urls_of(request).prefix or "/"
    for name, value in cookies.items():
        if 0 < len(value) <= _MOST_COOKIE_CHARACTERS:
            response.set_cookie(name, value, path=path, httponly=True)
        elif name in request.cookies:
            response.delete_cookie(name, path=path)


def _projects(request: Request, in_path: str, around: str, notes: list[str]) -> list[str]:
    """By OpenGrok's rules, but where it would demand a choice, all are searched."""
    given, known = request.query_params, reader_of(request).projects
    if given.get("searchall") == "true":
        return []
    groups = groups_of(request) if "group" in given else {}
    named = _names([in_path] if in_path else given.getlist("project"), known)
    named_groups = [] if in_path else _names(given.getlist("group"), groups)
    notes += [f"No project is named '{name}', so it was ignored." for name in named if name not in known]
    notes += [f"No group is named '{name}', so it was ignored." for name in named_groups if name not in groups]
    chosen = {*named, *(name for group in named_groups for name in groups.get(group, ()))} & known.keys()
    if not chosen and not around and given.get("nn") != "0":
        remembered = unquote_plus(request.cookies.get(_PROJECT_COOKIE, "")).split("/")
        chosen = set(_names(remembered, known)) & known.keys()
    return [] if len(chosen) == len(known) else sorted(chosen)


def _names(values: Iterable[str], known: Mapping[str, object]) -> list[str]:
    """Each value is a name, or several with commas between them."""
    names = (name for value in values for name in ([value] if value in known else value.split(",")))
    return list(dict.fromkeys(filter(None, names)))
