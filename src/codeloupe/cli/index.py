"""`codeloupe index`, and the options that it shares with `serve`."""

import argparse
import signal

from codeloupe.cli.arguments import Parser, count, seconds
from codeloupe.cli.progress import print_summary, progress_bar, say_waiting
from codeloupe.indexing.requests import Request
from codeloupe.indexing.update import Updater
from codeloupe.settings import Settings, read_settings
from codeloupe.settings.values import size_bytes
from codeloupe.store.handle import Handle


def add_source_options(parser: Parser) -> None:
    parser.add_argument(
        "sources", metavar="SRC", nargs="*", help="a project's folder or git URL, or NAME=SRC (default: all indexed)"
    )
    parser.add_argument("--settings", metavar="FILE", help="a TOML settings file (default: $CODELOUPE_SETTINGS)")
    parser.add_argument("--projects", action="store_true", help="make a project of each child folder of SRC")
    parser.add_argument("--branch", metavar="GLOB", action="append", help="also index these branches and tags")
    parser.add_argument("--encoding", metavar="NAME", help="for files that are not UTF-8 (default: windows-1252)")
    parser.add_argument("--exclude", metavar="GLOB", action="append", help="leave out what this .gitignore line would")
    parser.add_argument(
        "--max-file-size", metavar="SIZE", type=_size, help="find larger files by path only (default: 256M)"
    )
    parser.add_argument("--workers", metavar="N", type=count, help="processes that read files (default: one a core)")


def read_request(args: argparse.Namespace, settings: Settings) -> Request:
    return Request(
        sources=args.sources,
        children_are_projects=args.projects,
        encoding=args.encoding,
        excludes=args.exclude,
        max_file_bytes=args.max_file_size,
        branches=args.branch,
        settings=settings,
    )


def parser() -> Parser:
    parser = Parser("index")
    add_source_options(parser)
    parser.add_argument(
        "--wait",
        metavar="SECONDS",
        type=seconds,
        default=float("inf"),
        help="for another writer to finish (default: as long as it takes)",
    )
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = read_settings(args.settings)
    engine = Handle(args.index, settings).engine
    with progress_bar() as show:
        updater = Updater(engine, workers=args.workers, wait_s=args.wait, on_progress=show, on_wait=say_waiting)
        result = updater.update(read_request(args, settings))
    print_summary(result, engine.size_bytes())
    return 2 if any(project.error for project in result.projects) else 0


def _size(text: str) -> int:
    if (size := size_bytes(text)) is None:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 500K, 20M or 1G")
    return size
