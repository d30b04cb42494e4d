"""`codeloupe refs`: every place where the name at a location stands, its definitions included."""

from dataclasses import asdict

from codeloupe.cli.arguments import Parser
from codeloupe.cli.locations import location_parser, print_locations, subject_of
from codeloupe.cli.terminal import Output, print_json, warn
from codeloupe.navigation import references
from codeloupe.store.handle import Handle

# Text is printed in batches, so that it starts at once and `head` can end it.
_BATCH_LOCATIONS = 5000


def parser() -> Parser:
    parser = location_parser("refs")
    parser.add_argument("--calls", action="store_true", help="list only the calls")
    parser.add_argument("--everywhere", action="store_true", help="go by the spelling alone, in all files")
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    reader = Handle(args.index).reader().on_branch(args.branch)
    if not (subject := subject_of(reader, args)):
        return 1
    out, cursor, is_found = Output(args.color), None, False
    limit = None if args.json else _BATCH_LOCATIONS
    while True:
        page = references(
            reader, subject, limit=limit, cursor=cursor, everywhere=args.everywhere, calls_only=args.calls
        )
        is_found = is_found or bool(page.locations)
        if args.json:
            print_json(asdict(page))
            return 0 if is_found else 1
        print_locations(out, reader, page.locations)
        if not (cursor := page.next_cursor):
            break
    if page.notes:
        warn(" ".join([*page.notes, "--everywhere lists them."]), prefix="note: ")
    return 0 if is_found else 1
