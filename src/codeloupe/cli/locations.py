"""Prints locations as `PATH:LINE:COLUMN:TEXT`. A pipe gets nothing else; a terminal also gets what helps a reader."""

from collections.abc import Sequence
from dataclasses import replace

from codeloupe.cli.terminal import Output, openable, print_notes, warn
from codeloupe.service import Place, Service
from codeloupe.service.navigation import Call, Location, Relative
from codeloupe.service.search import Line
from codeloupe.text.paths import path_bytes

_WIDEST_COLUMN = 60
"""A tree starts in one column, so that its levels line up. A path that is longer than this juts into it."""


class Listing:
    """One answer. What rests on spelling alone is held back until `finish`, so that it comes last of all."""

    def __init__(self, service: Service, color: str) -> None:
        self._service, self._out = service, Output(color)
        self._by_name: list[Location] = []
        self._has_written = False

    def add(self, locations: Sequence[Location]) -> None:
        """In a tree, what hangs from a location that is held back is as doubtful. They become a tree of their own."""
        sure: list[Location] = []
        held_at = None
        for each in locations:
            if held_at is None or _depth(each) <= held_at:
                held_at = _depth(each) if each.basis == "name" else None
            if held_at is None:
                sure.append(each)
            elif isinstance(each, Relative | Call):
                self._by_name.append(replace(each, depth=each.depth - held_at + 1))
            else:
                self._by_name.append(each)
        self.write(sure)

    def finish(self) -> None:
        if self._by_name and self._has_written:
            self.write_under("By spelling alone:", self._by_name)
        elif self._by_name:
            self.write(self._by_name)
            print_notes("Found by spelling alone.")

    def write_under(self, heading: str, locations: Sequence[Location]) -> None:
        if self._out.is_terminal:
            self._out.write([*[""] * self._has_written, self._out.dim(heading)])
        else:
            warn(heading, prefix="")
        self.write(locations)

    def write(self, locations: Sequence[Location]) -> None:
        out, rows = self._out, []
        paths = [openable(path_bytes(self._service.projects.disk_path(Place(at.project, at.path)))) for at in locations]
        widths = [
            len(f"{path.decode(errors='replace')}:{at.line}:{at.column}:")
            for path, at in zip(paths, locations, strict=True)
        ]
        column = min(max(widths, default=0), _WIDEST_COLUMN)
        for each, path, width in zip(locations, paths, widths, strict=True):
            if out.is_terminal and isinstance(each, Relative | Call):
                guides = " " * max(column - width, 0) + " " + "│ " * (each.depth - 1)
                text = out.dim(guides) + out.line(_line(each, indent=len(each.text) - len(each.text.lstrip())))
            else:
                text = out.line(_line(each))
            remarks = out.dim(f"  {said}") if out.is_terminal and (said := _remarks(each)) else ""
            rows.append(f"{out.path(path)}:{out.number(each.line)}:{each.column}:{text}{remarks}")
        out.write(rows)
        out.flush()
        self._has_written |= bool(rows)


def _depth(location: Location) -> int:
    return location.depth if isinstance(location, Relative | Call) else 1


def _line(at: Location, indent: int = 0) -> Line:
    spans = [(start - indent, end - indent) for start, end in at.spans() if start >= indent]
    return Line(number=at.line, text=at.text[indent:], text_start=at.text_start, spans=spans, continues=at.continues)


def _remarks(at: Location) -> str:
    if isinstance(at, Relative):
        return "" if at.name.isidentifier() else at.name  # The line shows the name, but not its owner.
    if isinstance(at, Call):
        return f"{at.scope or 'top level'} → {at.callee}" + " ↺" * at.is_repeat
    return " ".join(filter(None, ("write" * at.is_write, at.scope and f"in {at.scope}")))
