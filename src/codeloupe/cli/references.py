"""`codeloupe refs`: every place where the name at a location stands, its definitions included."""

from dataclasses import asdict

from codeloupe.cli.arguments import Parser, service_for
from codeloupe.cli.locations import found_no_name, location_parser, print_locations, target_of
from codeloupe.cli.terminal import Output, print_json, warn
from codeloupe.service.navigation import NoNameError

# Text is printed in batches, so that it starts at once and `head` can end it.
_BATCH_LOCATIONS = 5000


def parser() -> Parser:
    parser = location_parser("refs")
    parser.add_argument("--calls", action="store_true", help="list only the calls")
    parser.add_argument("--everywhere", action="store_true", help="go by the spelling alone, in all files")
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    service = service_for(args)
    target = target_of(service, args)
    out, cursor, is_found = Output(args.color), None, False
    limit = None if args.json else _BATCH_LOCATIONS
    while True:
        try:
            page = service.navigation.references(
                target, calls_only=args.calls, everywhere=args.everywhere, limit=limit, cursor=cursor
            )
        except NoNameError as error:
            return found_no_name(error, args)
        is_found = is_found or bool(page.locations)
        if args.json:
            print_json(asdict(page))
            return 0 if is_found else 1
        print_locations(out, service, page.locations)
        if not (cursor := page.next_cursor):
            break
    if page.notes:
        warn(" ".join([*page.notes, "--everywhere lists them."]), prefix="note: ")
    return 0 if is_found else 1
