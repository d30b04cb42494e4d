"""Questions about one file of LLVM IR. Unlike the others, these parse the file."""

from codeloupe.drawing import to_dot, to_svg
from codeloupe.languages.llvm import Graph, to_json
from codeloupe.navigation.ir import control_flow
from codeloupe.service.context import Area
from codeloupe.store.reader import Place

__all__ = ["Graph", "Ir", "to_dot", "to_json", "to_svg"]


class Ir(Area):
    def graph(self, place: Place, function: str, *, line: int | None = None) -> Graph:
        """A function's control-flow graph. `line` chooses among the modules of one file that each define it."""
        return control_flow(self._context.text_file(place), function, line=line)
