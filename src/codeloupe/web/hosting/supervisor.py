"""Keeps child processes running. None outlives this process, however it ends."""

import os
import selectors
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from codeloupe.web.hosting.memory import keep_trimming

_STOPS = (signal.SIGINT, signal.SIGTERM)
_SIGNALS = (*_STOPS, signal.SIGCHLD)
_PATIENCE_S = 4.0
"""How long children get to end, before they are killed."""
_ORPHAN_PATIENCE_S = 1.0
# A child that keeps dying is started again after twice the pause each time, up to this.
_LONGEST_PAUSE_S = 30.0


@dataclass
class _Child:
    name: str
    task: Callable[[], None]
    pid: int | None = None
    start_at: float = 0.0
    """When it was started or, if it is not running, when it is due."""
    pause_s: float = 0.0


class Supervisor:
    def __init__(self, tasks: Mapping[str, Callable[[], None]], on_problem: Callable[[str], None]) -> None:
        """A task runs until it gets `KeyboardInterrupt`."""
        self._children = [_Child(name, task) for name, task in tasks.items()]
        self._on_problem = on_problem
        self._is_stopping = False
        # Nothing is sent on this. Children see it end when the last copy of `_alive`, ours, is closed.
        self._alive, self._lifeline = socket.socketpair()
        self._woken, self._waker = socket.socketpair()

    def run(self, listener: socket.socket, on_readable: Callable[[], None]) -> None:
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        before = {number: signal.signal(number, self._note) for number in _SIGNALS}
        try:
            with selectors.PollSelector() as selector:
                selector.register(listener, selectors.EVENT_READ, on_readable)
                selector.register(self._woken, selectors.EVENT_READ, self._bury)
                while not self._is_stopping:
                    for key, _ in selector.select(self._start_due(listener)):
                        key.data()
        finally:
            listener.close()
            self._end_children()
            signal.set_wakeup_fd(-1)
            for number, handler in before.items():
                signal.signal(number, handler)
            for end in (self._alive, self._lifeline, self._woken, self._waker):
                end.close()

    def _note(self, number: int, _: object) -> None:
        self._is_stopping |= number in _STOPS

    def _start_due(self, listener: socket.socket) -> float | None:
        """Gives the time until the next is due."""
        for child in self._children:
            if child.pid is None and child.start_at <= time.monotonic():
                self._start(child, listener)
        return min((child.start_at - time.monotonic() for child in self._children if child.pid is None), default=None)

    def _start(self, child: _Child, listener: socket.socket) -> None:
        sys.stdout.flush()
        child.start_at = time.monotonic()
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # Until the child has handlers of its own.
        try:
            child.pid = os.fork()
            if not child.pid:
                self._be(child, listener)
        except OSError as error:
            self._put_off(child, f"could not be started: {error.strerror}")
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)

    def _be(self, child: _Child, listener: socket.socket) -> NoReturn:
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for number in _STOPS:
                signal.signal(number, _interrupt_once)
            for parents in (listener, self._alive, self._woken, self._waker):
                parents.close()
            threading.Thread(target=_end_with, args=(self._lifeline,), daemon=True).start()
            keep_trimming()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            child.task()
            status = 0
        except KeyboardInterrupt:
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def _bury(self) -> None:
        self._woken.recv(4096)
        for child in self._children:
            if (status := _reap(child)) is not None and not self._is_stopping:
                self._put_off(child, f"was killed by signal {-status}" if status < 0 else f"ended with status {status}")

    def _put_off(self, child: _Child, reason: str) -> None:
        had_settled = time.monotonic() - child.start_at > _LONGEST_PAUSE_S
        child.pause_s = 0 if had_settled else min(2 * child.pause_s or 0.25, _LONGEST_PAUSE_S)
        child.start_at = time.monotonic() + child.pause_s
        with suppress(OSError):  # A full disk may be why it died, and must not end the server.
            self._on_problem(f"{child.name} {reason}; starting it again")

    def _end_children(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            for child in self._children:
                if child.pid:
                    os.kill(child.pid, number)
            give_up = time.monotonic() + _PATIENCE_S
            while time.monotonic() < give_up and [each for each in self._children if each.pid and _reap(each) is None]:
                time.sleep(0.02)


def _reap(child: _Child) -> int | None:
    """The exit status of a child that has just ended."""
    pid, status = os.waitpid(child.pid, os.WNOHANG) if child.pid else (0, 0)
    if not pid:
        return None
    child.pid = None
    return os.waitstatus_to_exitcode(status)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C reaches a child twice: from the terminal, and from its parent."""
    for number in _STOPS:
        signal.signal(number, lambda *_: None)  # Unlike SIG_IGN, this is not passed on to git.
    raise KeyboardInterrupt


def _end_with(lifeline: socket.socket) -> None:
    with suppress(OSError):
        lifeline.recv(1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_ORPHAN_PATIENCE_S)
    os._exit(1)
