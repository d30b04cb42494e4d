"""The commits of a file or folder, as a page and as a feed."""

import re
from email.utils import format_datetime
from html import escape
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.web.history.parameters import limited, locate, number, revision_of, version_parameters
from codeloupe.web.history.versions import versions_of
from codeloupe.web.rendering import render
from codeloupe.web.site import service_of
from codeloupe.web.urls import urls_of

PAGE_COMMITS = 25
MOST_COMMITS = 1000
"""On one page."""
FEED_COMMITS = 20
FEED_PATHS = 200
"""Of one commit."""

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

router = APIRouter()


@router.get("/history/{path:path}")
@limited
def log_page(request: Request, path: str) -> Response:
    """`r1` and `r2` are the rows chosen for comparing, counted from 0 over all pages."""
    (place, _), history = locate(request, path), service_of(request, revision=revision_of(request)).history
    start, size = number(request, "start", 0), min(number(request, "n", 0) or PAGE_COMMITS, MOST_COMMITS)
    page = history.log(place, start=start, limit=size)
    rows = range(start, start + len(page.entries))
    new = number(request, "r2", start)
    chosen = {"r1": number(request, "r1", new + 1), "r2": new}
    elsewhere = {
        name: (row, entry)
        for name, row in chosen.items()
        if row not in rows and not page.is_folder
        for entry in history.log(place, start=row, limit=1).entries
    }
    return render(
        request,
        "history/log.html",
        versions=versions_of(request, place, is_folder=page.is_folder),
        place=place,
        is_folder=page.is_folder,
        page=page,
        start=start,
        size=size,
        chosen=chosen,
        elsewhere=elsewhere,
        carried={"n": None if size == PAGE_COMMITS else size}
        | {name: row for name, row in chosen.items() if name in request.query_params},
    )


@router.get("/rss/{path:path}")
@limited
def feed(request: Request, path: str) -> Response:
    place, _ = locate(request, path)
    page = service_of(request, revision=revision_of(request)).history.log(place, limit=FEED_COMMITS, changes=True)
    url, site = urls_of(request), f"{request.url.scheme}://{request.url.netloc}"
    rss = Element("rss", {"version": "2.0", "xmlns:dc": "http://purl.org/dc/elements/1.1/"})
    channel = SubElement(rss, "channel")
    _add(channel, "title", f"Changes in {place}")
    _add(channel, "link", site + url("history", place, **version_parameters(request)))
    _add(channel, "description", f"The newest commits of {place}")
    for entry in page.entries:
        commit, name, changes = entry.commit, entry.path or place.path, entry.changes or []
        paths = [f"/{place.project}/{change.path}" for change in changes[:FEED_PATHS]]
        if len(changes) > FEED_PATHS:
            paths.append(f"and {len(changes) - FEED_PATHS:,} more")
        item, link = SubElement(channel, "item"), site + url("commit", place.project, name, r=commit.id)
        _add(item, "title", f"{commit.id[:8]} - {commit.summary}")
        _add(item, "link", link)
        _add(item, "guid", link)
        # Feed readers take a description for HTML.
        lines = "\n".join([commit.message, "", "List of files:", *paths])
        _add(item, "description", escape(lines, quote=False).replace("\n", "<br/>\n"))
        _add(item, "pubDate", format_datetime(commit.time))
        _add(item, "dc:creator", f"{commit.author} <{commit.email}>")
    return Response(tostring(rss, "utf-8", xml_declaration=True), media_type="text/xml")


def _add(parent: Element, name: str, text: str) -> None:
    SubElement(parent, name).text = _NOT_XML.sub("\ufffd", text)
