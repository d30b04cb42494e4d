"""Turns results into responses. Every template escapes what it prints, unless it is `Markup`."""

import time
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from codeloupe.search.results import Line
from codeloupe.store.reader import Place
from codeloupe.text.quantities import age_text, counted, size_text
from codeloupe.web.site import caller_of, page_banners, reader_of, site_of
from codeloupe.web.urls import urls_of

# Clients read this to learn which OpenGrok's pages and API they face. The lone brace is OpenGrok's.
_GENERATOR = "{OpenGrok 1.7.13 (codeloupe)"


def make_templates(static_version: str) -> Environment:
    templates = Environment(
        loader=PackageLoader("codeloupe.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(generator=_GENERATOR, static_version=static_version)
    templates.filters.update(
        number="{:,}".format, counted=counted, size=size_text, age=lambda at: age_text(time.time() - at), marked=marked
    )
    return templates


def render(request: Request, template: str, /, *, status: int = 200, **values: Any) -> HTMLResponse:
    """Besides `values`, the template gets `request`, `url` (an `Urls`), `static(name)` and `banners`.

    With a `place` among the values, and `is_folder`, the header offers to search there and shows its banners.
    """
    templates = site_of(request).templates
    around = [place.project] if isinstance(place := values.get("place"), Place) else []
    if "banners" not in values:
        values["banners"] = page_banners(request, around)
    values["finder_projects"] = around if around and len(reader_of(request).projects) > 1 else []
    values["may_sign_in"] = site_of(request).settings.access.has_reader_tokens and caller_of(request).name is None
    url = urls_of(request)
    folder = url("static", str(templates.globals["static_version"]), "/")
    page = templates.get_template(template).render(values, request=request, url=url, static=lambda name: folder + name)
    return HTMLResponse(page, status)


def json_response(content: object, status: int = 200) -> Response:
    """Plain data or dataclasses as JSON, without FastAPI's slow walk over them."""
    return Response(to_json(content), status, media_type="application/json")


def marked(line: Line) -> Markup:
    """A line with its matches in `<b>`, and `…` where it was cut."""
    text, at = line.text, 0
    parts = ["…"] if line.text_start else []
    for start, end in line.spans:
        parts += escape(text[at:start]), "<b>", escape(text[start:end]), "</b>"
        at = end
    return Markup("".join([*parts, escape(text[at:]), "…" if line.continues else ""]))
