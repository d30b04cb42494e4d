"""The long lists of a file's page: its lines and its outline. A template would take longer than the colouring does."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape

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
    # A browser scrolls to the element that has `autofocus`, which is how `fi` works without a script.
    rows = [
        f'<span class="row{classes.get(n, "")}"><a class="{"l" if n % 10 else "hl"}" name="{n}" href="#{n}"'
        f"{' autofocus' * (n == focus)}>{n}</a>{cell(n) if cell else ''}{line}\n</span>"
        for n, line in zip(shown, lines, strict=True)
    ]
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
    blocks = ("".join(items[at : at + _BLOCK_LINES]) for at in range(0, len(items), _BLOCK_LINES))
    return Markup("".join([f"{opening}{block}{closing}" for block in blocks]))
