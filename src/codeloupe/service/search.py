"""Which files and lines match a query?"""

from codeloupe.errors import NotFoundError
from codeloupe.query import Query, exact_query, parse_query
from codeloupe.search.executor import PAGE_FILES, PAGE_LINES, Options, Sort, lines_matching, search
from codeloupe.search.results import CommitMatch, FileMatch, Line, LinesResult, SearchResult, Work
from codeloupe.search.snippets import clipped
from codeloupe.service.context import Area
from codeloupe.store.reader import Place

__all__ = [
    "PAGE_FILES",
    "PAGE_LINES",
    "CommitMatch",
    "FileMatch",
    "Line",
    "LinesResult",
    "Search",
    "SearchResult",
    "Sort",
    "Work",
]


class Search(Area):
    """`exact` takes a query as exact text. `strict` refuses an invalid query, rather than searching for its text."""

    def files(
        self,
        query: str,
        *,
        exact: bool = False,
        strict: bool = False,
        place: Place | None = None,
        limit: int | None = PAGE_FILES,
        lines: int | None = PAGE_LINES,
        sort: Sort = "relevancy",
        cursor: str | None = None,
    ) -> SearchResult:
        """A page of `limit` files with `lines` lines of each; `None` is all. `place` narrows it to a folder."""
        context, tree = self._context, _read(query, exact, strict)
        options = Options(
            limit=limit,
            lines=lines,
            sort=sort,
            cursor=cursor,
            places=[place] if place else None,
            timeout_s=context.timeout_s,
            is_abandoned=context.is_cancelled,
        )
        if place and context.reader.project(place.project) and not context.reader.holds(place):
            raise NotFoundError(f"no {place} in the index")
        return search(context.reader, tree, options)

    def lines(
        self, query: str, place: Place, *, exact: bool = False, strict: bool = False, clip: bool = False
    ) -> LinesResult:
        """Every matching line of one file. `clip` cuts lines to 100 columns, as OpenGrok does."""
        result = lines_matching(self._context.reader, _read(query, exact, strict), self._context.text_file(place))
        if clip:
            result.lines = [clipped(line) for line in result.lines]
        return result

    def explain(self, query: str, result: SearchResult, *, exact: bool = False) -> list[str]:
        """Lines for people: the query's plan with the files that each part offers, and the work that `result` took."""
        from codeloupe.search.compiler import explain

        return explain(self._context.reader, _read(query, exact, strict=False), result)


def _read(query: str, exact: bool, strict: bool) -> Query:
    return exact_query(query) if exact else parse_query(query, strict=strict)
