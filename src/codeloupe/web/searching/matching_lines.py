"""The "Lines Matching" page, and the lines around a result's matches."""

from collections.abc import Callable, Iterable
from typing import Any

from fastapi import APIRouter
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.errors import QueryError
from codeloupe.query import format_query
from codeloupe.search.results import Line
from codeloupe.search.snippets import MatchingLines, lines_around
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place
from codeloupe.web.opengrok.parameters import boxes_of, number_of
from codeloupe.web.rendering import render
from codeloupe.web.searching.results import fault_of
from codeloupe.web.searching.rows import Rows
from codeloupe.web.site import reader_of
from codeloupe.web.urls import place_of, urls_of
from codeloupe.web.waiting import while_connected

PAGE_ROWS = 32_767
"""OpenGrok stops there. We go on to another page."""
MOST_CONTEXT = 50

router = APIRouter()


@router.get("/more/{path:path}")
async def more_page(request: Request, path: str) -> Response:
    def answer(_: Callable[[], bool]) -> Response:
        place, boxes, given = place_of(path), boxes_of(request), request.query_params
        branch, context, start = given.get("branch") or None, _context(request), number_of(request, "start")
        reader = reader_of(request).on_branch(branch)
        file = reader.file(place)
        if not boxes.texts:
            return RedirectResponse(urls_of(request)("xref", place, branch=branch), 302)
        values: dict[str, Any] = {"place": place, "boxes": boxes, "branch": branch}
        try:
            matching = MatchingLines(reader, query := boxes.query(), file)
        except QueryError as error:
            return render(request, "searching/more.html", status=400, fault=fault_of(boxes, error), **values)
        size, whole = PAGE_ROWS // (2 * context + 1), given.get("whole") == "yes"
        before = min(start, context)  # Matches of the pages around this one can stand in its context.
        lines = list(matching.read(start - before, start + size + context))
        numbers = [line.number for line in lines[before : before + size]]
        return render(
            request,
            "searching/more.html",
            query=format_query(query),
            matching=matching,
            rows=_rows(request, file, lines, numbers, whole=whole),
            page=range(start, start + len(numbers)),
            size=size,
            whole=whole,
            context=context,
            **values,
        )

    return await while_connected(request, answer)


@router.get("/part/context/{path:path}")
async def context_part(request: Request, path: str) -> Response:
    """The lines numbered by `around`, as in `around=3,17`, with `context` more on each side."""

    def answer(_: Callable[[], bool]) -> Response:
        reader = reader_of(request).on_branch(request.query_params.get("branch") or None)
        file = reader.file(place_of(path))
        given = request.query_params.get("around", "").split(",")
        numbers = sorted({int(text) for text in given if text.isascii() and text.isdigit() and len(text) < 10})
        reach = range(-_context(request), _context(request) + 1)
        matches = MatchingLines(reader, boxes_of(request).query(), file).near(n + by for n in numbers for by in reach)
        return Response(_rows(request, file, matches, numbers, whole=False), media_type="text/html")

    return await while_connected(request, answer)


def _context(request: Request) -> int:
    return min(number_of(request, "context"), MOST_CONTEXT)


def _rows(request: Request, file: StoredFile, matches: Iterable[Line], numbers: list[int], *, whole: bool) -> Markup:
    context, by_number = _context(request), {line.number: line for line in matches}
    if context:
        lines = [by_number.get(line.number, line) for line in lines_around(file, numbers, context, whole=whole)]
    else:
        lines = [by_number[number] for number in numbers if number in by_number]
    rows = Rows(
        url=urls_of(request),
        place=Place(file.info.project, file.info.path),
        parameters={**boxes_of(request).marking(), "branch": request.query_params.get("branch")},
        whole=whole,
        has_context=context > 0,
    )
    return rows.markup(lines)
