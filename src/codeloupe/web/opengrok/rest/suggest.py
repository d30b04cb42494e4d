"""`/suggest`, its settings, and the popularity of terms."""

import secrets
import string
import time
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import UsageError
from codeloupe.query import parse_boxes
from codeloupe.search.executor import Options, search
from codeloupe.store.reader import Reader
from codeloupe.web.opengrok.parameters import BOXES
from codeloupe.web.opengrok.rest.parameters import Parameters
from codeloupe.web.rendering import json_response
from codeloupe.web.site import reader_of, site_of
from codeloupe.web.waiting import while_connected

_SUGGESTIONS = 10
_MOST_SUGGESTIONS = 100
_TIME_THRESHOLD_MS = 2000

router = APIRouter()


@router.get("/suggest")
async def suggest(request: Request) -> Response:
    given = Parameters(request)

    def answer(is_abandoned: Callable[[], bool]) -> Response:
        started = time.perf_counter()

        def elapsed_ms() -> int:
            return round(1000 * (time.perf_counter() - started))

        # `query`, `maxResults` and `word` are not OpenGrok's, but clients use them.
        is_plain = given.text("field") is None and given.text("query") is not None
        field = "full" if is_plain else given.text("field")
        if field is None or field not in BOXES:
            raise UsageError(f"field must be one of {', '.join(BOXES)}")
        text, reader = given.text("query" if is_plain else field) or "", given.chosen_projects()
        limit = min(given.count("maxResults", _SUGGESTIONS) or _SUGGESTIONS, _MOST_SUGGESTIONS)
        caret = _code_points(text, given.count("caret", 2 * len(text)))
        found = site_of(request).completer.complete(reader, text, caret=caret, field=field, limit=limit)

        suggestions: list[dict[str, Any]] = []
        for item in found.items:
            if item.kind != "field":
                term = f"{found.field}:{item.text}"
                projects = _projects_with(reader, term, lambda: elapsed_ms() > _TIME_THRESHOLD_MS or is_abandoned())
                suggestion = {"phrase": item.text, "projects": projects, "score": item.files or 1}
                suggestions.append({**suggestion, "word": item.text} if is_plain else suggestion)
        identifier = "".join(secrets.choice(string.ascii_lowercase) for _ in range(8))
        return json_response(
            {
                "time": elapsed_ms(),
                "suggestions": suggestions,
                "identifier": identifier,
                "queryText": text[: found.start] + identifier + text[found.end :],
                "partialResult": elapsed_ms() > _TIME_THRESHOLD_MS,
            }
        )

    return await while_connected(request, answer)


def _code_points(text: str, utf16_units: int) -> int:
    return len(text.encode("utf-16-le")[: 2 * utf16_units].decode("utf-16-le", "ignore"))


def _projects_with(reader: Reader, term: str, must_stop: Callable[[], bool]) -> list[str]:
    """One search for each project that has it, however many have not."""
    if len(reader.projects) == 1:
        return list(reader.projects)
    query, left = parse_boxes({"full": term}), set(reader.projects)
    while (
        left and not must_stop() and (files := search(reader.limited_to(left), query, Options(limit=1, lines=0)).files)
    ):
        left.remove(files[0].project)
    return [name for name in reader.projects if name not in left]


@router.get("/suggest/config")
async def configuration() -> Response:
    return json_response(
        {
            "enabled": True,
            "maxResults": _SUGGESTIONS,
            "minChars": 0,
            "allowedProjects": None,
            "maxProjects": 32767,
            "allowedFields": list(BOXES),
            "allowComplexQueries": True,
            "allowMostPopular": False,
            "showScores": False,
            "showProjects": True,
            "showTime": False,
            "rebuildCronConfig": "0 0 * * *",
            "buildTerminationTime": 1800,
            "timeThreshold": _TIME_THRESHOLD_MS,
        }
    )


@router.get("/suggest/popularity/{project}")
def popularity(request: Request, project: str) -> Response:
    """No record is kept of what people search for."""
    reader_of(request).project(project)
    return json_response([])
