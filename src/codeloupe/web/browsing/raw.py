"""`/raw` and `/download`: a file's own bytes, sent so that a browser never runs them as a page of ours."""

import mimetypes
import os
from collections.abc import Iterator
from email.utils import formatdate, parsedate_to_datetime
from io import BytesIO
from typing import BinaryIO
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from codeloupe.store.files import FileInfo
from codeloupe.store.originals import open_original
from codeloupe.text.decoding import decode, is_binary
from codeloupe.web.browsing.asked import Asked, redirect
from codeloupe.web.urls import urls_of

_PICTURES = {
    **{suffix: f"image/{suffix}" for suffix in ("png", "gif", "jpeg", "webp", "bmp", "avif")},
    "jpg": "image/jpeg",
    "ico": "image/x-icon",
    "svg": "image/svg+xml",
}
# `sandbox` gives the file an origin of its own, and no scripts. An SVG picture needs its inline styles.
_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
_BLOCK_BYTES = 1 << 20


def picture_type(path: str) -> str | None:
    return _PICTURES.get(os.path.splitext(path)[1][1:].lower())


def send_bytes(asked: Asked, *, as_attachment: bool) -> Response:
    request, place = asked.request, asked.place
    headers = {"content-security-policy": _POLICY, "cache-control": "private, no-cache"}
    folder_page = urls_of(request)("xref", place, "/", **asked.version)
    if asked.revision:  # Bytes need no analysis.
        entry = asked.history().entry(place.path, asked.revision) if place.path else None
        if entry is None or entry.kind == "folder":
            return redirect(folder_page)
        raw = asked.history().read(place.path, asked.revision)
        stream: BinaryIO = BytesIO(raw)
        is_link, encoding = entry.kind == "link", _encoding_of(asked, raw)
    else:
        file = asked.file()
        if file is None:
            return redirect(folder_page)
        info = file.info
        headers["last-modified"] = formatdate(_modified_s(info), usegmt=True)
        headers["etag"] = f'"{info.key}-{info.mtime_ns:x}"'
        if _is_fresh(request, headers["etag"], info):
            return Response(status_code=304, headers=headers)
        stream = open_original(asked.reader, file, asked.history)
        is_link, encoding = info.form == "link", info.encoding or _encoding_of(asked, stream.read(_BLOCK_BYTES))

    name = place.path.rpartition("/")[2]
    if as_attachment:
        headers["content-disposition"] = _attachment(name)
        headers["content-type"] = _attachment_type("" if is_link else name)
    else:
        headers["content-type"] = _inline_type(request, None if is_link else picture_type(name), encoding)
    size = stream.seek(0, os.SEEK_END)
    headers["content-length"] = str(size)
    return StreamingResponse(_blocks(stream, size), headers=headers)


def _encoding_of(asked: Asked, raw: bytes) -> str | None:
    return None if is_binary(raw) else decode(raw, asked.reader.project(asked.place.project).encoding).encoding


def _blocks(stream: BinaryIO, size: int) -> Iterator[bytes]:
    with stream:
        stream.seek(0)
        while block := stream.read(min(size, _BLOCK_BYTES)):
            size -= len(block)
            yield block


def _modified_s(info: FileInfo) -> int:
    return max(0, info.mtime_ns // 10**9)


def _is_fresh(request: Request, tag: str, info: FileInfo) -> bool:
    if tags := request.headers.get("if-none-match"):
        return not {tag, "*"}.isdisjoint(each.strip().removeprefix("W/") for each in tags.split(","))
    try:
        return _modified_s(info) <= parsedate_to_datetime(request.headers.get("if-modified-since", "")).timestamp()
    except (ValueError, OverflowError):
        return False


def _inline_type(request: Request, picture: str | None, encoding: str | None) -> str:
    """`encoding` is `None` for a binary file. SVG is text, unless one of our pages asks for it as a picture."""
    if picture and (not encoding or (picture == _PICTURES["svg"] and request.query_params.get("as") == "picture")):
        return picture
    if not encoding:
        return "application/octet-stream"
    return f"text/plain; charset={quote(encoding.replace('-le', 'le').replace('-be', 'be'))}"


def _attachment_type(name: str) -> str:
    """Never one that a page could load as a script or a style of our origin."""
    media_type, compression = mimetypes.guess_type(f"file{os.path.splitext(name)[1]}")
    if not media_type or compression or "script" in media_type or media_type == "text/css":
        return "application/octet-stream"
    return media_type


def _attachment(name: str) -> str:
    plain = "".join(each if " " <= each <= "~" and each not in '"\\%' else "_" for each in name)
    exact = "" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    return f'attachment; filename="{plain}"{exact}'
