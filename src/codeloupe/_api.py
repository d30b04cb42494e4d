"""The Python API. Each method takes plain values, and translates them for the packages below."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from codeloupe.errors import UsageError
from codeloupe.query import Query, exact_query, parse_query
from codeloupe.search.lines import clipped
from codeloupe.search.results import LinesResult, SearchResult
from codeloupe.search.searching import PAGE_FILES, PAGE_LINES, Options, Sort, lines_matching, search
from codeloupe.store.handle import Handle

if TYPE_CHECKING:
    from codeloupe.indexing.reports import Progress, UpdateResult
    from codeloupe.indexing.status import Status
    from codeloupe.navigation import Definitions, References

_Path: TypeAlias = str | os.PathLike[str]


class Index:
    """An index of one or more projects. Threads may share one, and it sees what other processes commit."""

    def __init__(self, location: _Path | None = None) -> None:
        """`location` defaults to `$CODELOUPE_INDEX`, or else the user's data directory. `update` creates it."""
        self._handle = Handle(location)

    def update(
        self,
        *sources: _Path,
        projects: bool = False,
        encoding: str | None = None,
        exclude: Sequence[str] | None = None,
        max_file_bytes: int | None = None,
        branches: Sequence[str] | None = None,
        workers: int | None = None,
        wait_s: float = 10,
        on_progress: "Callable[[Progress], None] | None" = None,
    ) -> "UpdateResult":
        """Adds or updates projects: each of `sources` is `[NAME=]FOLDER` or `[NAME=]URL`; none means all known ones.

        With `projects`, each child folder of a source is a project. `encoding`, `exclude`, `max_file_bytes` and the
        globs in `branches` are remembered for each project.
        `workers` defaults to one for each core, and 0 works in this process. Another
        writer is waited for up to `wait_s`. A project whose folder has gone keeps its files, and has an `error` in
        the result.
        """
        from codeloupe.indexing.requests import Request
        from codeloupe.indexing.update import Updater

        if workers is not None and workers < 0:
            raise UsageError("the number of workers cannot be negative")
        request = Request(
            sources=[os.fspath(source) for source in sources],
            children_are_projects=projects,
            encoding=encoding,
            excludes=[exclude] if isinstance(exclude, str) else exclude,
            max_file_bytes=max_file_bytes,
            branches=[branches] if isinstance(branches, str) else branches,
        )
        return Updater(self._handle.engine, workers=workers, wait_s=wait_s, on_progress=on_progress).update(request)

    def forget(self, project: str, *, wait_s: float = 10) -> None:
        """Removes a project from the index. Its source is not touched."""
        from codeloupe.indexing.update import Updater

        Updater(self._handle.engine, wait_s=wait_s).forget(project)

    def status(self) -> "Status":
        from codeloupe.indexing.status import read_status

        return read_status(self._handle.engine, self._handle.reader())

    def search(
        self,
        query: str,
        *,
        exact: bool = False,
        strict: bool = False,
        limit: int | None = PAGE_FILES,
        sort: Sort = "relevancy",
        cursor: str | None = None,
        timeout_s: float | None = None,
        branch: str | None = None,
    ) -> SearchResult:
        """A page of `limit` files with 10 lines of each; 0 or `None` gives every file and every line.

        `exact` takes `query` as exact text. `strict` refuses what is not a valid query, rather than searching for it
        as text.
        """
        lines = PAGE_LINES if limit else None
        options = Options(limit=limit or None, lines=lines, sort=sort, cursor=cursor, timeout_s=timeout_s)
        return search(self._handle.reader().on_branch(branch), _read(query, exact, strict), options)

    def lines(
        self,
        query: str,
        file: _Path,
        *,
        exact: bool = False,
        strict: bool = False,
        clip: bool = False,
        branch: str | None = None,
    ) -> LinesResult:
        """Every matching line of `file`: `PROJECT/PATH`, or an ordinary path. `clip` cuts lines to 100 columns."""
        reader = self._handle.reader().on_branch(branch)
        result = lines_matching(reader, _read(query, exact, strict), reader.file(reader.locate(os.fspath(file))))
        if clip:
            result.lines = [clipped(line) for line in result.lines]
        return result

    def definitions(
        self, file: _Path, line: int, column: int, *, limit: int | None = 20, branch: str | None = None
    ) -> "Definitions":
        """Where the name at a position is defined, best first; a `limit` of 0 or `None` gives all.

        `line` and `column` count from 1, and columns count code points.
        """
        from codeloupe.navigation import definitions, subject_at

        reader = self._handle.reader().on_branch(branch)
        return definitions(
            reader, subject_at(reader, reader.locate(os.fspath(file)), line, column), limit=limit or None
        )

    def references(
        self,
        file: _Path,
        line: int,
        column: int,
        *,
        calls_only: bool = False,
        everywhere: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
        branch: str | None = None,
    ) -> "References":
        """Every place where the name at a position stands, or a page of `limit`. `everywhere` goes by spelling."""
        from codeloupe.navigation import references, subject_at

        reader = self._handle.reader().on_branch(branch)
        subject = subject_at(reader, reader.locate(os.fspath(file)), line, column)
        return references(
            reader, subject, limit=limit or None, cursor=cursor, everywhere=everywhere, calls_only=calls_only
        )

    def control_flow(
        self, file: _Path, function: str, *, line: int | None = None, branch: str | None = None
    ) -> dict[str, Any]:
        """The graph of an LLVM IR function, as `codeloupe cfg` prints it. `line` chooses among several modules."""
        from codeloupe.languages.llvm import to_json
        from codeloupe.navigation.ir import control_flow

        reader = self._handle.reader().on_branch(branch)
        return to_json(control_flow(reader.file(reader.locate(os.fspath(file))), function, line=line))


def _read(query: str, exact: bool, strict: bool) -> Query:
    return exact_query(query) if exact else parse_query(query, strict=strict)
