"""Every line that matches a regex, unranked, by ripgrep's rules: as its own output, or a page of rows at a time."""

import os
import time
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, Literal, NamedTuple

from codeloupe.cancellation import check_cancelled
from codeloupe.errors import CodeloupeError, NotFoundError, QueryError, SourceError, UsageError
from codeloupe.patterns import Finder, compile_pattern
from codeloupe.search.grep.candidates import Candidate, ChangedFile, Edits, Scope, Tree, meanings, scope_of
from codeloupe.search.grep.lines import GrepRequest, count_lines, grep_lines
from codeloupe.search.grep.printer import Printer, Style
from codeloupe.search.grep.stream import Stream
from codeloupe.search.grep.workers import render_all, usable_cores
from codeloupe.service.context import Area
from codeloupe.store.files import Form, form_of
from codeloupe.store.projects import Project
from codeloupe.store.reader import Place, Reader
from codeloupe.text.decoding import BINARY_PROBE_BYTES, decode
from codeloupe.text.paths import path_bytes, path_text

if TYPE_CHECKING:
    from codeloupe.search.grep.filter import FileFilter
    from codeloupe.sources.scan import Entry

__all__ = ["Grep", "GrepPage", "GrepQuery", "GrepRow", "Problem", "Style", "file_types", "grep_stream"]

_SHOWN_PATTERN_CHARACTERS = 60
_BLOCK_BYTES = 1 << 18


class GrepQuery(NamedTuple):
    """The fields mean what ripgrep's flags of those names do."""

    patterns: Sequence[str]
    fixed: bool = False
    case: Literal["sensitive", "ignore", "smart"] = "sensitive"
    bounds: Literal["word", "line"] | None = None
    multiline: bool = False
    invert: bool = False
    max_count: int | None = None
    before: int = 0
    after: int = 0
    globs: Sequence[str] = ()
    types: Sequence[tuple[str, bool]] = ()
    """Each with whether it is wanted or left out."""


class Problem(NamedTuple):
    """Something that was not searched as asked. The rest still is."""

    message: str
    is_error: bool = False
    hint: str | None = None


class GrepRow(NamedTuple):
    position: tuple[int, int]
    """Pass it as `start` to go on from this row."""
    file: str
    """`PROJECT/PATH`."""
    number: int
    """Of the line, from 1. In a row that counts, how many lines of the file match."""
    text: str = ""
    match_start: int = 0
    is_context: bool = False


class GrepPage(NamedTuple):
    rows: list[GrepRow]
    next: tuple[int, int] | None
    """The `start` of the next page."""
    is_out_of_time: bool
    notes: list[str]


