"""Draws a control-flow graph as SVG.

It holds no script, style or id, so a page may inline it, even several times, under a strict content security policy.
Colours are presentation attributes that read on light and dark pages alike, since all text lies on a block's own
fill. A style sheet overrides them through these classes:

    svg.cfg
    .cfg-block   with .cfg-entry, .cfg-loop, .cfg-header or .cfg-unreachable; data-block, and data-depth of loops
        .cfg-box  .cfg-name  .cfg-note  .cfg-rule  .cfg-label (with .cfg-true and so on, as its edge)
    .cfg-edge    with .cfg-true, .cfg-false, .cfg-unwind, .cfg-back or .cfg-unreachable, and data-from and data-to
        .cfg-line  .cfg-arrow
"""

import re
import unicodedata
from collections.abc import Callable
from html import escape
from itertools import pairwise
from math import ceil, dist

from codeloupe.drawing.layout import Point, Route, Size, lay_out
from codeloupe.languages.llvm.graph import Graph, Node

# Monospaced fonts are 0.6 em wide, give or take a hundredth.
_NAME_FONT, _NAME_CELL, _NAME_LINE = 13, 7.9, 16
_SMALL_FONT, _SMALL_CELL, _SMALL_LINE = 11, 6.7, 15
_PADDING = 8
_FOOT = 18
_ARROW = 8
_CORNER = 8
_NAME_COLUMNS, _NAME_ROWS, _LABEL_COLUMNS = 24, 4, 20
"""What does not fit ends in an ellipsis, and is whole in the tooltip."""

_INK, _FAINT_INK, _BORDER, _LOOP = "#1b2330", "#4d5868", "#7d8899", "#3f7fe0"
_FILLS = ("#f7f8fa", "#e6effd", "#d3e3fb", "#c0d6f8")
"""By loop depth."""
_LINE_COLOURS = {"true": "#2f9a55", "false": "#d9574e", "unwind": "#b9801c", "back": _LOOP}
_LABEL_COLOURS = {"true": "#14632f", "false": "#a1261d", "unwind": "#744c05"}
_NAME_PIECE = re.compile(rf"[^._-]{{1,{_NAME_COLUMNS - 1}}}[._-]?|[._-]")


def to_svg(graph: Graph, url_of: Callable[[Node], str] | None = None) -> str:
    """A whole `<svg>` element, fit for a file or a page. With `url_of`, each block is a link."""
    labels: list[dict[int, list[str]]] = [{} for _ in graph.blocks]
    for edge in graph.edges:
        labels[edge.source].setdefault(edge.target, []).append(edge.label)
    cards = [_Card(graph, index, exits) for index, exits in enumerate(labels)]
    layout = lay_out(graph, [card.size for card in cards])
    back = {(edge.source, edge.target) for edge in graph.edges if edge.is_back}
    routes: list[list[Route]] = [[] for _ in cards]
    width, height = ceil(layout.width), ceil(layout.height)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" class="cfg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="group" aria-label="Control flow of {_text(graph.function)}" '
        f'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" text-anchor="middle">'
    ]
    for route in layout.routes:
        routes[route.source].append(route)
        parts.append(_edge(graph, route, cards[route.source].labels[route.target], route[:2] in back))
    for card, corner, exits in zip(cards, layout.corners, routes, strict=True):
        drawn = card.draw(corner, exits)
        parts.append(f'<a href="{_text(url_of(card.block))}">{drawn}</a>' if url_of else drawn)
    return "\n".join([*parts, "</svg>\n"])


def _text(text: str) -> str:
    return escape(printable(text))


def _columns(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(each) in "WF" for each in text if each > "~")


def _clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _wrapped(name: str) -> list[str]:
    rows = [""]
    for piece in _NAME_PIECE.findall(printable(name)):
        if len(rows[-1]) + len(piece) > _NAME_COLUMNS:
            rows.append("")
        rows[-1] += piece
    return [*rows[: _NAME_ROWS - 1], _clipped("".join(rows[_NAME_ROWS - 1 :]), _NAME_COLUMNS)][: len(rows)]


