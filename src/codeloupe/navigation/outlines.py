"""What a file defines, nested."""

from codeloupe.navigation.occurrences import LOCAL_KINDS
from codeloupe.navigation.positions import Locator, name_of
from codeloupe.navigation.results import OutlineEntry
from codeloupe.store.files import Piece, StoredFile

# A module with debug information has thousands of numbered nodes, which would bury its functions.
_UNLISTED_KINDS = {*LOCAL_KINDS, "metadata", "attribute"} - {"block"}


def outline(file: StoredFile, piece: Piece | None = None) -> list[OutlineEntry]:
    """In the file's order, without locals. In IR the labelled blocks of a function lie in it.

    With `piece`, only what is named there, and as if the file ended with it.
    """
    if file.info.form != "text":
        return []
    names, ends = Locator(file), Locator(file)
    depths: dict[int, int] = {}
    entries = []
    start, end = (piece.offset, piece.offset + len(piece.text)) if piece else (0, None)
    for each in file.symbols().shared_definitions(start, end):
        if each.kind in _UNLISTED_KINDS:
            continue
        depths[each.start] = depth = depths.get(each.parent, -1) + 1
        line, column = names.position(each.start)
        entries.append(
            OutlineEntry(
                name=name_of(file, each),
                kind=each.kind,
                line=line,
                column=column,
                last_line=ends.position(max(min(each.extent_end, end or each.extent_end) - 1, each.start))[0],
                depth=depth,
                is_declaration=each.is_declaration,
            )
        )
    return entries
