"""Visiting every node of a query tree."""

from collections.abc import Iterator

from codeloupe.query.tree import Boolean, Boost, Node


def walk(node: Node) -> Iterator[Node]:
    """`node` and all below it, parents first, left to right."""
    yield node
    if isinstance(node, Boost):
        yield from walk(node.node)
    elif isinstance(node, Boolean):
        for clause in node.clauses:
            yield from walk(clause.node)