class _Card:
    """A block: its name, a note on its lines, and a foot with the label of each way out."""

    def __init__(self, graph: Graph, index: int, labels: dict[int, list[str]]) -> None:
        self._index = index
        self.block = block = graph.blocks[index]
        self.labels = {target: ", ".join(dict.fromkeys(filter(None, each))) for target, each in labels.items()}
        loop = None if block.loop is None else graph.loops[block.loop]
        self._depth = loop.depth if loop else 0
        self._is_header = loop is not None and loop.header == index
        self._name = _wrapped(block.name)
        lines = f"line {block.line}" if block.line == block.last_line else f"lines {block.line}–{block.last_line}"
        self._notes = [lines + (" · loop" if self._is_header else "")]
        self._notes += [] if block.is_reachable else ["not reachable"]
        self._notes += [_clipped(printable("undefined: " + ", ".join(block.undefined)), 32)] if block.undefined else []
        self._foot = _FOOT if any(self.labels.values()) else 0
        exits = {target: _columns(self._label(target)) * _SMALL_CELL + _PADDING * 1.5 for target in labels}
        widths = [_columns(row) * _NAME_CELL for row in self._name] + [_columns(n) * _SMALL_CELL for n in self._notes]
        height = len(self._name) * _NAME_LINE + len(self._notes) * _SMALL_LINE + _PADDING + 2 + self._foot
        self.size = Size(ceil(max(max(widths) + 2 * _PADDING, sum(exits.values()))), height, exits)

    def _label(self, target: int) -> str:
        return _clipped(printable(self.labels[target]), _LABEL_COLUMNS)

    def draw(self, corner: Point, routes: list[Route]) -> str:
        (left, top), (width, height, _) = corner, self.size
        is_dim = not self.block.is_reachable
        marks = {"entry": not self._index, "loop": self._depth, "header": self._is_header, "unreachable": is_dim}
        classes = "".join(f" cfg-{mark}" for mark, holds in marks.items() if holds)
        border = f'stroke="{_LOOP if self._depth else _BORDER}"'
        box = f'{border} stroke-width="{2.5 if self._is_header else 1}"'
        box += ' stroke-dasharray="4 3" opacity="0.6"' if is_dim else ""
        parts = [
            f'<g class="cfg-block{classes}" data-block="{self._index}" data-depth="{self._depth}">',
            f"<title>{_text(self.block.name)}</title>",
            f'<rect class="cfg-box" x="{left:.1f}" y="{top:.1f}" width="{width}" height="{height}" rx="5" '
            f'fill="{_FILLS[min(self._depth, len(_FILLS) - 1)]}" {box}/>',
        ]
        y = top + 1
        for row in self._name:
            y += _NAME_LINE
            parts.append(_words("cfg-name", left + width / 2, y, _NAME_FONT, _INK, row))
        for note in self._notes:
            y += _SMALL_LINE
            parts.append(_words("cfg-note", left + width / 2, y, _SMALL_FONT, _FAINT_INK, note))
        if self._foot:
            y = top + height - _FOOT
            rules = "".join(f"M{route.exit[0]:.1f} {y:.1f}v{_FOOT}" for route in routes[1:])
            parts.append(f'<path class="cfg-rule" d="M{left:.1f} {y:.1f}h{width}{rules}" {border} opacity="0.5"/>')
            for route in routes:
                label = self._label(route.target)
                classes = f"cfg-label cfg-{label}" if label in _LABEL_COLOURS else "cfg-label"
                colour = _LABEL_COLOURS.get(label, _INK)
                parts.append(_words(classes, sum(route.exit) / 2, y + 13, _SMALL_FONT, colour, label))
        return "".join(parts) + "</g>"


def _words(classes: str, x: float, y: float, size: int, colour: str, text: str) -> str:
    return f'<text class="{classes}" x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{colour}">{escape(text)}</text>'


def _edge(graph: Graph, route: Route, label: str, is_back: bool) -> str:
    source, target = graph.blocks[route.source], graph.blocks[route.target]
    marks = [label] * (label in _LABEL_COLOURS) + ["back"] * is_back
    colour = _LINE_COLOURS[marks[-1]] if marks else _BORDER
    classes = "".join(f" cfg-{mark}" for mark in marks + ["unreachable"] * (not source.is_reachable))
    x, y = route.points[-1]
    points = [*route.points[:-1], (x, y - _ARROW)]
    title = f"{source.name} → {target.name}" + (f" ({label})" if label else "") + (", back edge" if is_back else "")
    dashes = ' stroke-dasharray="6 3"' if is_back else ""
    dim = "" if source.is_reachable else ' opacity="0.6"'
    return (
        f'<g class="cfg-edge{classes}" data-from="{route.source}" data-to="{route.target}">'
        f"<title>{_text(title)}</title>"
        f'<path class="cfg-line" d="{_cornered(points) if is_back else _curved(points)}" fill="none"{dim} '
        f'stroke="{colour}" stroke-width="1.6"{dashes}/>'
        f'<path class="cfg-arrow" d="M{x:.1f} {y:.1f}l-4.5 -{_ARROW}h9z" fill="{colour}"{dim}/></g>'
    )


def _at(point: Point) -> str:
    return f"{point[0]:.1f} {point[1]:.1f}"


def _curved(points: list[Point]) -> str:
    path = ["M" + _at(points[0])]
    for (x, y), end in pairwise(points):
        middle = (y + end[1]) / 2
        path.append(f"L{_at(end)}" if x == end[0] else f"C{_at((x, middle))} {_at((end[0], middle))} {_at(end)}")
    return "".join(path)


def _cornered(points: list[Point]) -> str:
    def toward(corner: Point, other: Point) -> str:
        share = _CORNER / max(dist(corner, other), 2 * _CORNER)
        return _at((corner[0] + (other[0] - corner[0]) * share, corner[1] + (other[1] - corner[1]) * share))

    turns = zip(points, points[1:], points[2:], strict=False)
    rounded = (f"L{toward(corner, before)}Q{_at(corner)} {toward(corner, after)}" for before, corner, after in turns)
    return f"M{_at(points[0])}{''.join(rounded)}L{_at(points[-1])}"


def printable(text: str) -> str:
    """`text` with control characters and the like written as escapes, since XML cannot hold them at all."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
