"""`codeloupe forget`."""

from codeloupe._api import Index
from codeloupe.cli.arguments import Parser
from codeloupe.cli.terminal import visible


def parser() -> Parser:
    parser = Parser("forget")
    parser.add_argument("project", metavar="PROJECT", help="its source is not touched")
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    Index(args.index).forget(args.project)
    print(f"Removed {visible(args.project)} from the index.")
    return 0
