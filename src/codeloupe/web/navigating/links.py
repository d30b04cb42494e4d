"""The links and excerpts of these pages. Every link stays on the branch that was asked for."""

from itertools import groupby

from markupsafe import Markup
from starlette.requests import Request

from codeloupe.navigation import Location
from codeloupe.search.results import Line
from codeloupe.store.reader import Place
from codeloupe.web.rendering import marked
from codeloupe.web.urls import Urls, Value, urls_of


class Links:
    def __init__(self, request: Request, branch: str | None) -> None:
        self._url: Urls = urls_of(request)
        self.branch = branch

    def page(self, route: str, place: Place, **parameters: Value) -> str:
        return self._url(route, place, anchor=None, **parameters, branch=self.branch)

    def lines(self, project: str, path: str, first: int, last: int | None = None) -> str:
        anchor = f"{first}-{last}" if last and last != first else first
        return self._url("xref", project, path, fi=first, branch=self.branch, anchor=anchor)

    def to(self, location: Location) -> str:
        if location.kind == "file":
            return self.page("xref", Place(location.project, location.path))
        return self.lines(location.project, location.path, location.line)

    def file(self, project: str, path: str) -> str:
        return self.page("xref", Place(project, path))

    def callers(self, project: str, path: str, line: int, column: int) -> str:
        return self.page("refs", Place(project, path), line=line, column=column, only="calls")

    def search(self, **parameters: Value) -> str:
        return self._url("search", anchor=None, **parameters, branch=self.branch)


def excerpt(locations: list[Location]) -> Markup:
    """The line on which these all stand, without its indentation, and with their names marked."""
    first = locations[0]
    text = first.text.lstrip()
    indent = len(first.text) - len(text)
    spans = [(start - indent, end - indent) for each in locations for start, end in each.spans() if start >= indent]
    return marked(
        Line(number=first.line, text=text, text_start=first.text_start, spans=spans, continues=first.continues)
    )


def by_file(locations: list[Location]) -> list[list[Location]]:
    return [list(some) for _, some in groupby(locations, lambda each: (each.project, each.path))]


def by_line(locations: list[Location]) -> list[list[Location]]:
    """Of one file. Names that are far apart on a long line have a row each."""
    return [list(some) for _, some in groupby(locations, lambda each: (each.line, each.text_start))]
