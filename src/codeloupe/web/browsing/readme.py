"""A README as HTML. None of its own HTML is kept, and it loads nothing from other hosts."""

import posixpath
import re
from collections.abc import Callable
from html import unescape
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from markupsafe import Markup

from codeloupe.web.browsing.asked import Asked
from codeloupe.web.browsing.raw import picture_type
from codeloupe.web.urls import urls_of

if TYPE_CHECKING:
    from markdown_it.token import Token

_SCHEMES = ("http", "https", "mailto")
_HTML = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)|</?[A-Za-z][^<>]*>", re.DOTALL | re.IGNORECASE)


def rendered_markdown(folder: Asked, text: str) -> Markup:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(text)
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            token.attrSet("id", _heading_id(tokens[at + 1].content))
        for each in (token, *(token.children or ())):
            if tame := _TAMERS.get(each.type):
                tame(folder, each)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _heading_id(heading: str) -> str:
    """As on the usual forges, after a prefix that keeps it apart from the page's own ids."""
    return "readme-" + re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _html(_: Asked, token: "Token") -> None:
    token.type, token.content = "text", unescape(_HTML.sub("", token.content))


def _cell(_: Asked, token: "Token") -> None:
    if alignment := token.attrs.pop("style", None):
        token.attrSet("class", str(alignment).replace("text-align:", "align-"))


def _link(folder: Asked, token: "Token") -> None:
    address = str(token.attrs.pop("href"))
    if address.startswith("#"):
        token.attrSet("href", f"#readme-{address[1:].lower()}")
    elif (path := _path_in_project(folder, address)) is not None:
        url, anchor = urls_of(folder.request), unquote(address.partition("#")[2]) or None
        token.attrSet("href", url("xref", folder.place.project, path, anchor=anchor, **folder.version))
    elif address.partition(":")[0].lower() in _SCHEMES:
        token.attrs.update(href=address, rel="noreferrer nofollow")


def _image(folder: Asked, token: "Token") -> None:
    path = _path_in_project(folder, str(token.attrs["src"]))
    if path and picture_type(path):
        parameters = {**folder.version, "as": "picture"}
        token.attrSet("src", urls_of(folder.request)("raw", folder.place.project, path, **parameters))
    else:
        token.type, token.content = "text", f"[{token.content or 'image'}]"


def _path_in_project(folder: Asked, address: str) -> str | None:
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    if parts.scheme or parts.netloc:
        return None
    return posixpath.normpath(posixpath.join("/", folder.place.path, unquote(parts.path))).strip("/")


_TAMERS: dict[str, Callable[[Asked, "Token"], None]] = {
    "html_block": _html,
    "html_inline": _html,
    "th_open": _cell,
    "td_open": _cell,
    "link_open": _link,
    "image": _image,
}
