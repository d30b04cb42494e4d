"""`codeloupe def`: where the name at a location is defined, best first."""

from dataclasses import asdict

from codeloupe.cli.arguments import Parser, count, service_for
from codeloupe.cli.locations import found_no_name, location_parser, print_locations, target_of
from codeloupe.cli.terminal import Output, print_json, warn
from codeloupe.service.navigation import NoNameError

_LIMIT = 20


def parser() -> Parser:
    parser = location_parser("def")
    parser.add_argument(
        "--limit", type=count, default=_LIMIT, metavar="N", help=f"list the best N; 0 for all (default: {_LIMIT})"
    )
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    service = service_for(args)
    try:
        result = service.navigation.definitions(target_of(service, args), limit=args.limit or None)
    except NoNameError as error:
        return found_no_name(error, args)
    if args.json:
        print_json(asdict(result))
    else:
        print_locations(Output(args.color), service, result.locations)
        if not result.locations:
            warn(f"no definition of {result.name} was found")
        if result.notes:
            remedy = ["--limit 0 lists all."] if result.omitted or result.unread_files else []
            warn(" ".join([*result.notes, *remedy]), prefix="note: ")
    return 0 if result.locations else 1
