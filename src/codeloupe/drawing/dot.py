"""Writes a control-flow graph in Graphviz's DOT language."""

from codeloupe.drawing.svg import printable
from codeloupe.languages.llvm.graph import Graph


def to_dot(graph: Graph) -> str:
    def quoted(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    headers = {loop.header for loop in graph.loops}
    rows = [f"digraph {quoted(graph.function)} {{", "  node [shape=box, fontname=monospace];"]
    for index, block in enumerate(graph.blocks):
        looks = ", penwidth=2" if index in headers else ""
        looks += "" if block.is_reachable else ", style=dashed, color=gray, fontcolor=gray"
        rows.append(f"  b{index} [label={quoted(block.name)}{looks}];")
    for edge in graph.edges:
        traits = [f"label={quoted(edge.label)}"] * bool(edge.label) + ["style=dashed, constraint=false"] * edge.is_back
        rows.append(f"  b{edge.source} -> b{edge.target}{' [' + ', '.join(traits) + ']' if traits else ''};")
    return "\n".join([*rows, "}\n"])
