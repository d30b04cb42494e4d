"""The pages about LLVM IR: a function's graph at `/cfg`, and a value's operands and users at `/value`."""

from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.drawing import to_dot, to_svg
from codeloupe.languages import llvm
from codeloupe.navigation import outline
from codeloupe.navigation.ir import control_flow, require_ir, value_at
from codeloupe.navigation.positions import Locator, enclosing, name_of
from codeloupe.web.browsing.colouring import coloured_lines
from codeloupe.web.navigating.links import Links
from codeloupe.web.rendering import json_response, render
from codeloupe.web.site import reader_of
from codeloupe.web.urls import place_of
from codeloupe.web.waiting import while_connected

_MOST_LINES_BESIDE = 3000
"""A longer function's graph stands alone, so that it opens as quickly."""
_MEDIA_TYPES = {"svg": "image/svg+xml", "dot": "text/plain"}

router = APIRouter(include_in_schema=False)


@router.get("/cfg/{path:path}")
async def graph_page(
    request: Request,
    path: str,
    function: str = "",
    line: int | None = None,
    format: Literal["", "json", "dot", "svg"] = "",
    branch: str = "",
) -> Response:
    """Without `function`, the file's functions to choose from."""

    def answer(_: Callable[[], bool]) -> Response:
        reader, place = reader_of(request).on_branch(branch or None), place_of(path)
        file, links = reader.file(place), Links(request, reader.branch)
        if not function:
            require_ir(file)
            defined = [each for each in outline(file) if each.kind == "function" and not each.is_declaration]
            functions = [each for each in defined if each.name.startswith("@")]
            return render(request, "navigating/functions.html", place=place, links=links, functions=functions)
        graph = control_flow(file, function, line=line)
        if format == "json":
            return json_response(llvm.to_json(graph))
        if format:
            return Response(to_svg(graph) if format == "svg" else to_dot(graph), media_type=_MEDIA_TYPES[format])
        last_line = max((block.last_line for block in graph.blocks), default=graph.line)
        is_short = last_line - graph.line < _MOST_LINES_BESIDE
        return render(
            request,
            "navigating/graph.html",
            place=place,
            links=links,
            graph=graph,
            last_line=last_line,
            drawing=Markup(to_svg(graph, lambda block: links.lines(*place, block.line, block.last_line))),
            code=coloured_lines(file, graph.line, last_line) if is_short else None,
        )

    return await while_connected(request, answer)


@router.get("/value/{path:path}")
async def value_page(
    request: Request,
    path: str,
    line: int,
    column: int = 1,
    fragment: Literal["", "operands", "users"] = "",
    branch: str = "",
) -> Response:
    """With `fragment`, just that list, to be shown inside another page."""

    def answer(_: Callable[[], bool]) -> Response:
        reader, place = reader_of(request).on_branch(branch or None), place_of(path)
        file = reader.file(place)
        value = value_at(file, line, column)
        around = enclosing(file, value.place.offset) if value.place.kind != "global" else None
        return render(
            request,
            "navigating/steps.html" if fragment else "navigating/value.html",
            place=place,
            links=Links(request, reader.branch),
            value=value,
            direction=fragment,
            function=around and (name_of(file, around), Locator(file).position(around.start)[0]),
        )

    return await while_connected(request, answer)
