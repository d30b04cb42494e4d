"""The pages about one name: `/def` and `/refs`."""

from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe import navigation
from codeloupe.navigation.referring import PAGE_LOCATIONS
from codeloupe.web.navigating.links import Links, by_file, by_line, excerpt
from codeloupe.web.rendering import render
from codeloupe.web.site import reader_of
from codeloupe.web.urls import place_of
from codeloupe.web.waiting import while_connected

_LISTED_DEFINITIONS = 50
_CALLS_IN_FRAGMENT = 100
_HELPERS = {"by_file": by_file, "by_line": by_line, "excerpt": excerpt}

router = APIRouter(include_in_schema=False)


@router.get("/def/{path:path}")
async def definition_page(
    request: Request, path: str, line: int, column: int = 1, branch: str = "", all: bool = False
) -> Response:
    """Goes to the one best definition, or lists them if there is no such or `all` are asked for."""

    def answer(_: Callable[[], bool]) -> Response:
        reader, place = reader_of(request).on_branch(branch or None), place_of(path)
        subject, links = navigation.subject_at(reader, place, line, column), Links(request, reader.branch)
        if not all and (found := navigation.definitions(reader, subject, limit=1)).best == 1:
            return RedirectResponse(links.to(found.locations[0]), 302)
        found = navigation.definitions(reader, subject, limit=_LISTED_DEFINITIONS)
        values = {"place": place, "line": line, "column": column, "links": links, "subject": subject}
        return render(request, "navigating/definitions.html", status=200, found=found, **values)

    return await while_connected(request, answer)


@router.get("/refs/{path:path}")
async def references_page(
    request: Request,
    path: str,
    line: int,
    column: int = 1,
    only: Literal["", "calls"] = "",
    everywhere: bool = False,
    cursor: str = "",
    branch: str = "",
    fragment: bool = False,
) -> Response:
    """With `fragment`, just the callers, to be shown inside another page."""

    def answer(is_abandoned: Callable[[], bool]) -> Response:
        reader, place = reader_of(request).on_branch(branch or None), place_of(path)
        subject = navigation.subject_at(reader, place, line, column)
        found = navigation.references(
            reader,
            subject,
            cursor=cursor or None,
            everywhere=everywhere,
            calls_only=bool(only),
            is_abandoned=is_abandoned,
            limit=_CALLS_IN_FRAGMENT if fragment else PAGE_LOCATIONS,
        )
        return render(
            request,
            "navigating/callers.html" if fragment else "navigating/references.html",
            status=200,
            place=place,
            line=line,
            column=column,
            links=Links(request, reader.branch),
            subject=subject,
            found=found,
            groups=navigation.grouped(found.locations),
            only=only,
            everywhere=everywhere,
            is_first=not cursor,
            **_HELPERS,
        )

    return await while_connected(request, answer)
