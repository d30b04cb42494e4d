"""What a text must contain for a pattern to match in it.

A need may let through a text with no match, but never stops one that has a match. A `str` is a literal that must
occur once the text is folded, None rules nothing out, and an `AnyOf` with no parts rules everything out.
"""

from collections.abc import Iterable
from typing import NamedTuple

# Asking for less is always safe, and literals beyond the longest few narrow a search no further.
_MAX_REQUIRED_LITERALS = 32
# Looking for alternatives that contain one another is quadratic, so longer lists stay as they are.
_MAX_COMPARED_ALTERNATIVES = 64


class _Group:
    __slots__ = ("parts",)

    def __init__(self, parts: "Iterable[Need]") -> None:
        self.parts: tuple[Need, ...] = tuple(parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.parts)!r})"


class AllOf(_Group):
    """Every part is needed."""

    __slots__ = ()


class AnyOf(_Group):
    """At least one part is needed."""

    __slots__ = ()


class Streak(NamedTuple):
    """One of `text.streaks.STREAKS` is needed."""

    kind: str
    length: int


class Bounded(NamedTuple):
    """Asked only of a text that is all ASCII. In its literals, a NUL marks a place that no word runs across."""

    need: "Need"


Need = str | Streak | Bounded | AllOf | AnyOf | None


def all_of(needs: Iterable[Need]) -> Need:
    """The simplest need that asks for all of `needs`, longest literal first. `foo` adds nothing beside `food`."""
    literals, groups = _sort_out(needs, AllOf)
    if AnyOf(()) in groups:
        return AnyOf(())
    longest = sorted(literals - {""}, key=lambda literal: (-len(literal), literal))[:_MAX_REQUIRED_LITERALS]
    kept = [literal for at, literal in enumerate(longest) if not any(literal in other for other in longest[:at])]
    parts: list[Need] = [*kept, *groups]
    return AllOf(parts) if len(parts) > 1 else parts[0] if parts else None


def any_of(needs: Iterable[Need]) -> Need:
    """The simplest need that asks for one of `needs`. `food` adds nothing beside `foo`."""
    literals, groups = _sort_out(needs, AnyOf)
    if "" in literals:
        return None
    if len(literals) <= _MAX_COMPARED_ALTERNATIVES:
        literals = {literal for literal in literals if not any(other in literal for other in literals - {literal})}
    parts: list[Need] = [*sorted(literals), *groups]
    return parts[0] if len(parts) == 1 else AnyOf(parts)


def _sort_out(needs: Iterable[Need], kind: type[_Group]) -> tuple[set[str], list[Need]]:
    """The distinct literals and other needs, with groups of `kind` opened up and None as the empty literal."""
    literals: set[str] = set()
    groups: dict[Need, None] = {}
    for need in needs:
        for part in need.parts if isinstance(need, kind) else (need,):
            if part is None or isinstance(part, str):
                literals.add(part or "")
            else:
                groups[part] = None
    return literals, list(groups)
