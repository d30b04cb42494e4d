"""A file's page."""

import posixpath
from typing import Any

from starlette.responses import Response

from codeloupe.errors import NotFoundError
from codeloupe.navigation import outline
from codeloupe.service.search import Boxes
from codeloupe.store.files import StoredFile
from codeloupe.store.reader import Place
from codeloupe.text.paths import path_text
from codeloupe.web.browsing import excerpts
from codeloupe.web.browsing.asked import Asked, number_in, redirect
from codeloupe.web.browsing.checks import checks_of
from codeloupe.web.browsing.colouring import Painter
from codeloupe.web.browsing.marking import matches_of, with_marks
from codeloupe.web.browsing.names import IR_LANGUAGES, Links
from codeloupe.web.browsing.raw import picture_type
from codeloupe.web.browsing.rows import code_rows, outline_items
from codeloupe.web.history.gutter import gutter_of
from codeloupe.web.history.versions import versions_of
from codeloupe.web.opengrok.parameters import boxes_of
from codeloupe.web.rendering import render
from codeloupe.web.urls import urls_of

_MOST_OUTLINED = 5000
# Finding prefixes reads the whole file for every page. IR that is larger is a dump, and no test.
_LARGEST_TEST_BYTES = 32 << 20


def file_page(asked: Asked, file: StoredFile) -> Response:
    request, info, given = asked.request, file.info, asked.request.query_params
    boxes = boxes_of(request)
    values: dict[str, Any] = {"target": None, "code": None}
    if info.form == "text":
        if (offset := number_in(given.get("mo"))) is not None:
            line = excerpts.line_of_character(file, offset)
            return redirect(asked.address(mo=None, fi=line, anchor=line))
        if asked.revision and (row := number_in(given.get("line"))) and (column := number_in(given.get("column"))):
            return redirect(_definition_at_revision(asked, file, row, column))
        values |= _text_values(asked, file, boxes)
    elif info.form == "link":
        values["target"] = target = path_text(file.original() or b"")
        values["target_place"] = _link_target(asked, target)
    return render(
        request,
        "browsing/file.html",
        place=asked.place,
        asked=asked,
        keep=asked.version,
        versions=versions_of(request, asked.place, is_folder=False),
        info=info,
        boxes=boxes,
        is_picture=picture_type(info.path) is not None and (info.form == "binary" or info.language == "xml"),
        size_limit=asked.reader.project(info.project).max_file_bytes,
        **values,
    )


def _text_values(asked: Asked, file: StoredFile, boxes: Boxes) -> dict[str, Any]:
    info, given = file.info, asked.request.query_params
    wanted = given.get("fi") or given.get("h") or ""
    focus = number_in(wanted.partition("-")[0]) or (excerpts.line_of_name(file, wanted) if wanted else None)
    matches = matches_of(asked.reader, boxes, file)
    if excerpts.fits_a_page(info, on_request=given.get("all") == "true"):
        piece = excerpts.whole(file)
    else:
        piece = excerpts.around(file, focus or (matches.number(0) if matches and matches.line_ends else 1))

    indexed = asked.indexed_file() if asked.revision else file
    is_indexed = indexed is not None and indexed.info.key == info.key
    checks = checks_of(file, piece) if info.language in IR_LANGUAGES and info.size <= _LARGEST_TEST_BYTES else None
    lines = Painter(file, piece, _links(asked, is_indexed)).lines(checks.inlays if checks else ())
    shown = range(piece.first_line, piece.first_line + len(lines))
    classes = dict.fromkeys(checks.foldable if checks else (), "check")
    matches_shown, matching_lines = matches.within(piece) if matches else (range(0), [])
    for match in matching_lines:
        lines[match.number - shown.start] = with_marks(lines[match.number - shown.start], match.spans)
        classes[match.number] = "check match" if match.number in classes else "match"

    gutter = gutter_of(asked.request, asked.place, file.text()) if given.get("a") else None
    can_be_whole = excerpts.fits_a_page(info, on_request=True)
    entries = outline(file, piece)
    # Beside a part of a file the outline of all of it is worth having, unless the file is little but definitions.
    if len(shown) < info.lines and can_be_whole and len(entries) * info.lines < _MOST_OUTLINED * len(shown):
        entries = outline(file)
    return {
        "code": code_rows(lines, shown, classes, focus and min(focus, info.lines), gutter.cell if gutter else None),
        "outline": outline_items(asked, entries, shown, has_graphs=is_indexed and info.language == "llvm"),
        "shown": shown,
        "can_be_whole": can_be_whole,
        "is_indexed": is_indexed,
        "checks": checks,
        "matches": matches,
        "matches_shown": matches_shown,
        "gutter": gutter,
    }


def _links(asked: Asked, is_indexed: bool) -> Links:
    url, place = urls_of(asked.request), asked.place
    locate = url("def", place, branch=asked.reader.branch) if is_indexed else url("xref", place, r=asked.revision)
    in_project = url(project=place.project, branch=asked.reader.branch).partition("?")[2]
    return Links(locate + ("&" if "?" in locate else "?"), url("s") + "?", f"&{in_project}")


def _definition_at_revision(asked: Asked, file: StoredFile, line: int, column: int) -> str:
    """Where a name in an old version leads: to its definition in that version, or else to a search of today's code."""
    text, symbols, piece = file.text(), file.symbols(), excerpts.between(file, line, line)
    offset = piece.offset + len(piece.text.decode()[: column - 1].encode())
    url, project = urls_of(asked.request), asked.place.project
    for start, end, target in symbols.imports():
        if start <= offset < end:
            return url("s", path=f'"{target}"', project=project)
    span = symbols.name_at(text, offset) if offset < len(text) else None
    if span is None:
        raise NotFoundError(f"there is no name at line {line}, column {column} of {asked.place}")
    name, binding = text[span[0] : span[1]].decode(), symbols.binding_at(text, offset)
    if binding:
        found: int | None = excerpts.line_at(file, binding.definition.start)
    else:
        found = excerpts.line_of_name(file, excerpts.anchor_name(name), with_locals=False)
    if found is None:
        return url("s", defs=name, project=project)
    return asked.address(line=None, column=None, fi=found, anchor=found)


def _link_target(asked: Asked, target: str) -> Place | None:
    """What a symbolic link points to, if that is in its project."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(asked.place.path), target))
    place = Place(asked.place.project, "" if path == "." else path)
    return place if not path.startswith("/") and asked.reader.holds(place) else None
