"""Matching lines as markup, the "Lines Matching" page, and the lines around a result's matches."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.errors import QueryError
from codeloupe.service.search_pages import ColouredLine
from codeloupe.text import Span
from codeloupe.web.admission import as_search
from codeloupe.web.opengrok.parameters import box_parameters, boxes_of, mark_parameters, number_of
from codeloupe.web.pages.code import coloured, escaped
from codeloupe.web.rendering import render
from codeloupe.web.site import service_of
from codeloupe.web.urls import place_of, urls_of

# The file view shows a large file in parts, and needs `fi` to open the right one without a script.
_LINES_IN_FIRST_PART = 500

router = APIRouter()


@router.get("/more/{path:path}")
@as_search
def more_page(request: Request, path: str, branch: str | None = None, whole: str = "") -> Response:
    place, notes = place_of(path), list[str]()
    boxes, service = boxes_of(request, notes), service_of(request, branch=branch)
    if not boxes.texts:
        return RedirectResponse(urls_of(request)("xref", place, branch=branch), 302)
    start, context = number_of(request, "start", notes), number_of(request, "context", notes)
    values: dict[str, Any] = {"place": place, "boxes": boxes, "branch": branch}
    try:
        page = service.search_pages.matching_lines(boxes, place, start=start, context=context, whole=whole == "yes")
    except QueryError as error:
        return render(request, "search/more.html", status=400, fault=error, **values)
    file_address = urls_of(request)("xref", place, **mark_parameters(boxes), branch=branch)
    return render(
        request,
        "search/more.html",
        page=page,
        notes=notes + page.notes,
        rows=rows(page.lines, file_address, has_context=context > 0),
        file_address=file_address,
        here={**box_parameters(boxes), "branch": branch, "whole": whole, "context": context or None},
        start=start,
        **values,
    )


@router.get("/part/context/{path:path}")
@as_search
def context_part(
    request: Request,
    path: str,
    around: Annotated[list[int], Query()],
    context: Annotated[int, Query(ge=0)],
    branch: str | None = None,
) -> Response:
    """The lines numbered by `around`, with `context` more on each side."""
    place, boxes, service = place_of(path), boxes_of(request), service_of(request, branch=branch)
    lines = service.search_pages.lines_around(boxes, place, around, context)
    file_address = urls_of(request)("xref", place, **mark_parameters(boxes), branch=branch)
    return Response(rows(lines, file_address, has_context=True), media_type="text/html")


def rows(lines: Iterable[ColouredLine], file_address: str, *, has_context: bool = False) -> Markup:
    """In the form that OpenGrok's scrapers read. A page may hold thousands, so no template does it."""
    address = str(escape(file_address))
    joint = "&amp;" if "?" in address else "?"
    parts: list[str] = []
    before = scope = None
    for line, colours, is_related, remarks in lines:
        number = line.number
        link = f"{address}{joint}fi={number}#{number}" if number > _LINES_IN_FIRST_PART else f"{address}#{number}"
        if before and (number < before or (has_context and before + 1 < number)):
            parts.append('<span class="gap"></span>')
        style = "s related" if is_related else "s near" if has_context and not line.spans else "s"
        styles = _with_variables(colours, line.variables) if line.variables else colours
        text = f"{'…' * bool(line.text_start)}{coloured(line.text, styles, line.spans)}{'…' * line.continues}"
        parts.append(f'<a class="{style}" href="{link}"><span class="l">{number}</span> {text}</a>')
        if line.defines:
            parts.append(f"<i>{escaped(line.defines)}</i>")
        elif line.scope and style == "s":
            style, scope = "scope again" if line.scope == scope else "scope", line.scope
            parts.append(f'<a class="{style}" href="{link}" tabindex="-1">in {escaped(scope)}</a>')
        parts.append("<br/>")
        if remarks:
            chips = " ".join(f"<span>{escaped(each)}</span>" for each in remarks)
            parts.append(f'<span class="bindings">{chips}</span>')
        before = number
    return Markup("".join(parts))


def _with_variables(colours: Iterable[tuple[int, int, str]], variables: Sequence[Span]) -> list[tuple[int, int, str]]:
    apart = (colour for colour in colours if not any(colour[0] < end and start < colour[1] for start, end in variables))
    return sorted([*apart, *((start, end, "variable") for start, end in variables)])
