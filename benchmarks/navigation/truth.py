"""What a compiler says of each name in a tree, and the file of JSON lines that keeps it.

    {"path": "a.c", "line": 3, "column": 9, "name": "len", "category": "declaration", "symbols": ["7"]}
    {"path": "b.c", "line": 8, "column": 14, "name": "len", "category": "member", "symbols": ["7"]}

Lines and columns count from 1, and columns count code points. A module is declared at line 0 of its file.

| Category | The name is |
|---|---|
| `member` | a field or method: after a value, bare inside its class, or the key of a literal |
| `qualified` | written after a type, namespace, package or module, or is a keyword argument |
| `global` | any other that is declared outside functions, macros included |
| `local` | a parameter, or declared inside a function |
| `external` | built in, or declared only outside the tree |
| `declaration` | not a use, but a place where `symbols[0]` is declared or defined |
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

INTERNAL = ("member", "qualified", "global", "local")
EXTERNAL = "external"
DECLARATION = "declaration"

Position = tuple[str, int, int]

_NAME = re.compile(r"#?(?!\d)[\w$]+")


@dataclass(frozen=True, slots=True)
class Occurrence:
    path: str
    line: int
    column: int
    name: str
    category: str
    symbols: tuple[str, ...]
    """What it means, then what else it may fairly be taken to mean: in `new Foo()`, the class, then the constructor."""
    is_random: bool = True
    """False if a sampling oracle looked at it only to complete a symbol's references."""
    is_complete: bool = True
    """False if a sampling oracle did not look at all the uses of its symbol."""

    @property
    def position(self) -> Position:
        return self.path, self.line, self.column


class Sources:
    """The lines of a tree's files."""

    def __init__(self, tree: Path) -> None:
        self._tree = tree
        self._lines: dict[str, list[str]] = {}

    def line(self, path: str, number: int) -> str:
        if path not in self._lines:
            self._lines[path] = (self._tree / path).read_text("utf-8-sig", errors="replace").split("\n")
        lines = self._lines[path]
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def column(self, path: str, line: int, column: int, encoding: str) -> int:
        """Turns a column that counts the code units of `encoding` into one that counts code points."""
        text = self.line(path, line)
        if text.isascii():
            return column
        size = (column - 1) * len(" ".encode(encoding))
        return len(text.encode(encoding)[:size].decode(encoding, errors="ignore")) + 1

    def is_written(self, use: Occurrence) -> bool:
        """False for what a macro expands to, and for code that the compiler adds."""
        found = _NAME.match(self.line(use.path, use.line), use.column - 1)
        return found is not None and found[0] == use.name


def cleaned(found: Iterable[Occurrence], sources: Sources) -> Iterator[Occurrence]:
    """The declarations, and one use for each name that is really written and is known to lead somewhere.

    A name that the compiler met several times, as a macro's argument may be, gets all its meanings. A name that both
    declares and uses, as in a destructuring pattern, counts as a declaration.
    """
    declarations: dict[Occurrence, None] = {}
    meanings: dict[tuple[Position, str], list[Occurrence]] = defaultdict(list)
    for occurrence in found:
        if occurrence.category == DECLARATION:
            declarations[occurrence] = None
        elif sources.is_written(occurrence):
            meanings[occurrence.position, occurrence.name].append(occurrence)

    numbers: dict[str, str] = {}
    for declaration in declarations:
        numbers.setdefault(declaration.symbols[0], str(len(numbers)))

    def declared(occurrences: list[Occurrence]) -> tuple[str, ...]:
        symbols = (symbol for occurrence in occurrences for symbol in occurrence.symbols)
        return tuple(dict.fromkeys(numbers[symbol] for symbol in symbols if symbol in numbers))

    for declaration in declarations:
        uses = meanings.pop((declaration.position, declaration.name), [])
        yield replace(declaration, symbols=declared([declaration, *uses]))
    for _, uses in sorted(meanings.items()):
        internal = [use for use in uses if use.category != EXTERNAL]
        if not internal:
            yield replace(uses[0], symbols=())
        elif symbols := declared(internal):
            yield replace(internal[0], symbols=symbols)


def write(file: Path, occurrences: Iterable[Occurrence]) -> None:
    with file.open("w") as output:
        for occurrence in occurrences:
            fields = {name: getattr(occurrence, name) for name in Occurrence.__slots__}
            print(json.dumps({name: value for name, value in fields.items() if value is not True}), file=output)


class Truth:
    def __init__(self, file: Path) -> None:
        self.uses: list[Occurrence] = []
        self.uses_of: dict[str, list[Occurrence]] = defaultdict(list)
        self.declarations_of: dict[str, list[Occurrence]] = defaultdict(list)
        self.symbols_at: dict[Position, tuple[str, ...]] = {}
        """Has every place of which the compiler said anything."""
        with file.open() as lines:
            for fields in map(json.loads, lines):
                fields["symbols"] = tuple(fields["symbols"])
                self._add(Occurrence(**fields))

    def _add(self, found: Occurrence) -> None:
        self.symbols_at[found.position] = self.symbols_at.get(found.position, ()) + found.symbols
        if found.category == DECLARATION:
            self.declarations_of[found.symbols[0]].append(found)
            return
        self.uses.append(found)
        if found.symbols:
            self.uses_of[found.symbols[0]].append(found)

    def declarations(self, use: Occurrence) -> list[Occurrence]:
        return [declaration for symbol in use.symbols for declaration in self.declarations_of[symbol]]

    def leads_to(self, use: Occurrence, position: Position) -> bool:
        """Whether a use is declared at a position.

        Another column of the right line will do, since `export default class {}` has no name to point at, unless the
        compiler knows of some other name there.
        """
        path, line, _ = position
        return any(
            wanted.position == position
            or (wanted.path == path and wanted.line in (0, line) and position not in self.symbols_at)
            for wanted in self.declarations(use)
        )
