"""`codeloupe index`, and the options that it shares with `serve`."""

import argparse
import re
import signal

from codeloupe.cli.arguments import Parser, count, seconds
from codeloupe.cli.progress import print_summary, progress_bar
from codeloupe.indexing.requests import Request
from codeloupe.indexing.update import Updater
from codeloupe.store.handle import Handle

_SIZE = re.compile(r"([0-9]{1,15}) ?(?:([KMG])I?)?B?")


def add_source_options(parser: Parser) -> None:
    parser.add_argument(
        "sources", metavar="SRC", nargs="*", help="a project's folder or git URL, or NAME=SRC (default: all indexed)"
    )
    parser.add_argument("--projects", action="store_true", help="make a project of each child folder of SRC")
    parser.add_argument("--branch", metavar="GLOB", action="append", help="also index these branches and tags")
    parser.add_argument("--encoding", metavar="NAME", help="for files that are not UTF-8 (default: windows-1252)")
    parser.add_argument("--exclude", metavar="GLOB", action="append", help="leave out what this .gitignore line would")
    parser.add_argument(
        "--max-file-size", metavar="SIZE", type=_size, help="find larger files by path only (default: 256M)"
    )
    parser.add_argument("--workers", metavar="N", type=count, help="processes that read files (default: one a core)")


def read_request(args: argparse.Namespace) -> Request:
    return Request(
        sources=args.sources,
        children_are_projects=args.projects,
        encoding=args.encoding,
        excludes=args.exclude,
        max_file_bytes=args.max_file_size,
        branches=args.branch,
    )


def parser() -> Parser:
    parser = Parser("index")
    add_source_options(parser)
    parser.add_argument(
        "--wait", metavar="SECONDS", type=seconds, default=10, help="for another writer to finish (default: 10)"
    )
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    engine = Handle(args.index).engine
    with progress_bar() as show:
        result = Updater(engine, workers=args.workers, wait_s=args.wait, on_progress=show).update(read_request(args))
    print_summary(result, engine.size_bytes())
    return 2 if any(project.error for project in result.projects) else 0


def _size(text: str) -> int:
    if not (found := _SIZE.fullmatch(text.upper())):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 500K, 20M or 1G")
    return int(found[1]) << {None: 0, "K": 10, "M": 20, "G": 30}[found[2]]
