"""What the index holds: a file's lines, outline and graphs, a folder's children, and the status of it all."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.service.contents import Status
from codeloupe.service.files import FileRange, Listing
from codeloupe.service.ir import to_json
from codeloupe.service.navigation import Outline
from codeloupe.service.search import LinesResult
from codeloupe.web.admission import as_search
from codeloupe.web.api.parameters import End, FilePath, ServiceAtVersion, Start, replies
from codeloupe.web.rendering import json_response
from codeloupe.web.site import service_of
from codeloupe.web.urls import place_of

router = APIRouter(prefix="/api")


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
@as_search
def matching_lines(
    request: Request, service: ServiceAtVersion, q: Annotated[str, Query(description="The query.")], path: FilePath
) -> Response:
    """Every line of one file that holds a term of a query, whole."""
    return json_response(service.search.lines(q, place_of(path)))


@router.get("/file", responses=replies(FileRange))
def file_range(service: ServiceAtVersion, path: FilePath, start: Start = 1, end: End = None) -> Response:
    """Up to 10,000 lines of a text file."""
    return json_response(service.files.read(place_of(path), start=start, end=end))


@router.get("/list", responses=replies(Listing))
def listing(
    service: ServiceAtVersion,
    path: Annotated[str, Query(description="`PROJECT[/FOLDER]`. With none, the projects are listed.")] = "",
) -> Response:
    """A folder's children: folders and then files, each by name."""
    return json_response(service.files.list(place_of(path)))


@router.get("/outline", responses=replies(Outline))
def file_outline(service: ServiceAtVersion, path: FilePath) -> Response:
    """What a file defines, in order, without its locals."""
    return json_response(service.navigation.outline(place_of(path)))


@router.get("/graph", responses=replies(Graph))
@as_search
def control_flow_graph(
    request: Request,
    service: ServiceAtVersion,
    path: FilePath,
    function: Annotated[str, Query(description="With or without its `@`.")],
    line: Annotated[int | None, Query(ge=1, description="Chooses among functions of one name.")] = None,
) -> Response:
    """The control-flow graph of an LLVM IR function."""
    return json_response(to_json(service.ir.graph(place_of(path), function, line=line)))


@router.get("/status", responses=replies(Status))
def status(request: Request) -> Response:
    """The projects, and each file that was left out."""
    return json_response(service_of(request).contents.status())
