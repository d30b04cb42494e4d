"""`codeloupe copy`."""

import signal

from codeloupe.cli.arguments import Parser, count
from codeloupe.cli.progress import print_summary, progress_bar
from codeloupe.indexing.copying import copy_index
from codeloupe.indexing.pool import default_workers
from codeloupe.store.handle import Handle


def parser() -> Parser:
    parser = Parser("copy")
    parser.add_argument("source", metavar="FROM", help="an index: a folder, or http(s)://HOST:PORT/NAME")
    parser.add_argument("target", metavar="TO", help="another, which is created if need be and keeps its projects")
    parser.add_argument("--replace", action="store_true", help="overwrite projects of the same name")
    parser.add_argument("--workers", metavar="N", type=count, help="processes that derive terms (default: one a core)")
    return parser


def main(argv: list[str]) -> int:
    args = (own := parser()).read(argv)
    if args.index is not None or not (args.source and args.target):
        own.error("name both indexes, as FROM and TO, and leave out --index")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    source, target = Handle(args.source).engine, Handle(args.target).engine
    workers = default_workers() if args.workers is None else args.workers
    with progress_bar() as show:
        result = copy_index(source, target, replace=args.replace, workers=workers, on_progress=show)
    print_summary(result, target.size_bytes())
    return 0
