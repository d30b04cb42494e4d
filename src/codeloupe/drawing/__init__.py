"""How does a control-flow graph look? As SVG, laid out here, or as DOT for Graphviz."""

from codeloupe.drawing.dot import to_dot
from codeloupe.drawing.svg import to_svg

__all__ = ["to_dot", "to_svg"]
