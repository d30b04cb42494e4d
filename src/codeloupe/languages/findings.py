"""What a reader has found in one file so far."""

from dataclasses import dataclass, field

from codeloupe.languages.building import DefinitionRow, ImportRow, LocalRow, RegionRow
from codeloupe.text import Span


@dataclass(slots=True)
class Findings:
    """The arguments of `build_analysis`, in any order."""

    regions: list[RegionRow] = field(default_factory=list)
    definitions: list[DefinitionRow] = field(default_factory=list)
    local_definitions: list[LocalRow] = field(default_factory=list)
    calls: list[Span] = field(default_factory=list)
    namesakes: list[Span] = field(default_factory=list)
    imports: list[ImportRow] = field(default_factory=list)
    problem: str | None = None
