"""The pages about one name, `/def`, `/refs`, `/callees` and `/impls`, and about LLVM IR, `/cfg` and `/value`.

A link to one of them names a position, and the content in which that position was seen. If the file has changed since,
the answer would be about another name, so the reader is taken to the file as it is now.
"""

from collections.abc import Callable
from itertools import groupby
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.errors import ChangedError
from codeloupe.service.ir import to_dot, to_json, to_svg
from codeloupe.service.navigation import PAGE_LOCATIONS, Location, Position, Symbol, grouped
from codeloupe.web.admission import run_search
from codeloupe.web.pages.code import code_lines, coloured
from codeloupe.web.rendering import json_response, render
from codeloupe.web.site import service_of
from codeloupe.web.urls import Value, place_of, urls_of

_LISTED_DEFINITIONS = 50
_CALLS_IN_FRAGMENT = 100

_Start = Annotated[int, Query(ge=0)]

router = APIRouter()


class _Page:
    """A page about a place in a file: what was asked, and its links, which all stay on that branch."""

    def __init__(
        self, request: Request, path: str, line: int | None = None, branch: str = "", r: str = "", content: str = ""
    ) -> None:
        self.request, self.url, self.place = request, urls_of(request), place_of(path)
        self.service = service_of(request, branch=branch, revision=r)
        self.line, self.branch, self.revision, self.content = line, branch or None, r or None, content or None

    async def answer(self, work: Callable[[], Response], *, is_fragment: bool = False) -> Response:
        try:
            return await run_search(self.request, work)
        except ChangedError:
            if is_fragment:
                raise
            return RedirectResponse(self.in_file(self.line, changed="true"), 302)

    def render(self, template: str, content: str | None = None, **values: Any) -> Response:
        """The links that name a position name `content` too."""
        self.content = content
        values |= {"by_file": _by_file, "by_line": _by_line, "excerpt": _excerpt}
        return render(self.request, f"navigation/{template}.html", place=self.place, links=self, **values)

    def about(self, route: str, **parameters: Value) -> str:
        """Another page about this content."""
        return self.url(route, self.place, anchor=None, **parameters, branch=self.branch, content=self.content)

    def in_file(self, line: int | None, **parameters: Value) -> str:
        return self.url("xref", self.place, anchor=line, r=self.revision, branch=self.branch, fi=line, **parameters)

    def lines(self, project: str, path: str, first: int | None = None, last: int | None = None) -> str:
        anchor = f"{first}-{last}" if last and last != first else first
        return self.url("xref", project, path, fi=first, branch=self.branch, anchor=anchor)

    def to(self, location: Location) -> str:
        return self.lines(location.project, location.path, None if location.kind == "file" else location.line)

    def callers(self, call: Location, line: int, column: int) -> str:
        """Of the name at a position in the file of `call`."""
        at: dict[str, Value] = {"line": line, "column": column, "only": "calls", "branch": self.branch}
        return self.url("refs", call.project, call.path, anchor=None, **at, content=call.content)

    def about_name(self, route: str, at: Location) -> str:
        """The page about the name at a location."""
        position: dict[str, Value] = {"line": at.line, "column": at.column, "branch": self.branch}
        return self.url(route, at.project, at.path, anchor=None, **position, content=at.content)

    def search(self, **parameters: Value) -> str:
        return self.url("search", anchor=None, **parameters, branch=self.branch)


_ThisPage = Annotated[_Page, Depends()]


@router.get("/def/{path:path}")
async def definition_page(page: _ThisPage, line: int, column: int = 1, all: bool = False) -> Response:
    """Goes to the one best definition, or lists them if there is no such or `all` are asked for."""

    def answer() -> Response:
        service, at = page.service, Position(page.place, line, column, page.content)
        symbol = service.navigation.symbol(at)
        if not symbol.is_indexed:
            return RedirectResponse(_definition_at_revision(page, symbol), 302)
        if not all and (found := service.navigation.definitions(at, limit=1)).best == 1:
            return RedirectResponse(page.to(found.locations[0]), 302)
        found = service.navigation.definitions(at, limit=_LISTED_DEFINITIONS)
        return page.render("definitions", symbol.content, line=line, column=column, symbol=symbol, found=found)

    return await page.answer(answer)


@router.get("/refs/{path:path}")
async def references_page(
    page: _ThisPage,
    line: int,
    column: int = 1,
    only: Literal["", "calls", "writes"] = "",
    paths: str = "",
    everywhere: bool = False,
    cursor: str = "",
    fragment: bool = False,
) -> Response:
    """With `fragment`, just the callers, to be shown inside another page."""

    def answer() -> Response:
        service, at = page.service, Position(page.place, line, column, page.content)
        symbol, limit = service.navigation.symbol(at), _CALLS_IN_FRAGMENT if fragment else PAGE_LOCATIONS
        found = service.navigation.references(
            at,
            calls_only=only == "calls",
            writes_only=only == "writes",
            globs=[_glob(word) for word in paths.split() if word.strip("!/")],
            everywhere=everywhere,
            limit=limit,
            cursor=cursor or None,
        )
        return page.render(
            "callers" if fragment else "references",
            symbol.content,
            line=line,
            column=column,
            symbol=symbol,
            found=found,
            groups=grouped(found.locations),
            only=only,
            paths=paths.strip(),
            everywhere=everywhere,
            is_first=not cursor,
        )

    return await page.answer(answer, is_fragment=fragment)


