"""What comes with the hit of a structural pattern: the other lines that it matched, and its variables' values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap

from codeloupe._core import MatchingLines
from codeloupe.languages.model import Match
from codeloupe.search.results import Binding, Line
from codeloupe.store.files import StoredFile
from codeloupe.text import Span
from codeloupe.text.quantities import counted

# A match may be a whole class. People are shown this much of it, and programs get it all.
_MOST_SHOWN_LINES = 50
_MOST_SHOWN_CHARACTERS = 60


def add_details(line: Line, matches: Sequence[Match], file: StoredFile, window: tuple[int, int] | None) -> None:
    """Gives `line` the details of the `matches` whose roots are in it."""
    parts = _lines(file, (part for match in matches for part in match.parts), window)
    places = (place for match in matches for _, _, place in match.bindings if place)
    variables = {each.number: each.spans for each in _lines(file, places, None)}
    related = [part for part in parts if part.number != line.number]
    for each in (line, *related):
        each.variables = tuple(in_window(variables.get(each.number, ()), each.text_start, len(each.text)))
    line.related = tuple(related)
    line.bindings = tuple(starmap(Binding, dict.fromkeys(each[:2] for match in matches for each in match.bindings)))


def in_window(spans: Iterable[Span], start: int, width: int) -> list[Span]:
    """The parts of `spans` in a window, counted from its start."""
    return [(max(a - start, 0), min(b - start, width)) for a, b in spans if a < start + width and b > start]


def with_related(hits: Sequence[Line], context: Iterable[Line] = ()) -> list[tuple[Line, bool]]:
    """The lines to show people, in order and each once, with whether it is a hit."""
    shown = {line.number: (line, False) for line in context}
    for hit in hits:
        for line in hit.related[:_MOST_SHOWN_LINES]:
            defines = shown[line.number][0].defines if line.number in shown else None
            shown[line.number] = replace(line, defines=defines), False
    shown |= {hit.number: (hit, True) for hit in hits}
    return [shown[number] for number in sorted(shown)]


def remarks(hit: Line) -> list[str]:
    """What to tell people under a hit: `$x = %a` for each binding, and how many lines `with_related` left out."""
    found = []
    for binding in hit.bindings:
        text = " ".join(binding.text.split())
        found.append(f"{binding.name} = {text[:_MOST_SHOWN_CHARACTERS]}{'…' * (len(text) > _MOST_SHOWN_CHARACTERS)}")
    if (more := len(hit.related) - _MOST_SHOWN_LINES) > 0:
        found.append(f"{counted(more, 'more line')} matched")
    return found


def _lines(file: StoredFile, spans: Iterable[Span], window: tuple[int, int] | None) -> list[Line]:
    pieces = [piece for span in set(spans) for piece in _by_line(file, span)]
    if not pieces:
        return []
    lines = MatchingLines(file.stored, [file.stored.marks_at(pieces)])
    return list(starmap(Line, lines.read(lines.ends(None), window, None)))


def _by_line(file: StoredFile, span: Span) -> Iterator[Span]:
    """The span's piece of each line, without the white space around it."""
    start = span[0]
    for piece in file.between(*span).split(b"\n"):
        if piece.strip():
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start += len(piece) + 1
