"""How likely a file is to be what a searcher wants, whatever the query."""

import re
from enum import IntEnum

from codeloupe.indexing.slots import FILE_SLOT_BITS, PROJECT_SLOT_BITS
from codeloupe.languages import is_generated


class Standing(IntEnum):
    ORDINARY = 0
    TEST = 1
    IMPORTED = 2
    """Vendored or generated."""
    OPAQUE = 3
    """No text to show."""

    @property
    def weight(self) -> int:
        """As `Record.weight`: the score is multiplied by 4, 2, 1 and 1."""
        return (14, 2, 0, 0)[self]

    def rank(self, project_slot: int, file_slot: int) -> int:
        """As `Record.rank`."""
        return (self << PROJECT_SLOT_BITS | project_slot) << FILE_SLOT_BITS | file_slot


_TEST = re.compile(
    r"(^|/)(?i:tests?|testing|testdata|testsuite|selftests?|unit_?tests?|__tests__|specs?|fixtures|mocks?)/"
    r"|(^|/)(test[_-][^/]*|conftest\.py|[^/]*([_.-](tests?|spec|unittest)|[a-z]Tests?)\.\w+)$"
)
_IMPORTED = re.compile(
    r"(^|/)(?i:vendor(ed)?|third[_-]?party|3rdparty|node_modules|bower_components|site-packages|generated)/"
    r"|(\.min\.(js|css)|\.pb\.(go|h|cc)|_pb2\.py|\.lock|-lock\.json|[_.]generated\.\w+)$"
)


def standing_of(path: str, text: bytes | None) -> Standing:
    if text is None:
        return Standing.OPAQUE
    if _IMPORTED.search(path) or is_generated(text):
        return Standing.IMPORTED
    return Standing.TEST if _TEST.search(path) else Standing.ORDINARY
