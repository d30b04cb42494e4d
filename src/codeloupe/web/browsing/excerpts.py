"""Which lines of a file a page shows. Only the chunks that hold them are read."""

from itertools import accumulate

from codeloupe.languages.model import Definition
from codeloupe.store.files import FileInfo, Piece, StoredFile
from codeloupe.text.words import fold

# A page is about eight times its text, and a browser takes seconds over more than this.
_WHOLE_BYTES = 1 << 20
_WHOLE_LINES = 20_000
# A reader who asks for a larger file whole has chosen to wait, up to a point.
_ON_REQUEST_BYTES = 5 << 20
_ON_REQUEST_LINES = 120_000
# A part reaches this far to each side of its line.
_PART_BYTES = 150_000
_PART_LINES = 1500

LOCAL_KINDS = frozenset({"parameter", "local", "label"})


def fits_a_page(info: FileInfo, *, on_request: bool = False) -> bool:
    most_bytes, most_lines = (_ON_REQUEST_BYTES, _ON_REQUEST_LINES) if on_request else (_WHOLE_BYTES, _WHOLE_LINES)
    return info.size <= most_bytes and info.lines <= most_lines


def whole(file: StoredFile) -> Piece:
    return Piece(0, 1, file.text())


def around(file: StoredFile, line: int) -> Piece:
    """The part of a large file that has `line` in its middle."""
    line = max(1, min(line, file.info.lines))
    first = last = file.piece_of_line(line)
    middle = first.offset
    while first.offset and middle - first.offset < _PART_BYTES:
        first = file.piece_at(first.offset - 1)
    while _line_after(last) <= file.info.lines and last.offset - middle < _PART_BYTES:
        last = file.piece_of_line(_line_after(last))
    return between(file, max(first.first_line, line - _PART_LINES), min(_line_after(last) - 1, line + _PART_LINES))


def between(file: StoredFile, first: int, last: int) -> Piece:
    """From line `first` to line `last`, or to the end of the file."""
    pieces = [file.piece_of_line(first)]
    while _line_after(pieces[-1]) <= min(last, file.info.lines):
        pieces.append(file.piece_of_line(_line_after(pieces[-1])))
    offset, first_line, _ = pieces[0]
    text = b"".join(piece.text for piece in pieces)
    starts = line_starts(text)
    start, end = (starts[min(line - first_line, len(starts) - 1)] for line in (first, last + 1))
    return Piece(offset + start, first, text[start:end])


def line_starts(text: bytes) -> list[int]:
    """Where each line starts, and last where one more would."""
    return list(accumulate([len(line) + 1 for line in text.split(b"\n")], initial=0))


def _line_after(piece: Piece) -> int:
    return piece.first_line + piece.text.count(b"\n") + (not piece.text.endswith(b"\n"))


def line_at(file: StoredFile, offset: int) -> int:
    piece = file.piece_at(offset)
    return piece.first_line + piece.text.count(b"\n", 0, offset - piece.offset)


def line_of_character(file: StoredFile, offset: int) -> int:
    """The line at an offset as OpenGrok counts: in UTF-16 units of the file as it was saved."""
    saved = (file.original() or b"").decode(file.info.encoding, "replace").removeprefix("\ufeff")
    before = saved[:offset].encode("utf-16-le")[: 2 * offset].decode("utf-16-le", "ignore")
    return max(1, min(before.count("\n" if "\n" in saved else "\r") + 1, file.info.lines))


def anchor_name(name: str) -> str:
    """What follows `#` to reach a definition. IR's `@main` is `#main`, but `@0` must not be taken for a line."""
    return name[1:] if name.startswith("@") and not name[1:].isdigit() else name


def anchor_rank(definition: Definition) -> tuple[bool, bool]:
    """Of the definitions of one name, the first with the lowest rank has its anchor."""
    return definition.kind in LOCAL_KINDS, definition.is_declaration


def line_of_name(file: StoredFile, name: str, *, with_locals: bool = True) -> int | None:
    """The line that `#name` leads to."""
    symbols, spelling, found = file.symbols(), name.encode(), []
    for offset, _, text in file.pieces(fold(name)):
        for each in symbols.definitions(offset, offset + len(text)) if spelling in text else ():
            own = text[each.start - offset : each.end - offset].decode(errors="replace")
            if name in (own, anchor_name(own)) and (with_locals or each.kind not in LOCAL_KINDS):
                found.append(each)
        if any(not any(anchor_rank(each)) for each in found):
            break
    return line_at(file, min(found, key=anchor_rank).start) if found else None
