"""Decides what a query's captures define: who is whose parent, and which names are locals, visible where.

One sweep through the file, in order, keeps the scopes that are open.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from codeloupe.languages.findings import Findings
from codeloupe.text import Span

_CLASS_KINDS = ("class", "struct", "union", "enum", "interface", "trait")


class Construct(NamedTuple):
    start: int
    end: int
    kind: str
    extent_start: int
    extent_end: int
    signature_end: int
    is_declaration: bool


class Variable(NamedTuple):
    start: int
    end: int
    role: str
    reach: str
    """`once`, `block`, `function` or nothing: see `grammars`."""
    extent_start: int
    extent_end: int
    signature_end: int
    visible_start: int


@dataclass(slots=True)
class _Scope:
    start: int
    end: int
    sort: str
    """`file`, `class`, `function`, `closure` or `block`."""
    owner: int
    """Where the name of the innermost definition starts, or -1."""
    names: set[bytes] = field(default_factory=set)


class Scoping:
    def __init__(self, text: bytes, found: Findings) -> None:
        self._text, self._found = text, found
        self._open = [_Scope(0, len(text) + 1, "file", -1)]

    def resolve(self, spans: dict[str, list[Span]], constructs: list[Construct], variables: list[Variable]) -> None:
        sorts = {span: sort for sort in ("block", "closure", "class", "function") for span in spans[sort]}
        for span in spans["open"]:
            sorts.pop(span, None)
        events: list[tuple[int, int, int, Construct | Variable | str]] = []
        named: set[int] = set()
        for construct in constructs:
            if construct.start not in named:
                named.add(construct.start)
                events.append((construct.extent_start, -construct.extent_end, 0, construct))
        events += [(start, -end, 1, sort) for (start, end), sort in sorts.items()]
        for variable in variables:
            if variable.start not in named:
                named.add(variable.start)
                events.append((variable.start, -variable.end, 2, variable))
        events.sort(key=lambda event: event[:3])

        for start, negated_end, _, event in events:
            while self._open[-1].end <= start:
                self._open.pop()
            if isinstance(event, Construct):
                self._define(event)
            elif isinstance(event, Variable):
                self._declare(event)
            else:
                self._open.append(_Scope(start, -negated_end, event, self._open[-1].owner))

    def _define(self, construct: Construct) -> None:
        start, end, kind, extent_start, extent_end, signature_end, is_declaration = construct
        around = self._open[-1]
        if kind == "function" and around.sort == "class":
            kind = "method"
        self._found.definitions.append(
            (start, end, kind, extent_start, extent_end, signature_end, around.owner, is_declaration)
        )
        if kind in _CLASS_KINDS:
            self._open.append(_Scope(extent_start, extent_end, "class", start))
        elif kind in ("function", "method", "property"):
            self._open.append(_Scope(extent_start, extent_end, "function", start))
        elif kind in ("namespace", "module"):
            self._open.append(_Scope(extent_start, extent_end, "file", start))

    def _declare(self, variable: Variable) -> None:
        start, end, role, reach, extent_start, extent_end, signature_end, visible_start = variable
        name = self._text[start:end]
        if role == "member":
            scope = next((scope for scope in reversed(self._open) if scope.sort == "class"), None)
        elif role == "global":
            scope = None if any(name in scope.names for scope in self._open) else self._open[0]
            role = "variable"
        elif reach == "function" or role == "outer":
            scope = self._first_assignment_scope(name)
        else:
            scope = self._open[-1]
        if scope is None or (name in scope.names and (reach or role == "member")):
            return
        scope.names.add(name)
        if role == "outer":
            return
        if role in ("variable", "constant", "member") and scope.sort in ("file", "class"):
            kind = "field" if scope.sort == "class" and role != "constant" else role
            self._found.definitions.append(
                (start, end, kind, extent_start, extent_end, signature_end, scope.owner, False)
            )
        else:
            kind = "parameter" if role == "parameter" else "local"
            since = scope.start if reach in ("block", "function") else visible_start
            self._found.local_definitions.append((start, end, kind, extent_start, signature_end, since, scope.end))

    def _first_assignment_scope(self, name: bytes) -> _Scope | None:
        """Where an assignment defines `name`, or `None` if it is already there."""
        owner = None
        for scope in reversed(self._open):
            if name in scope.names:
                return None
            if owner is None and scope.sort != "block":
                owner = scope
            if scope.sort not in ("block", "closure"):
                break
        return owner
