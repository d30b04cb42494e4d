"""A process that answers requests: uvicorn, on connections that the supervisor has accepted."""

import asyncio
import socket
import sys
import threading

import uvicorn
from fastapi import FastAPI

from codeloupe.web.hosting.connection import Connection
from codeloupe.web.hosting.dealing import Hand
from codeloupe.web.hosting.memory import share_heaps

IDLE_S = 75
"""Longer than a proxy keeps an idle connection (nginx: 60), so that it never sends on one that is just closing."""
_GRACE_S = 2
# A quick search lets go of the GIL dozens of times. Beside a slow one, it waits this long to get it back each time.
_SWITCH_INTERVAL_S = 0.0005


def answer(app: FastAPI, process: int, hand: Hand) -> None:
    share_heaps()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    app.state.metrics.become(process)
    hand.pick_up()
    threading.Thread(target=app.state.site.warm_up, name="codeloupe-warm-up", daemon=True).start()
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",  # The application needs none, and a signal during its start leaves a traceback.
        log_level="error",  # Its warnings are about bad requests, with which any client could fill the log.
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=IDLE_S,
        timeout_graceful_shutdown=_GRACE_S,
    )
    _Server(config, hand).run([])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, hand: Hand) -> None:
        super().__init__(config)
        self._hand = hand
        self._adopting: set[asyncio.Task[None]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        asyncio.get_running_loop().add_reader(self._hand.inbox, self._take)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().remove_reader(self._hand.inbox)
        await super().shutdown(sockets)

    def _take(self) -> None:
        for connection in self._hand.take():
            self._adopting.add(task := asyncio.create_task(self._adopt(connection)))
            task.add_done_callback(self._adopting.discard)

    async def _adopt(self, connection: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(self._protocol, connection)
        except OSError:
            connection.close()
            self._hand.note_closed()

    def _protocol(self) -> Connection:
        state = {"config": self.config, "server_state": self.server_state, "app_state": self.lifespan.state}
        return Connection(self._hand.note_closed, **state)
