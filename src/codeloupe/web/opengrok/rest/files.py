"""`/file/content`, `/file/genre`, `/file/defs` and `/list`."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse

from codeloupe.errors import NotFoundError
from codeloupe.languages.model import Definition
from codeloupe.service import Place, Service
from codeloupe.service.files import FileFacts
from codeloupe.store.files import StoredFile
from codeloupe.web.opengrok.rest.parameters import Parameters
from codeloupe.web.opengrok.rest.spelling import ctags_kind, rooted
from codeloupe.web.rendering import json_response
from codeloupe.web.site import service_of

_TEXT, _OCTETS = "text/plain", "application/octet-stream"
_CALLED = ("function", "method")
# A minified file has thousands of definitions on its one line, and each would repeat it.
_MOST_TEXT_BYTES = 1000

router = APIRouter()


@router.get("/file/content")
def content(request: Request) -> Response:
    given = Parameters(request)
    service, place = service_of(request, revision=given.text("revision")), given.place()
    offered = [_OCTETS] if _facts(service, place).form == "binary" else [_TEXT, _OCTETS]
    accept = request.headers.get("accept") or "*/*"
    media_type = max(offered, key=lambda each: _preference(accept, each))
    if not _preference(accept, media_type)[0]:
        raise HTTPException(406, f"this file can be sent only as {' or '.join(offered)}")
    blocks = service.files.content(place, as_text=media_type == _TEXT)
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
    file = service_of(request)._context.file(Parameters(request).place())
    return json_response(list(_definitions(file)) if file.info.form == "text" else [])


def _definitions(file: StoredFile) -> Iterator[dict[str, Any]]:
    text, found = file.text(), {each.start: each for each in file.symbols().definitions()}
    at, number, column, line_start, line_end = 0, 1, 0, 0, -1
    for each in found.values():
        if each.start > line_end:
            number += text.count(b"\n", at, each.start)
            at = line_start = text.rfind(b"\n", 0, each.start) + 1
            column, line_end = 0, end if (end := text.find(b"\n", each.start)) >= 0 else len(text)
        column, at = column + len(text[at : each.start].decode()), each.start
        name, parent = text[each.start : each.end].decode(), found.get(each.parent)
        is_long = line_end - line_start > _MOST_TEXT_BYTES
        shown = text[at : min(line_end, at + _MOST_TEXT_BYTES)] if is_long else text[line_start:line_end]
        yield {
            "type": "prototype" if each.is_declaration and each.kind == "function" else ctags_kind(each.kind),
            "signature": _parameters(text, each),
            "text": shown.decode(errors="ignore"),
            "symbol": name,
            "lineStart": column,
            "lineEnd": column + len(name),
            "line": number,
            "namespace": parent and text[parent.start : parent.end].decode(),
        }


def _parameters(text: bytes, definition: Definition) -> str | None:
    """What Ctags calls a signature: `(int a, int b)`."""
    is_called = text.startswith(b"(", definition.end) if definition.kind == "macro" else definition.kind in _CALLED
    if not is_called:
        return None
    rest = " ".join(text[definition.end : definition.signature_end].decode(errors="ignore").split())
    depth = 0
    for at, character in enumerate(rest if rest.startswith("(") else ""):
        depth += (character == "(") - (character == ")")
        if not depth:
            return rest[: at + 1]
    return None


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