class Grep(Area):
    def output(
        self, query: GrepQuery, style: Style, paths: Sequence[str] = ()
    ) -> Generator[bytes | Problem, None, None]:
        """What ripgrep would print, given these paths. Close it to stop early. For a caller on this machine.

        Each file's output starts with `Style.separator`, and may be empty under `quiet`.
        """
        context = self._context
        if not (context.caller and context.caller.is_local):
            raise UsageError("only a caller on the index's own machine can search by paths on disk")
        request, file_filter = _request(query), _file_filter(query)
        names: Sequence[str | None] = paths or [None]
        reader, unsure = self._reader()
        choices = [_meanings(reader, name) for name in names]
        edits = {}
        yield from map(Problem, reader.notes)
        for project in unsure:
            places = (scope.place for choice in choices for scopes in choice for scope in scopes)
            if only := {place.path for place in places if place.project == project}:
                edits[project], notes = _edits(reader, project, only)
                yield from map(Problem, notes)

        tree, scopes = Tree(reader, edits, file_filter), list[Scope]()
        for name, choice in zip(names, choices, strict=True):
            found = next((each for each in choice if all(tree.holds(scope.place) for scope in each)), None)
            scopes += found or ()
            if found is None:
                yield _not_indexed(name, choice)
        if oversize := [path for scope in scopes for path in tree.oversize_paths(scope)]:
            others = f" and {len(oversize) - 1:,} more" if len(oversize) > 1 else ""
            yield Problem(f"not searched, being over the index's --max-file-size: {path_text(oversize[0])}{others}")

        printer = Printer(style, request, one_file=len(paths) == 1 and all(tree.form(each.place) for each in scopes))
        all_files = style.files == "without" and not style.counts
        cores = usable_cores() if context.index.handle.engine.survives_fork else 1
        for scope in scopes:
            form = tree.form(scope.place)
            if form == "link":
                yield Problem(f"{path_text(scope.shown)} is a link to something that is not in the index", True)
            elif form == "binary":
                try:
                    with self._open(tree, scope.place) as file:
                        yield from printer.render(Candidate(scope.shown, _stream(file, request)))
                except CodeloupeError as error:
                    yield Problem(error.message, True, error.hint)
            else:
                yield from render_all(tree.candidates(scope, request, all_files=all_files), printer.render, cores)

    def rows(
        self,
        query: GrepQuery,
        place: Place | None = None,
        *,
        counts: bool = False,
        start: tuple[int, int] = (0, 0),
        limit: int = 100,
    ) -> GrepPage:
        """A page of the lines at or below `place`, with their context. With `counts`, a row for each file instead."""
        context, request = self._context, _request(query)
        tree = Tree(context.reader, {}, _file_filter(query))
        places = [place] if place else [Place(name, "") for name in context.reader.projects]
        if place and context.reader.project(place.project) and not tree.holds(place):
            raise NotFoundError(f"no {place} in the index")
        if place and tree.form(place):
            context.text_file(place)
        scopes = [scope_of(context.reader, each)._replace(shown=path_bytes(str(each))) for each in places]
        oversize = 0 if any(start) else sum(len(tree.oversize_paths(scope)) for scope in scopes)
        unread = f"Not searched: {oversize:,} file{'s' * (oversize > 1)} over the size limit."
        page = GrepPage([], None, False, context.reader.notes + [unread] * bool(oversize))
        deadline = None if context.timeout_s is None else time.monotonic() + context.timeout_s
        for number, candidate in _numbered(tree, scopes, request, start[0]):
            check_cancelled()
            if number > start[0] and deadline and time.monotonic() > deadline:
                return page._replace(next=(number, 0), is_out_of_time=True)
            for row in _rows(number, candidate, request, counts, start) if candidate else ():
                if len(page.rows) == limit:
                    return page._replace(next=row.position)
                page.rows.append(row)
        return page

    def _reader(self) -> tuple[Reader, list[str]]:
        """With the projects whose changed files it lacks. Those of a branch or a bare repository are not on disk."""
        context = self._context
        if context.fresh and not context.version.branch:
            from codeloupe.indexing.watch.sync import synced_reader

            reader, unsure = synced_reader(context.index.handle)
            if not any(reader.projects[name].is_bare or reader.projects[name].is_deleted for name in unsure):
                return reader, unsure
        return context.reader, []

    def _open(self, tree: Tree, place: Place) -> BinaryIO:
        """The index does not keep a binary file's bytes."""
        from codeloupe.history.versions import open_source

        return open_source(tree.reader, place, partial(self._context.history, place.project))


def grep_stream(query: GrepQuery, style: Style, name: str, file: BinaryIO) -> Iterator[bytes]:
    """As `Grep.output`, for text that comes from a pipe. It needs no index, and prints each line as it arrives."""
    request = _request(query)
    return Printer(style, request, one_file=True).render(Candidate(os.fsencode(name), _stream(file, request)))


def file_types() -> dict[str, str]:
    """The names that `GrepQuery.types` takes, each with what it means."""
    from codeloupe.languages.registry import LANGUAGES
    from codeloupe.search.grep.types import TYPE_GLOBS

    types = {language.name: "files indexed as this language" for language in LANGUAGES}
    return types | {name: ", ".join(globs.split()) for name, globs in TYPE_GLOBS.items()}


def _stream(file: BinaryIO, request: GrepRequest) -> Stream:
    """`file` must not be buffered, or a read would wait for a whole block."""
    return Stream(iter(partial(file.read, _BLOCK_BYTES), b""), request.before)


def _request(query: GrepQuery) -> GrepRequest:
    def compiled(sources: Sequence[str]) -> Finder:
        return compile_pattern(
            sources,
            fixed=query.fixed,
            ignore_case=query.case == "ignore",
            smart_case=query.case == "smart",
            whole_word=query.bounds == "word",
            whole_line=query.bounds == "line",
            multiline=query.multiline,
        )

    try:
        return GrepRequest(compiled(query.patterns), query.invert, query.max_count, query.before, query.after)
    except QueryError:
        for source in query.patterns:
            try:
                compiled([source])
            except QueryError as error:
                shown = source if len(source) <= _SHOWN_PATTERN_CHARACTERS else source[:_SHOWN_PATTERN_CHARACTERS] + "…"
                place = f" at character {error.span[0] + 1}" if error.span else ""
                raise QueryError(f"bad pattern '{shown}'{place}: {error.message}", hint=error.hint) from None
        raise


