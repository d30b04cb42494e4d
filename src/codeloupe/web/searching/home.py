"""The home page and the help page."""

from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.languages import KINDS
from codeloupe.search.suggest.completion import escaped, language_sizes
from codeloupe.web.opengrok.parameters import BOXES, Asked, asked_of
from codeloupe.web.rendering import render
from codeloupe.web.site import activity_of, groups_of, page_banners, reader_of, without_locations

router = APIRouter()


class Example(NamedTuple):
    query: str
    meaning: str


@router.get("/")
@router.get("/index.jsp")
def home_page(request: Request) -> Response:
    focus = request.query_params.get("si")
    values = {**form_values(request, asked_of(request)), **_overview(request)}
    return render(request, "searching/page.html", focus=focus if focus in BOXES else "full", **values)


def home_part(request: Request, asked: Asked) -> Response:
    return render(request, "searching/view.html", asked=asked, **_overview(request))


@router.get("/help")
@router.get("/help.jsp")
def help_page(request: Request) -> Response:
    return render(request, "searching/help.html", kinds=KINDS)


def form_values(request: Request, asked: Asked) -> dict[str, Any]:
    """What `searching/page.html` needs around its view."""
    return {
        "asked": asked,
        "boxes": asked.boxes,
        "labels": BOXES,
        "sections": _sections(request),
        "banners": page_banners(request, asked.projects or reader_of(request).projects),
    }


def _sections(request: Request) -> dict[str, list[str]]:
    """The projects by group. Those of no group come last, under the empty name."""
    groups = groups_of(request)
    grouped = {name for members in groups.values() for name in members}
    others = [name for name in reader_of(request).projects if name not in grouped]
    return {**groups, "": others} if others else groups


def _overview(request: Request) -> dict[str, Any]:
    reader = reader_of(request)
    languages = language_sizes(reader)
    examples = [
        Example("defs:main", "Where a name is defined"),
        Example("calls:open", "Where it is called"),
        Example('"out of memory"', "Words in a row"),
        Example("TODO in:comment", "Only in comments"),
        Example(r"re:/\w+_init\(/", "A regular expression"),
        Example(f"timeout lang:{escaped(next(iter(languages), 'c'))} -path:test", "In one language, without tests"),
    ]
    if "llvm" in languages:
        examples[2] = Example('ir:"getelementptr(_, zext)"', "LLVM instructions by shape")
    return {
        "without_locations": partial(without_locations, request),
        "projects": reader.projects,
        "sections": _sections(request),
        "activity": activity_of(request),
        "examples": examples,
    }
