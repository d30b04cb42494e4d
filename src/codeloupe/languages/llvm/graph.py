"""A function's control-flow graph, with its loops, and its form as JSON."""

from bisect import bisect_right
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from codeloupe._core import ir_key, read_ir
from codeloupe.errors import NotFoundError
from codeloupe.languages.llvm.syntax import Function, Lines
from codeloupe.languages.llvm.vocabulary import shown


class Node(NamedTuple):
    """A basic block. Lines count from 1."""

    name: str
    """Without its sigil. A block that has no label goes by its number."""
    line: int
    last_line: int
    successors: list[str]
    """Each once, in written order."""
    undefined: list[str]
    """Labels that it branches to and that no block has, which only invalid IR does."""
    is_reachable: bool
    loop: int | None
    """The index in `Graph.loops` of the innermost loop around it."""


class Edge(NamedTuple):
    source: int
    target: int
    """Indexes in `Graph.blocks`."""
    label: str
    """`true`, `false`, `default`, a case's value, `unwind`, `catch`, `indirect` or nothing."""
    is_back: bool
    """It closes a cycle. Without these edges the graph has none."""


class Loop(NamedTuple):
    header: int
    """Where a cycle has several ways in, the block by which a depth-first walk enters it."""
    parent: int | None
    depth: int
    """1 for an outermost loop."""


class Graph(NamedTuple):
    function: str
    line: int
    blocks: list[Node]
    """In written order, so the entry is first."""
    edges: list[Edge]
    loops: list[Loop]
    other_lines: Sequence[int] = ()
    """Where other modules of the file define a function of this name."""


def control_flow(text: bytes, function: str, *, line: int | None = None) -> Graph:
    """The graph of `function`, named with or without its `@`. Raises `NotFoundError`, with near names as its hint.

    If several modules define that name, it is the last to start at or before `line`, or else the first.
    """
    functions = [each for module in read_ir(text) for each in module.functions if each.key]
    written = function.encode(errors="replace")
    keys = (b"@" + written, ir_key(b"@" + written.removeprefix(b"@")))
    named = [each for each in functions if each.key in keys]
    defined = [each for each in named if not each.is_declaration]
    if not defined:
        names = list(dict.fromkeys(shown(each.key) for each in functions if not each.is_declaration))
        near = get_close_matches(function.removeprefix("@"), names)
        listed = ", ".join(near or names[:5]) + (f" and {len(names) - 5} more" if not near and len(names) > 5 else "")
        hint = f"Did you mean {listed}?" if near else f"It defines {listed or 'no function'}."
        cause = "only declares" if named else "has no IR function"
        raise NotFoundError(f"this file {cause} '{function}'", hint=hint)
    lines = Lines(text)
    starts = [lines.number(each.start) for each in defined]
    chosen = max(bisect_right(starts, line or 0) - 1, 0)
    return graph_of(defined[chosen], lines)._replace(other_lines=starts[:chosen] + starts[chosen + 1 :])


def graph_of(function: Function, lines: Lines) -> Graph:
    index_of = {block.key: index for index, block in reversed(list(enumerate(function.blocks)))}
    targets = [block.instructions[-1].targets if block.instructions else [] for block in function.blocks]
    successors = [[index_of[block.key] for block, _ in some if block.key in index_of] for some in targets]
    walk = _Walk(successors)
    loops, loop_of = walk.loops()
    names = [shown(block.key) for block in function.blocks]
    blocks = [
        Node(
            names[index],
            lines.number(block.start),
            lines.number(block.end - 1),
            [names[successor] for successor in dict.fromkeys(successors[index])],
            [shown(target.key) for target, _ in targets[index] if target.key not in index_of],
            walk.is_below(index, 0),
            loop_of[index],
        )
        for index, block in enumerate(function.blocks)
    ]
    edges = [
        Edge(source, index_of[block.key], label.decode(), walk.is_below(source, index_of[block.key]))
        for source, some in enumerate(targets)
        for block, label in some
        if block.key in index_of
    ]
    return Graph(shown(function.key), lines.number(function.start), blocks, edges, loops)


class _Walk:
    """A depth-first walk from the entry, and then from each block that is left."""

    def __init__(self, successors: list[list[int]]) -> None:
        self._successors = successors
        self._entered: dict[int, int] = {}
        self._left: dict[int, int] = {}
        for root in range(len(successors)):
            if root in self._entered:
                continue
            self._entered[root] = len(self._entered)
            path = [(root, iter(successors[root]))]
            while path:
                block = next((each for each in path[-1][1] if each not in self._entered), None)
                if block is None:
                    self._left[path.pop()[0]] = len(self._entered)
                else:
                    self._entered[block] = len(self._entered)
                    path.append((block, iter(successors[block])))

    def is_below(self, block: int, ancestor: int) -> bool:
        return self._entered[ancestor] <= self._entered[block] < self._left[ancestor]

    def loops(self) -> tuple[list[Loop], list[int | None]]:
        """The loops, outer before inner, and each block's innermost one.

        Inner loops are found first, and each is then collapsed into its header.
        """
        predecessors: list[list[int]] = [[] for _ in self._successors]
        for source, targets in enumerate(self._successors):
            for target in targets:
                predecessors[target].append(source)
        collapsed_into = list(range(len(predecessors)))
        header_over: dict[int, int] = {}
        headers = []
        for header in reversed(self._entered):
            pending = [block for block in predecessors[header] if self.is_below(block, header)]
            if pending:
                headers.append(header)
            while pending:
                block = pending.pop()
                while collapsed_into[block] != block:
                    collapsed_into[block] = collapsed_into[collapsed_into[block]]
                    block = collapsed_into[block]
                if block != header and self.is_below(block, header):
                    collapsed_into[block] = header_over[block] = header
                    pending += predecessors[block]
        loops: list[Loop] = []
        headed: dict[int, int] = {}
        for header in reversed(headers):
            parent = headed.get(header_over.get(header, -1))
            headed[header] = len(loops)
            loops.append(Loop(header, parent, 1 if parent is None else loops[parent].depth + 1))
        return loops, [headed.get(block, headed.get(header_over.get(block, -1))) for block in range(len(predecessors))]


def to_json(graph: Graph) -> dict[str, Any]:
    """The object for `json.dumps`. Blocks are named throughout, and `loop` is the innermost loop's header."""
    names = [block.name for block in graph.blocks]
    return {
        "function": graph.function,
        "line": graph.line,
        "blocks": [
            {
                "name": block.name,
                "line": block.line,
                "successors": block.successors,
                "last_line": block.last_line,
                "reachable": block.is_reachable,
                "loop": None if block.loop is None else names[graph.loops[block.loop].header],
                "undefined_successors": block.undefined,
            }
            for block in graph.blocks
        ],
        "edges": [
            {"from": names[edge.source], "to": names[edge.target], "label": edge.label, "back": edge.is_back}
            for edge in graph.edges
        ],
    }
