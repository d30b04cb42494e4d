"""Hands each new connection to the process that has fewest.

Left to accept for themselves, one process often takes a whole burst, and clients that keep their connections then
leave the other cores idle.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress

from codeloupe.web.lanes import RETRY_AFTER_S
from codeloupe.web.sharing import shared_counters

MOST_CONNECTIONS = 1000
"""For each process."""

_DEALT, _TAKEN, _CLOSED = range(3)
_BUSY = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: %d\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
_PAUSE_S = 0.05


class Hand:
    """One process's connections. It outlasts the process, so that its replacement gets those that were waiting."""

    def __init__(self) -> None:
        self._outbox, self.inbox = socket.socketpair(type=socket.SOCK_STREAM)
        self._outbox.setblocking(False)
        self.inbox.setblocking(False)
        self._counts = shared_counters(3)

    @property
    def size(self) -> int:
        return self._counts[_DEALT] - self._counts[_CLOSED]

    def give(self, connection: socket.socket) -> bool:
        try:
            socket.send_fds(self._outbox, [b"."], [connection.fileno()])
        except OSError:
            return False
        self._counts[_DEALT] += 1
        return True

    def pick_up(self) -> None:
        """Whatever an earlier process had open was closed with it."""
        self._counts[_CLOSED] = self._counts[_TAKEN]

    def take(self) -> Iterator[socket.socket]:
        with suppress(BlockingIOError):
            while (received := socket.recv_fds(self.inbox, 1, 1))[0]:
                self._counts[_TAKEN] += 1
                if received[1]:
                    connection = socket.socket(fileno=received[1][0])
                    connection.set_inheritable(False)
                    yield connection
                else:  # There was no file handle left for it.
                    self.note_closed()

    def note_closed(self) -> None:
        self._counts[_CLOSED] += 1


class Dealer:
    def __init__(self, listener: socket.socket, processes: int) -> None:
        listener.setblocking(False)
        self._listener = listener
        self.hands = [Hand() for _ in range(processes)]
        self._turns = list(self.hands)

    def deal(self) -> None:
        try:
            connection, _ = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError:  # The system is out of handles or memory. The connection waits.
            time.sleep(_PAUSE_S)
            return
        with connection, suppress(OSError):
            for hand in sorted(self._turns, key=lambda hand: hand.size):
                if hand.size < MOST_CONNECTIONS and hand.give(connection):
                    self._turns.append(self._turns.pop(self._turns.index(hand)))  # Equals take turns.
                    return
            connection.setblocking(False)
            with suppress(BlockingIOError):
                connection.recv(1 << 16)  # Closing on an unread request would reset the connection.
            connection.send(_BUSY % RETRY_AFTER_S)