@router.get("/callees/{path:path}")
async def callees_page(page: _ThisPage, line: int, column: int = 1, fragment: bool = False) -> Response:
    """The calls that a function makes. With `fragment`, just the list, to be shown inside another page."""

    def answer() -> Response:
        service, at = page.service, Position(page.place, line, column, page.content)
        symbol, found = service.navigation.symbol(at), service.navigation.calls(at, out=True)
        template = "callees_level" if fragment else "callees"
        return page.render(template, symbol.content, line=line, column=column, found=found)

    return await page.answer(answer, is_fragment=fragment)


@router.get("/impls/{path:path}")
async def hierarchy_page(page: _ThisPage, line: int, column: int = 1) -> Response:
    """What a type or a method derives from, and what derives from it."""

    def answer() -> Response:
        service, at = page.service, Position(page.place, line, column, page.content)
        symbol, own = service.navigation.symbol(at), service.navigation.definitions(at, limit=1)
        above, below = (service.navigation.implementations(at, up=up) for up in (True, False))
        subject = own.locations[0] if own.best == 1 else None
        return page.render(
            "hierarchy", symbol.content, line=line, column=column, subject=subject, above=above, below=below
        )

    return await page.answer(answer)


@router.get("/cfg/{path:path}")
async def graph_page(
    page: _ThisPage, function: str = "", format: Literal["", "json", "dot", "svg"] = "", start: _Start = 0
) -> Response:
    """Without `function`, the file's functions to choose from."""

    def answer() -> Response:
        service, place = page.service, page.place
        if not function:
            return page.render("functions", found=service.ir.functions(place, start=start))
        if format:
            graph = service.ir.graph(place, function, line=page.line)
            if format == "json":
                return json_response(to_json(graph))
            text, media_type = (to_svg(graph), "image/svg+xml") if format == "svg" else (to_dot(graph), "text/plain")
            return Response(text, media_type=media_type)
        view = service.ir.function(place, function, line=page.line)
        drawing = view.fits_a_page and to_svg(view.graph, lambda block: page.lines(*place, block.line, block.last_line))
        code = view.code and code_lines(view.code)
        return page.render("graph", graph=view.graph, drawing=Markup(drawing or ""), code=code)

    return await page.answer(answer)


@router.get("/value/{path:path}")
async def value_page(
    page: _ThisPage, line: int, column: int = 1, fragment: Literal["", "operands", "users"] = "", start: _Start = 0
) -> Response:
    """With `fragment`, just that list, to be shown inside another page."""

    def answer() -> Response:
        service = page.service
        value = service.ir.value(Position(page.place, line, column, page.content), start=start)
        return page.render(
            "steps" if fragment else "value", value.content, value=value, direction=fragment, start=start
        )

    return await page.answer(answer, is_fragment=bool(fragment))


def _definition_at_revision(page: _Page, symbol: Symbol) -> str:
    """Where a name in an old version leads: to its definition in that version, or else to a search of today's code."""
    if symbol.defined_at:
        return page.in_file(symbol.defined_at)
    if symbol.imported:
        return page.url("s", path=f'"{symbol.imported}"', project=page.place.project)
    return page.url("s", defs=symbol.name, project=page.place.project)


def _glob(word: str) -> str:
    """A word of the filter. One with no wildcard, such as `net` or `!test`, is any part of a path."""
    negation, part = "!" * word.startswith("!"), word.removeprefix("!").strip("/")
    return word if set(part) & set("*?[{") else f"{negation}**/*{part}*"


def _excerpt(locations: list[Location]) -> Markup:
    """The line on which these all stand, without its indentation, and with their names marked."""
    first = locations[0]
    text = first.text.lstrip()
    indent = len(first.text) - len(text)
    spans = [(start - indent, end - indent) for each in locations for start, end in each.spans() if start >= indent]
    return "…" * bool(first.text_start) + coloured(text, (), spans) + "…" * first.continues


def _by_file(locations: list[Location]) -> list[list[Location]]:
    return [list(some) for _, some in groupby(locations, lambda each: (each.project, each.path))]


def _by_line(locations: list[Location]) -> list[list[Location]]:
    """Of one file. Names that are far apart on a long line have a row each."""
    return [list(some) for _, some in groupby(locations, lambda each: (each.line, each.text_start))]
