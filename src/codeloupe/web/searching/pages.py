"""The result page, whole and in the parts that are replaced while one types."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.errors import CodeloupeError, NotFoundError, QueryError, UsageError
from codeloupe.search.executor import Options
from codeloupe.search.facets import facets
from codeloupe.web.opengrok.parameters import BOXES, Asked, asked_of, remember
from codeloupe.web.rendering import render
from codeloupe.web.searching.home import form_values, home_part
from codeloupe.web.searching.redirects import only_answer
from codeloupe.web.searching.results import Outcome, arrange, fault_of, reader_for, run, unfinished
from codeloupe.web.site import activity_of
from codeloupe.web.urls import place_of, route_path, urls_of
from codeloupe.web.waiting import while_connected

# A client without scripts sees only the total that the page came with, so that page counts on for a moment.
_COUNT_FOR_S = 0.015
_FILTERS_TIMEOUT_S = 1.5

router = APIRouter()


@router.get("/search")
@router.get("/s")
@router.get("/search/{path:path}")
@router.get("/s/{path:path}")
async def search_page(request: Request) -> Response:
    def answer(is_abandoned: Callable[[], bool]) -> Response:
        asked = asked_of(request, place_of(request.path_params.get("path", "")).project)
        response = _page(request, asked, is_abandoned)
        remember(request, asked, response)
        return response

    return await while_connected(request, answer)


def _page(request: Request, asked: Asked, is_abandoned: Callable[[], bool]) -> Response:
    url, given = urls_of(request), request.query_params
    if not asked.boxes.texts:
        return RedirectResponse(url(si=given.get("si"), within=str(asked.within or "")), 302)
    values = {**form_values(request, asked), "focus": given.get("si") if given.get("si") in BOXES else None}
    try:
        outcome = run(request, asked, is_abandoned, count_for_s=_COUNT_FOR_S)
    except QueryError as error:
        return render(request, "searching/page.html", status=400, fault=fault_of(asked.boxes, error), **values)
    is_link = route_path(request).split("/")[1] == "s"
    if not given.get("xrd") and (address := only_answer(url, outcome, is_link=is_link)):
        return RedirectResponse(address, 302)
    return render(request, "searching/page.html", **_shown(request, outcome), **values)


@router.get("/part/results")
async def results_part(request: Request) -> Response:
    """With `typing`, a last word that finds nothing is taken to be unfinished. A faulty query is no failure here."""

    def answer(is_abandoned: Callable[[], bool]) -> Response:
        asked = asked_of(request)
        response = _part(request, asked, is_abandoned) if asked.boxes.texts else home_part(request, asked)
        remember(request, asked, response)
        return response

    return await while_connected(request, answer)


def _part(request: Request, asked: Asked, is_abandoned: Callable[[], bool]) -> Response:
    try:
        outcome = run(request, asked, is_abandoned)
    except (QueryError, NotFoundError, UsageError) as error:
        return render(request, "searching/view.html", asked=asked, fault=fault_of(asked.boxes, _about_query(error)))
    is_empty = not outcome.result.total and not outcome.result.stopped_by
    if is_empty and request.query_params.get("typing") and (longer := unfinished(asked)):
        with suppress(QueryError):
            guess = run(request, longer, is_abandoned)
            outcome = guess if guess.result.total else outcome
    if is_abandoned():
        return Response(status_code=204)
    return render(request, "searching/view.html", asked=outcome.asked, **_shown(request, outcome))


def _about_query(error: CodeloupeError) -> QueryError:
    return error if isinstance(error, QueryError) else QueryError(error.message, hint=error.hint)


def _shown(request: Request, outcome: Outcome) -> dict[str, Any]:
    arrange(request, outcome)
    is_incomplete = any(project.updated_at is None for project in outcome.reader.projects.values())
    return {"outcome": outcome, "is_incomplete": is_incomplete or activity_of(request).is_starting}


@router.get("/part/filters")
async def filters_part(request: Request) -> Response:
    def answer(is_abandoned: Callable[[], bool]) -> Response:
        asked, options = asked_of(request), Options(timeout_s=_FILTERS_TIMEOUT_S, is_abandoned=is_abandoned)
        found = facets(reader_for(request, asked), asked.boxes.query(), asked.within, options)
        return render(request, "searching/filters.html", asked=asked, facets=found, has_counts=True)

    return await while_connected(request, answer)


@router.get("/json")
async def retired_search() -> Response:
    raise HTTPException(410, "OpenGrok withdrew /json in 2018. Use /api/v1/search, with full= in place of freetext=.")
