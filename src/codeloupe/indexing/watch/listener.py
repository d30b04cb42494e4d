"""The follower's side of the exchange that `sync` describes."""

import os
import socket
import struct
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

from codeloupe.engine.protocol import Engine
from codeloupe.indexing.watch.sync import address

_PEER = struct.Struct("3i")


def listen(engine: Engine) -> socket.socket | None:
    """`None` while another follower of this index listens, and on systems other than Linux."""
    with suppress(OSError):
        return socket.create_server(f"\0{address(engine)}", family=socket.AF_UNIX) if sys.platform == "linux" else None
    return None


class Request:
    def __init__(self, listener: socket.socket) -> None:
        """Takes the next request, and greets its asker."""
        self._connection, _ = listener.accept()
        self._connection.setblocking(False)
        with suppress(OSError):
            self._connection.send(b" ")

    def answer(self, tokens: Iterable[str], lease: Sequence[int]) -> None:
        with self._connection as connection, suppress(OSError):  # The asker has gone, or does not read.
            _, user, _ = _PEER.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size))
            # Whoever has the watcher's queue can read the names of changed files, and take events away.
            if lease and user == os.geteuid():
                socket.send_fds(connection, [b" "], lease)
            connection.sendall(" ".join(tokens).encode())


class Leases:
    """All that are granted between two revocations share one pipe. Not to be shared between threads."""

    def __init__(self) -> None:
        self._pipe: tuple[int, int] | None = None

    def grant(self, queue: int) -> list[int]:
        """The descriptors to send: the watcher's `queue`, and then the pipe. Empty if no pipe can be made."""
        with suppress(OSError):
            self._pipe = self._pipe or os.pipe()
        return [queue, self._pipe[0]] if self._pipe else []

    def revoke(self) -> None:
        if self._pipe:
            # Closing is not enough: a child that is being started has the pipe too, until it runs its program.
            os.write(self._pipe[1], b" ")
            for descriptor in self._pipe:
                os.close(descriptor)
            self._pipe = None
