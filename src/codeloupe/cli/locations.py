"""What `def` and `refs` have in common: they take a location, and print locations."""

import argparse
import re
from collections.abc import Iterable

from codeloupe.cli.arguments import Parser
from codeloupe.cli.terminal import Output, openable, print_json, warn
from codeloupe.errors import UsageError
from codeloupe.service import Place, Service
from codeloupe.service.navigation import Location, Name, NoNameError, Position, Target
from codeloupe.service.search import Line
from codeloupe.text.paths import path_bytes

_LOCATION = re.compile(r"(.+?):([0-9]{1,12}):([0-9]{1,12}):?", re.DOTALL)


def location_parser(command: str) -> Parser:
    parser = Parser(command)
    parser.add_argument(
        "location", metavar="LOCATION", help="PROJECT/PATH:LINE:COLUMN, from 1; an ordinary path works too"
    )
    parser.add_argument("--name", action="store_true", help="take LOCATION as a name, such as Shape::area")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--color", choices=["auto", "always", "never"], default="auto")
    parser.add_reading_options()
    return parser


def target_of(service: Service, args: argparse.Namespace) -> Target:
    if args.name:
        return Name(args.location)
    if not (found := _LOCATION.fullmatch(args.location)):
        hint = "Give PROJECT/PATH:LINE:COLUMN, or a name with --name."
        raise UsageError(f"'{args.location}' is not a location", hint=hint)
    return Position(service.projects.locate(found[1]), int(found[2]), int(found[3]))


def found_no_name(error: NoNameError, args: argparse.Namespace) -> int:
    """A position where no name stands is finding nothing, and no error."""
    warn(error.message)
    if args.json:
        print_json({"name": None, "locations": [], "notes": [error.message]})
    return 1


def print_locations(out: Output, service: Service, locations: Iterable[Location]) -> None:
    """As compilers print them: `PATH:LINE:COLUMN:TEXT`."""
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
