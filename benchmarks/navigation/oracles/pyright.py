"""What pyright's language server says of a random sample of the names in a tree.

It is asked for the definition of each. For some symbols of each category it is also asked about every name of the same
spelling, which gives their references. Its own list of references would mix a method with those that override it.
"""

import ast
import json
import random
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from benchmarks.navigation.truth import DECLARATION, EXTERNAL, Occurrence, Position, Sources

_USES = 3000
_SYMBOLS_IN_A_CATEGORY = 40


@dataclass(frozen=True)
class _Name:
    position: Position
    text: str
    node: ast.AST
    scope: str
    """The class or function that it would be declared in, if this were its declaration."""
    is_local: bool


def sample(tree: Path, arguments: list[str]) -> Iterator[Occurrence]:
    sources = Sources(tree)
    names = [name for file in sorted(tree.rglob("*.py")) for name in _names_in(file, tree, sources)]
    with _Server(tree, arguments) as server:
        oracle = _Oracle(server, sources, names)
        drawn = sorted(random.Random(1).sample(names, min(_USES, len(names))), key=lambda name: name.position)
        uses = [use for name in drawn if (use := oracle.use(name))]
        random.Random(1).shuffle(uses)

        chosen: dict[str, Occurrence] = {}
        counts: Counter[str] = Counter()
        for use in uses:
            if len(use.symbols) == 1 and use.symbols[0] not in chosen and counts[use.category] < _SYMBOLS_IN_A_CATEGORY:
                chosen[use.symbols[0]] = use
                counts[use.category] += 1
        for use in uses:
            is_complete = bool(use.symbols) and use.symbols[0] in chosen and chosen[use.symbols[0]].name == use.name
            yield replace(use, is_complete=is_complete)

        files_to_ask: dict[str, set[str | None]] = defaultdict(set)
        for use in chosen.values():
            files_to_ask[use.name].add(use.path if use.category == "local" else None)
        for name in names:
            files = files_to_ask[name.text]
            # A parameter is also used as a keyword argument in other files.
            is_wanted = None in files or name.position[0] in files or (files and isinstance(name.node, ast.keyword))
            if is_wanted and (use := oracle.use(name)):
                yield replace(use, is_random=False, is_complete=False)
        yield from oracle.declarations


def _names_in(file: Path, tree: Path, sources: Sources) -> Iterator[_Name]:
    path = file.relative_to(tree).as_posix()

    def walk(node: ast.AST, scope: str, owner: str, is_local: bool) -> Iterator[_Name]:
        if written := _written(node):
            text, line, offset = written
            column = sources.column(path, line, offset + 1, "utf-8")
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                column = sources.line(path, line).find(f" {text}", column - 1) + 2
            is_attribute = isinstance(node, ast.Attribute)
            yield _Name(
                (path, line, column), text, node, owner if is_attribute else scope, is_local and not is_attribute
            )
        if isinstance(node, ast.ClassDef):
            scope = owner = f"{path}:{node.lineno}"
            is_local = False
        elif isinstance(node, _FUNCTIONS):
            scope, is_local = f"{path}:{node.lineno}:{node.col_offset}", True
        for child in ast.iter_child_nodes(node):
            yield from walk(child, scope, owner, is_local)

    return walk(ast.parse(file.read_bytes()), path, path, False)


_FUNCTIONS = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def _written(node: ast.AST) -> tuple[str, int, int] | None:
    """A node's name, with its line and byte offset; for a `def` or `class`, the keyword's offset."""
    match node:
        case ast.Attribute(attr=text):
            return text, node.end_lineno, node.end_col_offset - len(text.encode())
        case (
            ast.Name(id=text)
            | ast.arg(arg=text)
            | ast.keyword(arg=str(text))
            | ast.alias(name=text)
            | ast.FunctionDef(name=text)
            | ast.AsyncFunctionDef(name=text)
            | ast.ClassDef(name=text)
        ) if text.isidentifier():
            return text, node.lineno, node.col_offset
    return None


