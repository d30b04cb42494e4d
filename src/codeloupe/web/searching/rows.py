"""Matching lines as markup, in the form that OpenGrok's scrapers read. Pages hold thousands, so no template does it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from markupsafe import Markup, escape

from codeloupe.search.results import Line
from codeloupe.search.snippets import PRIVATE_KINDS, clipped
from codeloupe.store.reader import Place
from codeloupe.web.rendering import marked
from codeloupe.web.urls import Urls

# The file view shows a large file in parts, and needs `fi` to open the right one without a script.
_LINES_IN_FIRST_PART = 500


@dataclass(frozen=True, kw_only=True)
class Rows:
    url: Urls
    place: Place
    parameters: Mapping[str, Any]
    """Of the links to the file."""
    kinds: Mapping[int, str] = field(default_factory=dict)
    """What is defined, by line, where more is known than `Line.defines` says."""
    whole: bool = False
    has_context: bool = False
    """Lines with no match stand among the others, so a gap is worth showing."""

    def markup(self, lines: Iterable[Line]) -> Markup:
        address = str(escape(self.url("xref", self.place, **self.parameters)))
        joint = "&amp;" if "?" in address else "?"
        parts: list[str] = []
        before: Line | None = None
        scope = None
        for line in lines:
            number = line.number
            link = f"{address}{joint}fi={number}#{number}" if number > _LINES_IN_FIRST_PART else f"{address}#{number}"
            if before and (number < before.number or (self.has_context and before.number + 1 < number)):
                parts.append('<span class="gap"></span>')
            style = "s near" if self.has_context and not line.spans else "s"
            text = marked(line if self.whole else _clipped(line))
            parts.append(f'<a class="{style}" href="{link}"><span class="l">{number}</span> {text}</a>')
            if (kind := self.kinds.get(number, line.defines)) and kind not in PRIVATE_KINDS:
                parts.append(f"<i>{escape(kind)}</i>")
            elif line.scope:
                style, scope = "scope again" if line.scope == scope else "scope", line.scope
                parts.append(f'<a class="{style}" href="{link}" tabindex="-1">in {escape(scope)}</a>')
            parts.append("<br/>")
            before = line
        return Markup("".join(parts))


def _clipped(line: Line) -> Line:
    """`line` may itself be a window on a longer one."""
    cut = clipped(line)
    return replace(cut, text_start=line.text_start + cut.text_start, continues=line.continues or cut.continues)
