"""`codeloupe def`: where the name at a location is defined, best first."""

from dataclasses import asdict

from codeloupe.cli.arguments import Parser, count
from codeloupe.cli.locations import location_parser, print_locations, subject_of
from codeloupe.cli.terminal import Output, print_json, warn
from codeloupe.navigation import definitions
from codeloupe.store.handle import Handle

_LIMIT = 20


def parser() -> Parser:
    parser = location_parser("def")
    parser.add_argument(
        "--limit", type=count, default=_LIMIT, metavar="N", help=f"list the best N; 0 for all (default: {_LIMIT})"
    )
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    reader = Handle(args.index).reader().on_branch(args.branch)
    if not (subject := subject_of(reader, args)):
        return 1
    result = definitions(reader, subject, limit=args.limit or None)
    if args.json:
        print_json(asdict(result))
    else:
        print_locations(Output(args.color), reader, result.locations)
        if not result.locations:
            warn(f"no definition of {result.name} was found")
        if result.notes:
            remedy = ["--limit 0 lists all."] if result.omitted or result.unread_files else []
            warn(" ".join([*result.notes, *remedy]), prefix="note: ")
    return 0 if result.locations else 1
