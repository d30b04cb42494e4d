"""`codeloupe serve`: answers at once, while another process brings the index up to date and then keeps it so."""

import argparse
import errno
import ipaddress
import os
import signal
import socket
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from codeloupe.cli.arguments import Parser, count
from codeloupe.cli.index import add_source_options, read_request
from codeloupe.cli.terminal import warn
from codeloupe.errors import NotFoundError, UsageError
from codeloupe.indexing.pool import default_workers
from codeloupe.indexing.requests import Request
from codeloupe.indexing.update import Updater
from codeloupe.settings import Server, Settings, checked, read_settings
from codeloupe.store.handle import Handle
from codeloupe.store.projects import Project
from codeloupe.text.decoding import compose

# Each holds its own caches, and few teams keep more than this busy.
_MOST_PROCESSES_BY_DEFAULT = 4
_BACKLOG = 1024


def parser() -> Parser:
    parser = Parser("serve")
    add_source_options(parser)
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="N", type=_port, help="0 takes any free one (default: 8080)")
    parser.add_argument("--prefix", metavar="PATH", help="where a reverse proxy shows the site")
    parser.add_argument("--allow-host", metavar="NAME", action="append", help="also answer to this host name")
    parser.add_argument("--processes", metavar="N", type=count, help="that answer (default: one a core, up to 4)")
    parser.add_argument("--access-log", metavar="FILE", help="log each request there; - is standard output")
    parser.add_argument("--no-update", action="store_true", help="serve the index as it is, and never write to it")
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = _with_arguments(read_settings(args.settings), args)
    requests = _first_updates(args, settings)

    with suppress(KeyboardInterrupt), _listen(settings.server.host, settings.server.port) as listener:
        from codeloupe.cli.indexer import Indexer
        from codeloupe.web.activity import Activity
        from codeloupe.web.app import create_app
        from codeloupe.web.hosting import host
        from codeloupe.web.jobs import Jobs

        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            settings = _for_a_network(settings)
        handle = Handle(args.index, settings)  # One that has opened nothing, so that the processes share nothing of it.
        jobs = None if args.no_update else Jobs()
        app = create_app(args.index, settings, activity=Activity(is_starting=bool(requests)), jobs=jobs)
        activity = app.state.site.shared_activity
        indexer = Indexer(handle.engine, settings, requests, args.workers, activity, jobs).run if jobs else None
        _announce(listener)
        host(app, listener, settings.server.processes or 1, background=indexer, on_problem=warn)
    return 0


def _with_arguments(settings: Settings, args: argparse.Namespace) -> Settings:
    given = {
        key: value for key in ("host", "port", "prefix", "access_log") if (value := getattr(args, key)) is not None
    }
    table = {"allowed_hosts": args.allow_host or [], "processes": args.processes}
    flags = checked(Server, table, flags={"allowed_hosts": "--allow-host", "processes": "--processes"})
    processes = flags.processes or settings.server.processes or min(default_workers(), _MOST_PROCESSES_BY_DEFAULT)
    allowed = (*settings.server.allowed_hosts, *flags.allowed_hosts)
    return replace(settings, server=replace(settings.server, **given, allowed_hosts=allowed, processes=processes))


def _for_a_network(settings: Settings) -> Settings:
    """Answers to this machine's own name too, and warns if everyone is let in."""
    server = settings.server
    if not settings.has_access_rules:
        warn(f"warning: listening on {server.host} with no access rules, so all who can reach it can read all the code")
        warn("Set tokens or a user header under [access] in a --settings file.", prefix="")
    allowed = (*server.allowed_hosts, server.host.lower(), socket.gethostname().lower())
    return replace(settings, server=replace(server, allowed_hosts=allowed))


def _first_updates(args: argparse.Namespace, settings: Settings) -> list[Request]:
    """Any mistake in them is raised now, and not once the server is up."""
    handle, request = Handle(args.index, settings), read_request(args, settings)
    if args.no_update:
        if request != Request(sources=[], settings=settings):
            raise UsageError("--no-update indexes nothing, so it takes no SRC and no options for one")
        _warn_of_rules(settings, handle.reader().projects.values())
        return []
    projects: list[Project] = []
    with suppress(NotFoundError):
        projects += handle.reader().projects.values()
    has_declared = any(project.source for project in settings.projects.values())
    if settings.source_roots and not (request.sources or projects or has_declared):
        return []  # An admin will add some.
    requests = [request, *[Request(settings=settings)] * bool(request.sources and has_declared)]
    projects += (project for each in requests for project in Updater(handle.engine).check(each))
    _warn_of_rules(settings, projects)
    return requests


def _warn_of_rules(settings: Settings, projects: Collection[Project]) -> None:
    """Of projects that have lost their rule, and of rules for no project: a misspelt name protects nothing."""
    for name in sorted({project.name for project in projects if project.is_restricted}):
        if settings.allowed(name) is None and not settings.project(name).public:
            warn(f"warning: {name} had an allow list and has none now, so only admins see it")
            warn("Give it `allow` or `public = true` in a --settings file, or `codeloupe forget` it.", prefix="")
    names = {compose(project.name) for project in projects}
    for name in settings.projects.keys() - names:
        warn(f"warning: the settings have projects.{name}, and there is no such project")
    for name, group in settings.groups.items():
        for glob in group.projects:
            if not any(map(replace(group, projects=(glob,)).holds, names)):
                warn(f"warning: '{glob}' in groups.{name} fits no project")


def _port(text: str) -> int:
    if count(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port from 0 to 65535")
    return int(text)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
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
