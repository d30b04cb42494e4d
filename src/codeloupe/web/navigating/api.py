"""`/api/definitions`, `/api/references` and `/api/callers`."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Query
from starlette.requests import Request
from starlette.responses import Response

from codeloupe import navigation
from codeloupe.errors import UsageError
from codeloupe.navigation.referring import PAGE_LOCATIONS
from codeloupe.store.reader import Reader
from codeloupe.web.failures import Failure
from codeloupe.web.rendering import json_response
from codeloupe.web.site import reader_of
from codeloupe.web.urls import place_of
from codeloupe.web.waiting import while_connected

router = APIRouter()


class _Question(NamedTuple):
    request: Request
    path: str | None
    line: int | None
    column: int | None
    name: str | None
    project: str | None
    branch: str | None

    def read(self) -> tuple[Reader, navigation.Subject]:
        reader = reader_of(self.request).on_branch(self.branch or None)
        if self.name and not self.path:
            return reader, navigation.subject_named(reader, self.name, self.project or None)
        if self.path and self.line and self.column and not self.name:
            return reader, navigation.subject_at(reader, place_of(self.path), self.line, self.column)
        raise UsageError("give either path, line and column, or name")


async def _question(
    request: Request,
    path: Annotated[str | None, Query(description="`PROJECT/PATH` of a file in which the name stands.")] = None,
    line: Annotated[int | None, Query(ge=1, description="From 1.")] = None,
    column: Annotated[int | None, Query(ge=1, description="From 1, in code points.")] = None,
    name: Annotated[str | None, Query(description="In place of a position: `area` or `Shape::area`.")] = None,
    project: Annotated[str | None, Query(description="With `name`, the only project to look in.")] = None,
    branch: Annotated[str | None, Query(description="An indexed branch or tag, in place of the work tree.")] = None,
) -> _Question:
    return _Question(request, path, line, column, name, project, branch)


_Asked = Annotated[_Question, Depends(_question)]
_Limit = Annotated[int, Query(ge=1, le=5000, description="Places on the page.")]
_Cursor = Annotated[str | None, Query(description="`next_cursor` of the page before.")]
_Everywhere = Annotated[bool, Query(description="Go by the spelling alone, in all files.")]


def _responses(model: type) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": model}, 400: {"model": Failure}, 404: {"model": Failure}}


@router.get("/api/definitions", responses=_responses(navigation.Definitions))
async def find_definitions(
    asked: _Asked, limit: Annotated[int, Query(ge=1, le=500, description="How many of the best to give.")] = 20
) -> Response:
    """Where a name is defined, best first, with the first lines of each definition. An import leads to its file."""
    return await while_connected(
        asked.request, lambda _: json_response(navigation.definitions(*asked.read(), limit=limit))
    )


@router.get("/api/references", responses=_responses(navigation.References))
async def find_references(
    asked: _Asked, limit: _Limit = PAGE_LOCATIONS, cursor: _Cursor = None, everywhere: _Everywhere = False
) -> Response:
    """A page of the places where a name stands, its definitions included."""

    def answer(is_abandoned: Callable[[], bool]) -> Response:
        return json_response(
            navigation.references(
                *asked.read(), limit=limit, cursor=cursor, everywhere=everywhere, is_abandoned=is_abandoned
            )
        )

    return await while_connected(asked.request, answer)


@router.get("/api/callers", responses=_responses(navigation.Callers))
async def find_callers(
    asked: _Asked, limit: _Limit = PAGE_LOCATIONS, cursor: _Cursor = None, everywhere: _Everywhere = False
) -> Response:
    """A page of the calls of a name, by calling function. Ask again at a caller's position for its own callers."""

    def answer(is_abandoned: Callable[[], bool]) -> Response:
        return json_response(
            navigation.callers(
                *asked.read(), limit=limit, cursor=cursor, everywhere=everywhere, is_abandoned=is_abandoned
            )
        )

    return await while_connected(asked.request, answer)
