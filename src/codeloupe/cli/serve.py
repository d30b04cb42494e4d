"""`codeloupe serve`: answers at once, while another process brings the index up to date and then keeps it so."""

import argparse
import errno
import ipaddress
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from starlette.types import ASGIApp

from codeloupe.cli.arguments import Parser, count
from codeloupe.cli.index import add_source_options, read_request
from codeloupe.cli.progress import print_summary, progress_bar
from codeloupe.cli.terminal import log_to_stderr
from codeloupe.errors import UsageError
from codeloupe.service import OpenIndex
from codeloupe.service.indexer import Indexer, Request, Startup, default_workers, plan_startup
from codeloupe.service.server_state import ServerState
from codeloupe.settings import Server, Settings, checked, read_settings
from codeloupe.web.middleware.identity import Rules
from codeloupe.web.middleware.mounting import read_prefix
from codeloupe.web.server.processes import run_folder, serve

# Each holds its own caches, and few teams keep more than this busy.
_MOST_PROCESSES_BY_DEFAULT = 4


def parser() -> Parser:
    parser = Parser("serve")
    add_source_options(parser)
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="N", type=_port, help="0 takes any free one (default: 8080)")
    parser.add_argument("--anonymous", action="store_true", help="let in all who can reach it, even beyond loopback")
    parser.add_argument("--prefix", metavar="PATH", help="where a reverse proxy shows the site")
    parser.add_argument("--allow-host", metavar="NAME", action="append", help="also answer to this host name")
    parser.add_argument("--processes", metavar="N", type=count, help="that answer (default: one a core, up to 4)")
    parser.add_argument("--access-log", metavar="FILE", help="log each request there; - is standard output")
    parser.add_argument("--no-update", action="store_true", help="serve the index as it is, and never write to it")
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log_to_stderr()
    settings = _with_arguments(read_settings(args.settings), args)
    request = read_request(args)
    if args.no_update and request != Request(sources=[]):
        raise UsageError("--no-update indexes nothing, so it takes no SRC and no options for one")
    startup = plan_startup(OpenIndex(args.index, settings), None if args.no_update else request)
    family, address = _address_of(settings.server)
    if not ipaddress.ip_address(address[0]).is_loopback:
        settings = _for_a_network(settings, startup)
    rules = Rules(settings)
    _open_access_log(settings.server.access_log)

    with suppress(KeyboardInterrupt), _listen(family, address) as listener, run_folder() as folder:
        state = ServerState(folder, projects=startup.projects, has_indexer=not args.no_update)
        indexer = partial(_run_indexer, args.index, settings, state, startup.requests, args.workers)
        serve(
            listener,
            folder,
            workers=settings.server.processes or 1,
            make_app=partial(_make_app, args.index, settings, state, rules),
            run_indexer=indexer if state.has_indexer else None,
            on_start=partial(_announce, listener),
        )
    return 0


def _make_app(location: str | None, settings: Settings, state: ServerState, rules: Rules) -> ASGIApp:
    """Runs in each worker process. Only they pay for importing the application."""
    from codeloupe.web.app import create_app

    log_to_stderr()
    _open_access_log(settings.server.access_log)
    app = create_app(location, settings, state=state, rules=rules)
    threading.Thread(target=app.state.site.warm_up, name="codeloupe-warm-up", daemon=True).start()
    return app


def _run_indexer(
    location: str | None, settings: Settings, state: ServerState, requests: list[Request], workers: int | None
) -> None:
    log_to_stderr()
    Indexer(OpenIndex(location, settings), state, workers, progress_bar, print_summary).run(requests)


def _with_arguments(settings: Settings, args: argparse.Namespace) -> Settings:
    given = {
        key: value for key in ("host", "port", "prefix", "access_log") if (value := getattr(args, key)) is not None
    }
    table = {"allowed_hosts": args.allow_host or [], "processes": args.processes}
    flags = checked(Server, table, flags={"allowed_hosts": "--allow-host", "processes": "--processes"})
    processes = flags.processes or settings.server.processes or min(default_workers(), _MOST_PROCESSES_BY_DEFAULT)
    allowed = (*settings.server.allowed_hosts, *flags.allowed_hosts)
    server = replace(settings.server, **given, allowed_hosts=allowed, processes=processes)
    access = replace(settings.access, anonymous=True) if args.anonymous else settings.access
    return replace(settings, server=replace(server, prefix=read_prefix(server.prefix)), access=access)


def _for_a_network(settings: Settings, startup: Startup) -> Settings:
    """Answers to this machine's own name too, and lets in no stranger unless that was asked for."""
    server, access = settings.server, settings.access
    if access.anonymous is None and access.admits_anonymous:
        if startup.has_open_projects or not access.tokens:
            raise UsageError(
                f"on {server.host}, anyone who can reach the server could read its code",
                hint="Add a reader's token or a user_header under [access] in a --settings file. "
                "If all may read it, pass --anonymous or set access.anonymous = true.",
            )
        access = replace(access, anonymous=False)  # Or else a project that is added later would be open.
    allowed = (*server.allowed_hosts, server.host.lower(), socket.gethostname().lower())
    return replace(settings, server=replace(server, allowed_hosts=allowed), access=access)


def _open_access_log(path: str | None) -> None:
    if not path:
        return
    try:
        if path != "-":
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o640))
        handler = logging.StreamHandler(sys.stdout) if path == "-" else logging.FileHandler(path)
    except OSError as error:
        raise UsageError(f"cannot open the access log {path}: {error.strerror}") from None
    log = logging.getLogger("codeloupe.access")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def _port(text: str) -> int:
    if count(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port from 0 to 65535")
    return int(text)


def _address_of(server: Server) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    try:
        family, _, _, _, address = socket.getaddrinfo(server.host, server.port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError):
        raise UsageError(f"cannot listen on '{server.host}': there is no such address", hint="Check --host.") from None
    return family, address


def _listen(family: socket.AddressFamily, address: tuple[Any, ...]) -> socket.socket:
    try:
        return socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        option = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
        message = f"cannot listen on {address[0]}:{address[1]}: {os.strerror(error.errno or 0).lower()}"
        raise UsageError(message, hint=f"Choose another {option}.") from None


def _announce(listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    shown = "localhost" if ipaddress.ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    print(f"Serving on http://{shown}:{port}/ (Ctrl-C stops it)", flush=True)
