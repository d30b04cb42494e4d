"""`codeloupe mcp`: the tools for coding agents, on standard input and output."""

import threading
from collections.abc import Callable

from anyio import to_thread

from codeloupe.cli.arguments import Parser, seconds
from codeloupe.mcp.calling import Caller
from codeloupe.reading.view import View
from codeloupe.store.handle import Handle


def parser() -> Parser:
    parser = Parser("mcp")
    parser.add_argument(
        "--timeout", type=seconds, default=10, metavar="SECONDS", help="cut a search short after this (default: 10)"
    )
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    handle = Handle(args.index)

    async def run(tool: Callable[[Caller], str]) -> str:
        ended = threading.Event()

        def call() -> str:
            # Read for each call, since the index may be made or updated while an agent works.
            reader = handle.reader()
            view = View(reader, lambda project: handle.history(reader.project(project)))
            return tool(Caller(view, args.timeout, ended.is_set, is_local=True))

        try:
            return await to_thread.run_sync(call, abandon_on_cancel=True)
        finally:
            ended.set()

    from codeloupe.mcp.server import serve_stdio

    serve_stdio(run)
    return 0
