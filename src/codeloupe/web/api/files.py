"""What the index holds: a file's lines, outline and graphs, a folder's children, and the status of it all."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.indexing.status import Status
from codeloupe.languages import llvm
from codeloupe.navigation import OutlineEntry, outline
from codeloupe.query import parse_query
from codeloupe.reading.ranges import FileRange, read_range
from codeloupe.search.results import LinesResult
from codeloupe.search.searching import lines_matching
from codeloupe.store.listing import Child
from codeloupe.web.api.describing import Branch, End, FilePath, Revision, Start, replies
from codeloupe.web.api.viewing import view_of
from codeloupe.web.rendering import json_response
from codeloupe.web.site import status_of
from codeloupe.web.urls import place_of
from codeloupe.web.waiting import while_connected

router = APIRouter(prefix="/api")


@dataclass
class Listing:
    project: str
    path: str
    children: list[Child]


@dataclass
class Outline:
    project: str
    path: str
    language: str
    entries: list[OutlineEntry]


class GraphBlock(BaseModel):
    name: str
    line: int
    successors: list[str]
    last_line: int
    reachable: bool
    loop: str | None = Field(description="The header of the innermost loop around it.")
    undefined_successors: list[str]


class GraphEdge(BaseModel):
    source: str = Field(alias="from")
    to: str
    label: str
    back: bool = Field(description="It closes a cycle.")


class Graph(BaseModel):
    """As `codeloupe cfg` prints it. Names have no sigil."""

    function: str
    line: int
    blocks: list[GraphBlock]
    edges: list[GraphEdge]


@router.get("/lines", responses=replies(LinesResult))
async def matching_lines(
    request: Request,
    q: Annotated[str, Query(description="The query.")],
    path: FilePath,
    branch: Branch = None,
    revision: Revision = None,
) -> Response:
    """Every line of one file that holds a term of a query, whole."""

    def answer(_: object) -> Response:
        view = view_of(request, branch=branch, revision=revision)
        return json_response(lines_matching(view.reader, parse_query(q), view.text_file(place_of(path))))

    return await while_connected(request, answer)


@router.get("/file", responses=replies(FileRange))
def file_range(
    request: Request,
    path: FilePath,
    start: Start = 1,
    end: End = None,
    branch: Branch = None,
    revision: Revision = None,
) -> Response:
    """Up to 10,000 lines of a text file."""
    file = view_of(request, branch=branch, revision=revision).text_file(place_of(path))
    return json_response(read_range(file, start, end))


@router.get("/list", responses=replies(Listing))
def listing(
    request: Request,
    path: Annotated[str, Query(description="`PROJECT[/FOLDER]`. With none, the projects are listed.")] = "",
    branch: Branch = None,
    revision: Revision = None,
) -> Response:
    """A folder's children: folders and then files, each by name."""
    place = place_of(path)
    return json_response(Listing(*place, view_of(request, branch=branch, revision=revision).children(place)))


@router.get("/outline", responses=replies(Outline))
def file_outline(request: Request, path: FilePath, branch: Branch = None, revision: Revision = None) -> Response:
    """What a file defines, in order, without its locals."""
    file = view_of(request, branch=branch, revision=revision).text_file(place_of(path))
    return json_response(Outline(file.info.project, file.info.path, file.info.language, outline(file)))


@router.get("/graph", responses=replies(Graph))
async def control_flow_graph(
    request: Request,
    path: FilePath,
    function: Annotated[str, Query(description="With or without its `@`.")],
    line: Annotated[int | None, Query(ge=1, description="Chooses among functions of one name.")] = None,
    branch: Branch = None,
    revision: Revision = None,
) -> Response:
    """The control-flow graph of an LLVM IR function."""

    def answer(_: object) -> Response:
        file = view_of(request, branch=branch, revision=revision).text_file(place_of(path))
        return json_response(llvm.to_json(llvm.control_flow(file.text(), function, line=line)))

    return await while_connected(request, answer)


@router.get("/status", responses=replies(Status))
def status(request: Request) -> Response:
    """The projects, and each file that was left out."""
    return json_response(status_of(request))
