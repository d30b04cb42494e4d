"""`codeloupe cfg`: an IR function's control-flow graph."""

from codeloupe.cli.arguments import Parser, count
from codeloupe.cli.terminal import Output, print_json, warn
from codeloupe.languages import llvm
from codeloupe.navigation.ir import control_flow
from codeloupe.store.handle import Handle


def parser() -> Parser:
    parser = Parser("cfg")
    parser.add_argument("file", metavar="PROJECT/PATH", help="or an ordinary path to the file")
    parser.add_argument("function", metavar="FUNCTION", help="with or without its @")
    parser.add_argument("--format", choices=["json", "dot", "svg"], default="json", help="(default: json)")
    parser.add_argument("--line", type=count, metavar="N", help="if several modules define it, the one at this line")
    parser.add_branch_option()
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    reader = Handle(args.index).reader().on_branch(args.branch)
    graph = control_flow(reader.file(reader.locate(args.file)), args.function, line=args.line)
    if graph.other_lines and args.line is None:
        lines = ", ".join(map(str, graph.other_lines))
        warn(f"this is the function of line {graph.line}; --line chooses another ({lines})", prefix="note: ")
    if args.format == "json":
        print_json(llvm.to_json(graph))
    else:
        Output().write([(llvm.to_dot(graph) if args.format == "dot" else llvm.to_svg(graph)).removesuffix("\n")])
    return 0
