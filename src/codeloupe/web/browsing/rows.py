"""The long lists of a file's page: its lines and its outline. A template would take longer than the colouring does."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from itertools import repeat

from markupsafe import Markup

from codeloupe.navigation.results import OutlineEntry
from codeloupe.web.browsing.asked import Asked
from codeloupe.web.urls import urls_of

# The browser lays out only the blocks that are in view. `file.css` knows the height of one.
_BLOCK_LINES = 100
_DEEPEST_INDENT = 3


def code_rows(
    lines: Sequence[str], shown: range, classes: Mapping[int, str], focus: int | None, cell: Callable[[int], str] | None
) -> Markup:
    """`classes` are added to their lines' own, and `cell` gives what stands between a line's number and its text."""
    cells = map(cell, shown) if cell else repeat("")
    rows = [
        f'<span class="row"><a class="{"hl" if n[-1] == "0" else "l"}" name="{n}" href="#{n}">{n}</a>'
        f"{blame}{line}\n</span>"
        for n, blame, line in zip(map(str, shown), cells, lines, strict=False)
    ]
    for line, style in classes.items():
        rows[line - shown.start] = rows[line - shown.start].replace('"row"', f'"row {style}"', 1)
    if focus is not None and focus in shown:
        # A browser scrolls to the element that has `autofocus`, which is how `fi` works without a script.
        rows[focus - shown.start] = rows[focus - shown.start].replace(f'"#{focus}"', f'"#{focus}" autofocus', 1)
    return _in_blocks(rows, '<span class="rows">', "</span>")


def outline_items(asked: Asked, entries: Iterable[OutlineEntry], shown: range, *, has_graphs: bool) -> Markup:
    url, other_part = urls_of(asked.request), escape(asked.address(fi=None, h=None))
    other_part += "&amp;fi=" if "?" in other_part else "?fi="
    items = []
    for entry in entries:
        line, graph = entry.line, ""
        if has_graphs and entry.kind == "function" and not entry.is_declaration:
            page = url("cfg", asked.place, function=entry.name, line=line, branch=asked.reader.branch)
            graph = f'<a class="graph" href="{escape(page)}" title="Control-flow graph">graph</a>'
        address = f"#{line}" if line in shown else f"{other_part}{line}#{line}"
        items.append(
            f'<li class="depth{min(entry.depth, _DEEPEST_INDENT)}{" declared" * entry.is_declaration}" '
            f'data-kind="{entry.kind}" data-lines="{line}-{entry.last_line}">'
            f'<a href="{address}">{escape(entry.name)}</a>{graph}</li>'
        )
    return _in_blocks(items, "<ul>", "</ul>")


def _in_blocks(items: Sequence[str], opening: str, closing: str) -> Markup:
    parts: list[str] = []
    for at in range(0, len(items), _BLOCK_LINES):
        parts += opening, *items[at : at + _BLOCK_LINES], closing
    return Markup("".join(parts))
