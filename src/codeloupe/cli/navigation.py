"""`codeloupe def` and `codeloupe refs`. Both take a location, and print locations as compilers do."""

import argparse
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict

from codeloupe.cli.arguments import Parser, count, service_for
from codeloupe.cli.terminal import Output, openable, print_json, print_notes, warn
from codeloupe.errors import UsageError
from codeloupe.service import Place, Service
from codeloupe.service.navigation import Location, Name, NoNameError, Position, Target
from codeloupe.service.search import Line
from codeloupe.text.decoding import argument_text
from codeloupe.text.paths import path_bytes

_LOCATION = re.compile(r"(.+?):([0-9]{1,12}):([0-9]{1,12}):?", re.DOTALL)
_DEFINITIONS = 20
# References are printed in batches, so that the output starts at once and `head` can end it.
_BATCH_LOCATIONS = 5000


def definitions(argv: list[str]) -> int:
    parser, meaning = _parser("def"), f"list the best N; 0 for all (default: {_DEFINITIONS})"
    parser.add_argument("--limit", type=count, default=_DEFINITIONS, metavar="N", help=meaning)
    return _answer(parser.read(argv), _print_definitions)


def references(argv: list[str]) -> int:
    parser = _parser("refs")
    parser.add_argument("--calls", action="store_true", help="list only the calls")
    parser.add_argument("--everywhere", action="store_true", help="go by the spelling alone, in all files")
    return _answer(parser.read(argv), _print_references)


def _parser(command: str) -> Parser:
    parser = Parser(command)
    parser.add_argument(
        "location", metavar="LOCATION", help="PROJECT/PATH:LINE:COLUMN, from 1; an ordinary path works too"
    )
    parser.add_argument("--name", action="store_true", help="take LOCATION as a name, such as Shape::area")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_color_option()
    parser.add_reading_options()
    return parser


def _answer(args: argparse.Namespace, show: Callable[[Service, Target, argparse.Namespace], bool]) -> int:
    service = service_for(args)
    try:
        return 0 if show(service, _target(service, args), args) else 1
    except NoNameError as error:  # That is finding nothing, and no error.
        warn(error.message)
        if args.json:
            print_json({"name": None, "locations": [], "notes": [error.message]})
        return 1


def _target(service: Service, args: argparse.Namespace) -> Target:
    if args.name:
        return Name(argument_text(args.location))
    if not (found := _LOCATION.fullmatch(args.location)):
        hint = "Give PROJECT/PATH:LINE:COLUMN, or a name with --name."
        raise UsageError(f"'{args.location}' is not a location", hint=hint)
    return Position(service.projects.locate(found[1]), int(found[2]), int(found[3]))


def _print_definitions(service: Service, target: Target, args: argparse.Namespace) -> bool:
    result = service.navigation.definitions(target, limit=args.limit or None)
    if args.json:
        print_json(asdict(result))
    else:
        _print_locations(Output(args.color), service, result.locations)
        if not result.locations:
            warn(f"no definition of {result.name} was found")
        if result.notes:
            remedy = ["--limit 0 lists all."] if result.omitted or result.unread_files else []
            print_notes(" ".join([*result.notes, *remedy]))
    return bool(result.locations)


def _print_references(service: Service, target: Target, args: argparse.Namespace) -> bool:
    out, cursor, is_found = Output(args.color), None, False
    limit = None if args.json else _BATCH_LOCATIONS
    while True:
        page = service.navigation.references(
            target, calls_only=args.calls, everywhere=args.everywhere, limit=limit, cursor=cursor
        )
        is_found = is_found or bool(page.locations)
        if args.json:
            print_json(asdict(page))
            return is_found
        _print_locations(out, service, page.locations)
        if not (cursor := page.next_cursor):
            break
    if page.notes:
        print_notes(" ".join([*page.notes, *["--everywhere lists them."] * bool(page.namesake_files)]))
    return is_found


def _print_locations(out: Output, service: Service, locations: Iterable[Location]) -> None:
    rows = []
    for each in locations:
        path = out.path(openable(path_bytes(service.projects.disk_path(Place(each.project, each.path)))))
        line = Line(
            number=each.line, text=each.text, text_start=each.text_start, spans=each.spans(), continues=each.continues
        )
        where = out.dim(f"  in {each.scope}") if each.scope and out.is_terminal else ""
        rows.append(f"{path}:{out.number(each.line)}:{each.column}:{out.line(line)}{where}")
    out.write(rows)
    out.flush()