def _file_filter(query: GrepQuery) -> "FileFilter | None":
    if not (query.globs or query.types):
        return None
    from codeloupe.search.grep.filter import FileFilter, TypeChoice

    return FileFilter(query.globs, [TypeChoice(*choice) for choice in query.types])


def _meanings(reader: Reader, name: str | None) -> list[list[Scope]]:
    """A name that means nothing as an ordinary path may be `PROJECT/PATH`."""
    place = Place.parse(path_text(path_bytes(name or "")))
    return meanings(reader, name) + ([[scope_of(reader, place)]] if place.project in reader.projects else [])


def _edits(reader: Reader, name: str, only: set[str]) -> tuple[Edits, list[str]]:
    """How these paths of a project differ from the index, and notes on what cannot be known."""
    from codeloupe.indexing.survey import absence_note, survey

    project, rows = reader.project(name), reader.work_tree_manifest(name)
    try:
        changes = survey(project, rows, only)
    except SourceError:
        return Edits(), [absence_note(project)]
    outdated = tuple(row.key for path in changes.paths if (row := rows.get(path)) and row.key)
    if not changes.entries:
        return Edits(outdated), changes.notes(project)

    from codeloupe.indexing.pipeline.ranks import FILE_SLOT_BITS, category_of, new_slots
    from codeloupe.languages import detect_language

    taken = {path: row.slot for path, row in rows.items() if row.key}
    slots, files = new_slots(taken, [entry.path for entry in changes.entries], FILE_SLOT_BITS), []
    for entry in changes.entries:
        # The text is read again when its turn comes, so that memory does not grow with the changes.
        form, text = _read(project, entry)
        rank = category_of(entry.path, text).rank(project.slot, slots[entry.path])
        files.append(
            ChangedFile(entry.path, form, detect_language(entry.path, text), rank, partial(_text, project, entry))
        )
    files.sort(key=lambda file: file.sort_key)
    return Edits(outdated, {file.path: file for file in files}), changes.notes(project)


def _read(project: Project, entry: "Entry") -> tuple[Form, bytes]:
    is_over = entry.size > project.max_file_bytes
    if entry.is_link:
        return "link", b""
    if not entry.size:  # It may be where this grep's own output goes.
        return "text", b""
    try:
        raw = project.folder().read(entry.path, max_bytes=BINARY_PROBE_BYTES if is_over else None)
    except FileNotFoundError:
        return "text", b""
    except OSError as error:
        raise SourceError(f"cannot read {project.name}/{entry.path}: {error.strerror}") from None
    encoding = entry.encoding or project.encoding
    form = form_of(raw, encoding, is_over)
    return form, decode(raw, encoding).text if form == "text" else b""


def _text(project: Project, entry: "Entry") -> bytes:
    return _read(project, entry)[1]


def _not_indexed(name: str | None, choice: list[list[Scope]]) -> Problem:
    if name is None:
        hint = "It is empty, ignored or excluded. A PATH searches elsewhere."
        return Problem(f"the current folder, {choice[0][0].place}, is not in the index", True, hint)
    hint = "Give PROJECT/PATH, or a path inside an indexed folder; `codeloupe status` lists the projects."
    return Problem(f"{path_text(path_bytes(name))} is not in the index", True, hint)


def _numbered(
    tree: Tree, scopes: list[Scope], request: GrepRequest, start: int
) -> Iterator[tuple[int, Candidate | None]]:
    """The candidates from number `start` on, with `None` for each that the filter refuses."""
    before = 0
    for scope in scopes:
        candidates = tree.candidates(scope, request)
        skipped = min(max(start - before, 0), candidates.total)
        candidates.skip(skipped)
        for number in range(before + skipped, before + candidates.total):
            yield number, next(candidates.take(1), None)
        before += candidates.total


def _rows(
    number: int, candidate: Candidate, request: GrepRequest, counts: bool, start: tuple[int, int]
) -> Iterator[GrepRow]:
    file = path_text(candidate.path)
    if not counts:
        for line in grep_lines(candidate.text, request, with_spans=False):
            if (position := (number, line.number)) >= start:
                at, _ = next(request.pattern.spans(line.text), (0, 0))
                yield GrepRow(
                    position, file, line.number, line.text.decode(), len(line.text[:at].decode()), not line.selected
                )
    elif matching := count_lines(candidate.text, request):
        yield GrepRow((number, 0), file, matching)
