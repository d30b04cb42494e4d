"""Coloured code as HTML, in the classes of `code.css`. Put it inside an element of the class `code`."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from codeloupe.service.browse import Code
from codeloupe.text.quantities import size_text

# fmt: off
STYLE_CLASSES = {
    "": "", "comment": "c", "string": "s", "run": "run", "check": "chk", "keyword": "k", "number": "n", "type": "t",
    "function": "f", "macro": "m", "heading": "head", "deleted": "gone", "variable": "var",
}
# fmt: on


def coloured(
    text: str, colours: Iterable[tuple[int, int, str]], marks: Sequence[tuple[int, int]] = (), tag: str = "b"
) -> Markup:
    """A line with its `colours`, and each of its `marks` in one `tag` element. Both are in order and apart."""
    pending, parts, at = list(colours)[::-1], list[str](), 0
    safe = str if escaped(text) == text else escaped
    edges = [edge for start, end in marks for edge in ((start, f"<{tag}>"), (end, f"</{tag}>"))]
    for end, markup in (*edges, (len(text), "")):
        while pending and pending[-1][0] < end:
            start, stop, style = pending[-1]
            first, last = at if start < at else start, end if stop > end else stop
            if first < last:
                inner = safe(text[first:last])
                parts.append(f'{safe(text[at:first])}<span class="{STYLE_CLASSES[style]}">{inner}</span>')
                at = last
            if stop > end:
                break
            pending.pop()
        parts.append(safe(text[at:end]) + markup)
        at = end
    return Markup("".join(parts))


def code_lines(code: Code) -> list[Markup]:
    """In colour, without links."""
    tokens = [token_html(token.style, escaped(token.text)) for token in code.tokens]
    lines = "".join(map(tokens.__getitem__, code.stream)).split("\n")[:-1]
    return [Markup(line + cut_note(code, number)) for number, line in enumerate(lines, code.first_line)]


def token_html(style: str, inner: str) -> str:
    return f'<span class="{STYLE_CLASSES[style]}">{inner}</span>' if style else inner


def cut_note(code: Code, line: int) -> str:
    """What ends a line that was too long."""
    return f'<span class="cut" data-size="{size_text(code.cut_bytes[line])}"></span>' if line in code.cut_bytes else ""


def escaped(text: str) -> str:
    """Text between tags. An HTML parser would end a line at a CR, and drop a NUL."""
    if text.isidentifier():  # Most are, and that is quicker to find out.
        return text
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("\r", "&#13;").replace("\0", "\ufffd")
