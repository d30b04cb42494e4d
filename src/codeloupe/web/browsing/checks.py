"""An IR test's FileCheck prefixes, as the file view shows them."""

from bisect import bisect_right
from typing import NamedTuple

from codeloupe.languages import llvm
from codeloupe.store.files import Piece, StoredFile
from codeloupe.web.browsing.colouring import Inlay
from codeloupe.web.browsing.excerpts import line_starts


class ShownPrefix(NamedTuple):
    name: str
    is_enabled: bool
    run_lines: list[int]
    check_lines: list[int]


class Checks(NamedTuple):
    prefixes: list[ShownPrefix]
    inlays: list[Inlay]
    foldable: set[int]
    """The lines that hold an enabled check and no code."""


def checks_of(file: StoredFile, piece: Piece) -> Checks:
    """Prefixes are those of the whole file; inlays and lines only those in `piece`."""
    text, checks = file.text(), Checks([], [], set())
    starts = line_starts(text)
    shown = range(piece.offset, piece.offset + len(piece.text))
    for name, enabled_at, used_at, is_enabled in llvm.prefixes(text):
        runs, uses = ([bisect_right(starts, start) for start, _ in spans] for spans in (enabled_at, used_at))
        checks.prefixes.append(ShownPrefix(name, is_enabled, sorted(set(runs)), uses))
        on_run = _opening(name, "", uses, "" if uses else "No check line uses this prefix")
        on_check = _opening(name, "" if is_enabled else " dead", runs, "" if is_enabled else "No RUN line enables this")
        for opening, spans in ((on_run, enabled_at), (on_check, used_at)):
            checks.inlays.extend((at, end, b"%b%b</a>" % (opening, text[at:end])) for at, end in spans if at in shown)
        for (start, _), line in zip(used_at, uses, strict=True) if is_enabled else ():
            if start in shown and text[starts[line - 1] : start].lstrip().startswith((b";", b"#", b"//")):
                checks.foldable.add(line)
    # Generated checks have a bare `;` between one prefix and the next.
    after = [line + 1 for line in checks.foldable if line + 2 in checks.foldable]
    checks.foldable.update(line for line in after if text[starts[line - 1] : starts[line]].strip() in (b";", b"#"))
    return checks


def _opening(name: str, style: str, lines: list[int], title: str) -> bytes:
    """A prefix holds only letters, digits, `_` and `-`."""
    address = f' href="#{lines[0]}"' if lines else ""
    titled = f' title="{title}"' if title else ""
    return f'<a class="prefix{style}" data-prefix="{name}"{address}{titled}>'.encode()
