"""Timing commands, and talking to servers on loopback."""

import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CODELOUPE = str(Path(sys.executable).with_name("codeloupe"))
RIPGREP = ["rg", "--no-config", "--no-ignore", "--hidden", "--glob", "!.git"]
SCAN = [*RIPGREP, "-F", "qzxj_nowhere_jxzq"]
"""A literal that is nowhere, so that ripgrep reads everything and prints nothing."""
# Installed programs run from compiled bytecode, so the timed ones must be allowed to write it.
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
_LONG_S = 3
_IDLE_S = 2  # Servers drop a connection that is idle for some seconds.


class Memory(NamedTuple):
    """Bytes, summed over a process and all below it."""

    own: int
    """Resident and not backed by a file: what the system cannot take back."""
    resident: int
    """With the pages of mapped files too, which are the system's cache, counted again for each process."""


class Build(NamedTuple):
    seconds: float
    processor_seconds: float
    peak: Memory
    index_bytes: int


class Server(NamedTuple):
    port: int
    process: psutil.Process


def run(command, **options):
    """Seconds and output. Exit code 1 means only that nothing was found."""
    started = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **{"env": ENV, **options})
    if done.returncode > 1:
        sys.exit(f"{command} failed: {done.stderr.decode(errors='replace')[-500:]}")
    return time.perf_counter() - started, done.stdout


def median_time(command, repeats, **options):
    return statistics.median(run(command, **options)[0] for _ in range(repeats))


def size_of(path):
    files = [path] if path.is_file() else (file for file in path.rglob("*") if file.is_file() and not file.is_symlink())
    return sum(file.stat().st_size for file in files)


def warm(*folders):
    """Reads every file into the system's cache, or the tool that goes first would pay for the disk."""
    run([*SCAN, "--text", "--quiet", *folders])


def memory_of(process):
    own = resident = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                memory = each.memory_info()
                own += memory.rss - getattr(memory, "shared", 0)  # Only Linux tells the two apart.
                resident += memory.rss
    return Memory(own, resident)


def build(command, index, **options):
    """Runs an indexer, sampling the memory of all its processes five times a second."""
    started, used, peak = time.perf_counter(), sum(os.times()[2:4]), Memory(0, 0)
    process = psutil.Popen(command, **{"env": ENV, **_QUIET, **options})
    while process.poll() is None:
        peak = Memory(*map(max, peak, memory_of(process)))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{command} failed with status {process.returncode}")
    return Build(time.perf_counter() - started, sum(os.times()[2:4]) - used, peak, size_of(index))


class Client:
    """One kept-alive connection."""

    def __init__(self, port):
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self._last_used = float("-inf")

    def timed(self, path, body=None):
        """Seconds to the reply's last byte, and the reply."""
        if time.monotonic() - self._last_used > _IDLE_S:
            self._connection.close()
            self._connection.connect()
        started = time.perf_counter()
        self._connection.request("POST" if body else "GET", path, body and json.dumps(body).encode())
        reply = self._connection.getresponse()
        content = reply.read()
        took, self._last_used = time.perf_counter() - started, time.monotonic()
        if reply.status != 200:
            sys.exit(f"{path} {body or ''} gave {reply.status}: {content[:300]}")
        return took, content

    def median(self, path, body=None, *, repeats):
        """After one request to warm up, unless that takes so long that warming is no part of it."""
        if (first := self.timed(path, body)[0]) > _LONG_S:
            return first
        return statistics.median(self.timed(path, body)[0] for _ in range(repeats))


@contextmanager
def background(command):
    """Starts a server, and gives its process once that is idle: each goes on loading after it first answers."""
    process = psutil.Popen(command, env=ENV, **_QUIET)
    try:
        used, before = 0, -1
        while used - before > 0.03:
            time.sleep(1)
            if process.poll() is not None:
                sys.exit(f"{command} ended with status {process.returncode}")
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                before, used = used, sum(sum(each.cpu_times()[:4]) for each in family)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()


@contextmanager
def server(command_for_port):
    """Starts a server on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with background(command_for_port(port)) as process:
        for _ in range(600):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield Server(port, process)


def our_server(index, *options):
    return server(lambda port: [CODELOUPE, "serve", *options, "--index", index, "--port", str(port)])


def percentile_95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]
