import asyncio
import socket
from contextlib import ExitStack

import pytest
import uvicorn
from uvicorn.server import ServerState

from codeloupe.web.hosting import connection, dealing


def test_the_emptiest_hand_gets_a_connection_and_full_hands_mean_503(monkeypatch):
    monkeypatch.setattr(dealing, "MOST_CONNECTIONS", 2)
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as clients:
        dealer = dealing.Dealer(listener, 2)
        listener.setblocking(True)

        def connect():
            client = clients.enter_context(socket.create_connection(listener.getsockname(), timeout=20))
            dealer.deal()
            return client

        for _ in range(4):
            connect()
        assert b"503 Service Unavailable\r\nretry-after: 1" in connect().recv(1000)
        for taken in dealer.hands[1].take():
            taken.close()
        dealer.hands[1].pick_up()  # As the replacement of a process that died with them does.
        connect()
        assert [hand.size for hand in dealer.hands] == [2, 1]


@pytest.mark.parametrize("sent", [b"", b"GET / HT", b"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nab"])
def test_a_client_that_never_finishes_its_request_is_dropped(monkeypatch, sent):
    async def app(scope, receive, send):
        while (await receive())["type"] != "http.disconnect":
            pass

    async def stall():
        closed, (ours, theirs) = asyncio.Event(), socket.socketpair()
        options = {"config": uvicorn.Config(app, log_config=None), "server_state": ServerState(), "app_state": {}}
        with theirs:
            theirs.sendall(sent)
            loop = asyncio.get_running_loop()
            await loop.connect_accepted_socket(lambda: connection.Connection(closed.set, **options), ours)
            await asyncio.wait_for(closed.wait(), 20)
            return theirs.recv(100)

    monkeypatch.setattr(connection, "SENDING_S", 0.2)
    assert asyncio.run(stall()) == b""
