"""A folder's page: its listing, and its README."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.store.listing import Child, list_folder, list_folder_at, list_projects
from codeloupe.store.reader import Place
from codeloupe.web.browsing.asked import Asked
from codeloupe.web.browsing.readme import rendered_markdown
from codeloupe.web.history.versions import versions_of
from codeloupe.web.rendering import render
from codeloupe.web.site import reader_of

_ORDERS: dict[str, Callable[[Child], Any]] = {
    "name": lambda child: child.name.casefold(),
    "date": lambda child: child.mtime_ns or 0,
    "size": lambda child: child.size_bytes or 0,
    "lines": lambda child: child.lines or 0,
}
_README = re.compile(r"readme(\.(md|markdown|txt|rst|adoc|asciidoc))?", re.IGNORECASE)
_README_BYTES = 100_000
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


class Readme(NamedTuple):
    path: str
    text: str | Markup
    is_markdown: bool
    is_cut: bool


def folder_page(request: Request, asked: Asked | None) -> Response:
    """Without `asked`, the projects are listed as folders."""
    if asked is None:
        children = list_projects(reader_of(request))
    elif asked.revision:
        children = list_folder_at(asked.history(), asked.place.path, asked.revision)
    else:
        children = list_folder(asked.reader, asked.place)

    sort = request.query_params.get("sort", "")
    column, is_falling = sort.removeprefix("-"), sort.startswith("-")
    if column in _ORDERS:
        children.sort(key=_ORDERS[column], reverse=is_falling)
        children.sort(key=lambda child: child.kind != "folder")
    else:
        column, is_falling = "name", False
    return render(
        request,
        "browsing/folder.html",
        folder=asked.place if asked else Place("", ""),
        place=asked and asked.place,
        is_folder=True,
        keep=asked.version if asked else {},
        versions=asked and versions_of(request, asked.place, is_folder=True),
        children=children,
        submodules=_submodules(asked) if asked and any(child.kind == "submodule" for child in children) else {},
        sorted_by=column,
        is_falling=is_falling,
        readme=asked and _readme(asked, children),
        day=_day,
    )


def _submodules(folder: Asked) -> dict[str, str]:
    """For each that is checked out, its own commit at the folder's revision."""
    history = folder.history()
    entries = history.list_folder(folder.place.path, folder.revision)
    return {each.path: each.id for each in entries if each.kind == "submodule" and history.top(each.path) == each.path}


def _readme(folder: Asked, children: list[Child]) -> Readme | None:
    paths = [child.path for child in children if child.kind in ("text", "file") and _README.fullmatch(child.name)]
    path = min(paths, key=lambda path: (not path.lower().endswith(".md"), path), default=None)
    file = folder.at(path).file() if path else None
    if not path or not file or file.info.form != "text":
        return None
    whole = file.text()
    text, is_markdown = whole[:_README_BYTES].decode(errors="ignore"), file.info.language == "markdown"
    return Readme(
        path, rendered_markdown(folder, text) if is_markdown else text, is_markdown, len(whole) > _README_BYTES
    )


def _day(mtime_ns: int | None) -> str:
    """In OpenGrok's form, which its clients read: never in the server's language."""
    try:
        day = date.fromtimestamp(mtime_ns // 10**9) if mtime_ns else None
    except (ValueError, OverflowError, OSError):
        day = None
    return "" if not day else "Today" if day == date.today() else f"{day.day:02}-{_MONTHS[day.month - 1]}-{day.year}"
