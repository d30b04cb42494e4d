"""`codeloupe serve`: answers at once, while a thread brings the index up to date and then keeps it so."""

import argparse
import errno
import gc
import ipaddress
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from codeloupe.cli.arguments import Parser, count
from codeloupe.cli.index import add_source_options, read_request
from codeloupe.cli.progress import print_summary, progress_bar
from codeloupe.cli.terminal import warn
from codeloupe.engine.protocol import Engine
from codeloupe.errors import CodeloupeError, IndexBusyError, UsageError
from codeloupe.indexing.follower import follow
from codeloupe.indexing.reports import Progress
from codeloupe.indexing.requests import Request
from codeloupe.indexing.update import Updater
from codeloupe.store.handle import Handle
from codeloupe.web.activity import Activity

# How long requests, and then the indexer, get to end. An update that is cut off leaves the last commit.
_GRACE_S = 3
_RETRY_S = 1


def parser() -> Parser:
    parser = Parser("serve")
    add_source_options(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="N", type=_port, default=8080, help="0 takes any free one (default: 8080)")
    parser.add_argument("--prefix", metavar="PATH", default="", help="where a reverse proxy shows the site")
    parser.add_argument("--no-update", action="store_true", help="serve the index as it is, and never write to it")
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    handle, request, activity = Handle(args.index), read_request(args), Activity()
    if not args.no_update:
        Updater(handle.engine).check(request)
    elif request != Request(sources=[]):
        raise UsageError("--no-update indexes nothing, so it takes no SRC and no options for one")
    else:
        handle.reader()

    with suppress(KeyboardInterrupt), _listen(args.host, args.port) as listener, ExitStack() as stack:
        import uvicorn

        from codeloupe.web.app import create_app

        app = create_app(handle, activity=activity, prefix=args.prefix)
        gc.freeze()  # Or else each full collection walks all that was imported, in the middle of some request.
        _announce(listener)
        if not args.no_update:
            stack.enter_context(_Indexer(handle.engine, request, args.workers, activity).running())
        config = uvicorn.Config(
            app,
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_S,
        )
        uvicorn.Server(config).run([listener])
    return 0


def _port(text: str) -> int:
    if count(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port from 0 to 65535")
    return int(text)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise UsageError(f"cannot listen on '{host}': there is no such address", hint="Check --host.") from None
    except OSError as error:
        option = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
        cause = os.strerror(error.errno or 0).lower()
        raise UsageError(f"cannot listen on {host}:{port}: {cause}", hint=f"Choose another {option}.") from None
    # Connections inherit this. Without it, a body waits up to 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    shown = "localhost" if ipaddress.ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    print(f"Serving on http://{shown}:{port}/ (Ctrl-C stops it)", flush=True)


class _Stopped(Exception):
    """Unwinds an update that is under way."""


class _Indexer:
    def __init__(self, engine: Engine, request: Request, workers: int | None, activity: Activity) -> None:
        self._engine = engine
        self._request = request
        self._workers = workers
        self._activity = activity
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._activity.is_starting = True
        thread = threading.Thread(target=self._run, name="codeloupe-indexer", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join(_GRACE_S)

    def _run(self) -> None:
        try:
            self._catch_up()
        except _Stopped:
            return
        except CodeloupeError as error:
            warn(f"the index was not updated: {error.message}")
            self._activity.has_failed = True
        finally:
            self._activity.settle()
        follow(
            self._engine,
            self._stopping,
            workers=self._workers,
            on_progress=self._activity.report,
            on_update=lambda _: self._activity.settle(),
            on_problem=warn,
        )

    def _catch_up(self) -> None:
        try:
            self._update()
        except IndexBusyError as error:
            warn(f"{error.message}; waiting for it")
            while not self._stopping.wait(_RETRY_S):
                with suppress(IndexBusyError):
                    return self._update()

    def _update(self) -> None:
        with progress_bar() as show:

            def report(progress: Progress) -> None:
                if self._stopping.is_set():
                    raise _Stopped
                self._activity.report(progress)
                show(progress)

            result = Updater(self._engine, workers=self._workers, on_progress=report).update(self._request)
        print_summary(result, self._engine.size_bytes())