class _Oracle:
    def __init__(self, server: "_Server", sources: Sources, names: list[_Name]) -> None:
        self.declarations: list[Occurrence] = []
        self._server = server
        self._sources = sources
        self._names = {name.position: name for name in names}

    def use(self, name: _Name) -> Occurrence | None:
        """`None` for a declaration, and for what pyright cannot resolve."""
        places = self._definitions(name.position)
        inside = [place for place in places if place]
        # A receiver of a union type may be both ours and a library's.
        if not places or 0 < len(inside) < len(places):
            return None
        if not inside:
            return Occurrence(*name.position, name.text, EXTERNAL, ())
        symbols = tuple(dict.fromkeys(self._declare(place, name.text) for place in inside))
        if name.position in inside:
            return None
        return Occurrence(*name.position, name.text, self._category(name, inside[0]), symbols)

    def _declare(self, place: Position, text: str) -> str:
        """All that one scope declares under one name is one symbol, `self.x = ...` in any method included."""
        declared = self._names.get(place)
        symbol = f"{declared.scope} {declared.text}" if declared else str(place)
        self.declarations.append(Occurrence(*place, declared.text if declared else text, DECLARATION, (symbol,)))
        return symbol

    def _category(self, name: _Name, place: Position) -> str:
        if isinstance(name.node, ast.keyword):
            return "qualified"
        declared = self._names.get(place)
        if isinstance(name.node, ast.Attribute):
            is_in_module = place[1] == 0 or (declared and declared.scope == place[0])
            return "qualified" if is_in_module or self._is_class(name.position[0], name.node.value) else "member"
        # `except E as error` binds a name that has no node of its own.
        is_local = declared.is_local if declared else place[1] > 0 and name.is_local
        return "local" if is_local else "global"

    def _is_class(self, path: str, node: ast.AST) -> bool:
        if not (written := _written(node)):
            return False
        _, line, offset = written
        places = self._definitions((path, line, self._sources.column(path, line, offset + 1, "utf-8")))
        return any(place in self._names and isinstance(self._names[place].node, ast.ClassDef) for place in places)

    def _definitions(self, position: Position) -> list[Position | None]:
        """`None` stands for a place outside the tree."""
        path, line, column = position
        character = len(self._sources.line(path, line)[: column - 1].encode("utf-16-le")) // 2
        question = {
            "textDocument": {"uri": self._server.open(path)},
            "position": {"line": line - 1, "character": character},
        }
        return [self._position(found) for found in self._server.ask("textDocument/definition", question) or []]

    def _position(self, location: dict[str, Any]) -> Position | None:
        file = Path(unquote(urlparse(location["uri"]).path))
        if not file.is_relative_to(self._server.tree):
            return None
        path = file.relative_to(self._server.tree).as_posix()
        start, end = location["range"]["start"], location["range"]["end"]
        if start == end:
            return path, 0, 1
        line = start["line"] + 1
        column = self._sources.column(path, line, start["character"] + 1, "utf-16-le")
        # The range of `*args` starts at the star.
        rest = self._sources.line(path, line)[column - 1 :]
        return path, line, column + len(rest) - len(rest.lstrip("*"))


class _Server:
    """A client of the language server, with one question under way at a time."""

    def __init__(self, tree: Path, dependencies: list[str]) -> None:
        self.tree = tree
        self._opened: set[str] = set()
        analysis = {"extraPaths": [str(Path(folder).resolve()) for folder in dependencies], "autoSearchPaths": True}
        self._settings = {"python": {"analysis": analysis}, "python.analysis": analysis}
        self._process = subprocess.Popen(
            ["pyright-langserver", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self) -> "_Server":
        folders = [{"uri": self.tree.as_uri(), "name": self.tree.name}]
        # A client that can ask for diagnostics is sent none, which spares the server from checking whole files.
        diagnostics = {"diagnostic": {"dynamicRegistration": True}}
        capabilities = {"workspace": {"configuration": True}, "textDocument": diagnostics}
        self.ask("initialize", {"processId": None, "workspaceFolders": folders, "capabilities": capabilities})
        self._send(method="initialized", params={})
        self._send(method="workspace/didChangeConfiguration", params={"settings": self._settings})
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()

    def open(self, path: str) -> str:
        """Returns the file's URI."""
        file = self.tree / path
        if path not in self._opened:
            self._opened.add(path)
            document = {"uri": file.as_uri(), "languageId": "python", "version": 1, "text": file.read_text("utf-8-sig")}
            self._send(method="textDocument/didOpen", params={"textDocument": document})
        return file.as_uri()

    def ask(self, method: str, parameters: dict[str, Any]) -> Any:
        self._send(id=0, method=method, params=parameters)
        while "method" in (message := self._receive()):
            if message["method"] == "workspace/configuration":
                items = message["params"]["items"]
                self._send(id=message["id"], result=[self._settings.get(item["section"]) for item in items])
            elif "id" in message:
                self._send(id=message["id"], result=None)
        if "error" in message:
            raise RuntimeError(f"pyright refused {method} {parameters}: {message['error']}")
        return message["result"]

    def _send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        headers = dict(line.split(b": ") for line in iter(lambda: self._process.stdout.readline().strip(), b""))
        if not headers:
            raise RuntimeError("pyright has ended")
        return json.loads(self._process.stdout.read(int(headers[b"Content-Length"])))
