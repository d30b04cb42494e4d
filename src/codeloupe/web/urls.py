"""Addresses: the one place where they are built (`static/urls.js` is its twin), and the way back to a file."""

from collections.abc import Iterable
from typing import TypeAlias
from urllib.parse import quote, urlencode

from starlette.requests import HTTPConnection

from codeloupe.service import Place

Value: TypeAlias = str | int | Iterable[str] | None

ROUTED_LINE_FEED = "\0"
"""A route's pattern stops at a line feed, which a file's name may hold. No name holds this stand-in."""


class Urls:
    """`url("xref", project, path, full="a b", anchor=12)` gives `PREFIX/xref/PROJECT/PATH?full=a+b#12`.

    Parts are plain text, and empty ones are dropped; a last part of `/` ends the path with a slash. A parameter that
    is `None` or empty is dropped, and a list repeats it.
    """

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def __call__(self, /, *parts: str | Place, anchor: str | int | None = None, **parameters: Value) -> str:
        path = "/".join(filter(None, (str(part).strip("/") for part in parts)))
        address = f"{self.prefix}/{quote(path, safe='/@+,=')}"
        if path and str(parts[-1]).endswith("/"):
            address += "/"
        given = {name: value for name, value in parameters.items() if value is not None and value != ""}
        if query := urlencode(given, doseq=True, safe="/:*"):
            address += f"?{query}"
        return address if anchor is None else f"{address}#{quote(str(anchor))}"


def urls_of(request: HTTPConnection) -> Urls:
    return Urls(request.scope["root_path"])


def route_path(request: HTTPConnection) -> str:
    """The request's path without the prefix."""
    return str(request.scope["path"]).removeprefix(request.scope["root_path"])


def route_address(request: HTTPConnection) -> str:
    """The request's path and query without the prefix, escaped for use as a link."""
    path = quote(route_path(request).replace(ROUTED_LINE_FEED, "\n"))
    query = quote(request.scope["query_string"], safe="%&=+/:*")
    return f"{path}?{query}" if query else path


def place_of(path: str) -> Place:
    """What a route's `{path:path}`, or a parameter that holds `PROJECT/PATH`, names. It need not exist."""
    return Place.parse(path.replace(ROUTED_LINE_FEED, "\n"))
