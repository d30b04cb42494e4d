"""Many clients on one thread, cheap enough to leave the cores to the server."""

import itertools
import json
import re
import selectors
import socket
import time
from typing import NamedTuple

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_CLOSING = re.compile(rb"\r\nconnection: *close\r\n", re.IGNORECASE)
_LAST_CHUNK = b"\r\n0\r\n\r\n"  # JSON holds no raw line break, so this is nowhere else in a body.


class Load(NamedTuple):
    times: list[float]
    seconds: float
    processor_seconds: float
    """The clients' own."""


class _Connection:
    def __init__(self, port, selector):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector = selector
        selector.register(self.socket, selectors.EVENT_READ, self)

    def close(self):
        self._selector.unregister(self.socket)
        self.socket.close()

    def send(self, request):
        self._request, self._reply, self.started = request, bytearray(), time.perf_counter()
        self.socket.sendall(request)

    def receive(self):
        """Reads what has come, and says whether the reply is whole."""
        self._reply += (data := self.socket.recv(1 << 16))
        body_start = self._reply.find(b"\r\n\r\n") + 4
        if data and body_start < 4:
            return False
        if not data or not self._reply.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"{self._request} gave {bytes(self._reply[:600]) or 'no reply'}")
        self.is_last = bool(_CLOSING.search(self._reply, 0, body_start))
        if length := _LENGTH.search(self._reply, 0, body_start):
            return len(self._reply) == body_start + int(length[1])
        return self._reply.endswith(_LAST_CHUNK)


def _encode(port, path, body):
    content = json.dumps(body) if body else ""
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
    return (head + f"Content-Length: {len(content)}\r\n" * bool(body) + "\r\n" + content).encode()


def keep_busy(port, requests, clients, seconds):
    """Goes round `requests`, each a path and a JSON body or `None`. A client asks again as soon as it is answered."""
    pending, times = itertools.cycle([_encode(port, *request) for request in requests]), []
    with selectors.DefaultSelector() as selector:
        started, used = time.perf_counter(), time.process_time()
        for _ in range(clients):
            _Connection(port, selector).send(next(pending))
        while selector.get_map():
            for connection in [key.data for key, _ in selector.select() if key.data.receive()]:
                times.append((now := time.perf_counter()) - connection.started)
                if now - started >= seconds:
                    connection.close()
                elif connection.is_last:
                    connection.close()
                    _Connection(port, selector).send(next(pending))
                else:
                    connection.send(next(pending))
        return Load(times, time.perf_counter() - started, time.process_time() - used)
