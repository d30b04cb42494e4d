"""Runs the application in several processes, since one Python process uses one core.

    supervisor   holds the listening socket and no thread, so it can fork at any time; replaces a child that dies
    ├── answering, N times   gets connections from the supervisor, and answers them
    └── the indexer          whatever the caller gives as `background`

What they must agree on lives in `web.sharing`.
"""

import gc
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fastapi import FastAPI

from codeloupe.web.hosting.answering import answer
from codeloupe.web.hosting.dealing import MOST_CONNECTIONS, Dealer
from codeloupe.web.hosting.supervisor import Supervisor


def host(
    app: FastAPI,
    listener: socket.socket,
    processes: int,
    *,
    background: Callable[[], None] | None,
    on_problem: Callable[[str], None],
) -> None:
    """Serves until SIGINT or SIGTERM. `background` gets a process of its own, and `KeyboardInterrupt` at the end."""
    _allow_open_files(4 * MOST_CONNECTIONS)
    dealer = Dealer(listener, processes)
    tasks = {f"server process {n + 1}": partial(answer, app, n, hand) for n, hand in enumerate(dealer.hands)}
    gc.freeze()  # Or else each full collection walks, and so copies, all that was imported.
    Supervisor({**tasks, **({"the indexer": background} if background else {})}, on_problem).run(listener, dealer.deal)


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
