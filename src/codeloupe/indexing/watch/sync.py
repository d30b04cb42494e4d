"""How a question learns from a running follower that the index is up to date, and so avoids a walk.

The follower listens on a unix socket in Linux's abstract namespace, which needs no file and ends with its process.
To connect is to ask. The follower sends one byte at once, drains its watcher, and waits until the index holds every
change that it has seen by then. It then sends a token for each project that is up to date, and closes the connection.
Anyone on the machine may ask: nothing is read from the asker, and a token is a hash.
"""

import os
import socket
import struct
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

from codeloupe.engine.protocol import Engine
from codeloupe.store.handle import Handle
from codeloupe.store.projects import Project, settings_of
from codeloupe.store.reader import Reader
from codeloupe.store.terms import digest

LONGEST_WAIT_S = 10.0
"""Once a change has been pending this long, the follower stops holding answers back for it."""

Answer: TypeAlias = Callable[[Iterable[str]], None]

_GREETING_S = 1.0
_PEER = struct.Struct("3i")


def token(project: Project) -> str:
    """Changes if another process gives the project other settings, or starts to rebuild it."""
    return digest(repr((settings_of(project), project.updated_at is None)))


def synced_reader(handle: Handle) -> tuple[Reader, list[str]]:
    """The index once any follower has caught up, and the projects whose folders may still differ from it."""
    tokens, reader = synced_tokens(handle.engine), handle.reader()
    return reader, [name for name, each in _tokens(reader).items() if each not in tokens]


@lru_cache(1)
def _tokens(reader: Reader) -> dict[str, str]:
    """A mirror is as fresh as its last fetch, and needs none."""
    return {name: token(project) for name, project in reader.projects.items() if not project.url}


def synced_tokens(engine: Engine) -> set[str]:
    """Those of the projects whose every earlier change is now in the index. Empty if no follower answers."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_GREETING_S)
        connection.connect(_address(engine))
        # Anyone can take a name in the abstract namespace, and so could pass off a stale index as up to date.
        _, user, _ = _PEER.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size))
        if (user in (0, os.geteuid()) or user == os.stat(engine.folder).st_uid) and connection.recv(1):
            connection.settimeout(LONGEST_WAIT_S + _GREETING_S)
            return set(b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode().split())
    return set()


def listen(engine: Engine) -> socket.socket | None:
    """`None` while another follower of this index listens, and on systems other than Linux."""
    with suppress(OSError):
        return socket.create_server(_address(engine), family=socket.AF_UNIX) if sys.platform == "linux" else None
    return None


def accept(listener: socket.socket) -> Answer:
    """Takes the next request, and gives the function that answers it with tokens."""
    connection, _ = listener.accept()
    connection.setblocking(False)
    with suppress(OSError):
        connection.send(b" ")

    def answer(tokens: Iterable[str]) -> None:
        with connection, suppress(OSError):  # The asker has gone, or does not read.
            connection.sendall(" ".join(tokens).encode())

    return answer


def _address(engine: Engine) -> str:
    return f"\0codeloupe-{digest(os.path.realpath(engine.folder))}"
