"""`/file/content`, `/file/genre`, `/file/defs` and `/list`."""

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse

from codeloupe.errors import NotFoundError
from codeloupe.service import Place, Service
from codeloupe.service.files import FileFacts
from codeloupe.web.opengrok.rest.conventions import Parameters, ctags_kind, rooted
from codeloupe.web.rendering import json_response
from codeloupe.web.site import service_of

_TEXT, _OCTETS = "text/plain", "application/octet-stream"

router = APIRouter()


@router.get("/file/content")
def content(request: Request) -> Response:
    given = Parameters(request)
    service, place = service_of(request, revision=given.text("revision")), given.place()
    form = _facts(service, place).form
    offered = [_OCTETS] if form == "binary" else [_TEXT, _OCTETS]
    accept = request.headers.get("accept") or "*/*"
    media_type = max(offered, key=lambda each: _preference(accept, each))
    if not _preference(accept, media_type)[0]:
        raise HTTPException(406, f"this file can be sent only as {' or '.join(offered)}")
    original = None if media_type == _TEXT and form == "text" else service.files.original(place)
    blocks = original.blocks if original else [service.files.text(place)]
    return StreamingResponse(blocks, media_type=media_type, headers={"Vary": "Accept"})


def _facts(service: Service, place: Place) -> FileFacts:
    if (facts := service.files.describe(place)).form == "folder":
        raise NotFoundError(f"{place} is a folder, not a file")
    return facts


def _preference(accept: str, media_type: str) -> tuple[float, int]:
    """The weight that an `Accept` header gives a type, and how nearly it names it."""
    ranges = ["*/*", f"{media_type.partition('/')[0]}/*", media_type]
    weights = {-1: 0.0}
    for item in accept.lower().replace(" ", "").split(","):
        name, *options = item.split(";")
        if name in ranges:
            weight = next((option[2:] for option in options if option.startswith("q=")), "1")
            weights[ranges.index(name)] = float(weight) if weight.replace(".", "", 1).isdecimal() else 1
    return weights[max(weights)], max(weights)


@router.get("/file/genre")
def genre(request: Request) -> Response:
    info = _facts(service_of(request), Parameters(request).place())
    return PlainTextResponse("PLAIN" if info.form != "binary" else "IMAGE" if info.language == "image" else "DATA")


@router.get("/file/defs")
def definitions(request: Request) -> Response:
    service, place = service_of(request), Parameters(request).place()
    return json_response(
        [
            {
                "type": "prototype" if tag.is_declaration and tag.kind == "function" else ctags_kind(tag.kind),
                "signature": tag.parameters,
                "text": tag.text,
                "symbol": tag.name,
                "lineStart": tag.column - 1,
                "lineEnd": tag.column - 1 + len(tag.name),
                "line": tag.line,
                "namespace": tag.scope,
            }
            for tag in (service.navigation.tags(place) if _facts(service, place).form == "text" else ())
        ]
    )


@router.get("/list")
def listing(request: Request) -> Response:
    place = Parameters(request).place()
    return json_response(
        [
            {
                "path": rooted(place.project or child.name, child.path),
                "numLines": child.lines,
                "loc": None,
                "date": child.mtime_ns and child.mtime_ns // 1_000_000,
                "description": None,
                "pathDescription": "",
                "isDirectory": child.kind == "folder",
                "size": None if child.kind == "folder" else child.size_bytes or 0,
            }
            for child in service_of(request).files.list(place).children
        ]
    )
