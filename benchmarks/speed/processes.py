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
# Installed programs run from compiled bytecode, so the timed ones must be allowed to write it.
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
_LONG_S = 3


class Build(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_bytes: int
    index_bytes: int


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


def build(command, index, **options):
    """Runs an indexer, sampling the resident memory of all its processes twice a second."""
    started, used, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(command, **{"env": ENV, **quiet, **options})
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.5)
    if process.returncode:
        sys.exit(f"{command} failed with status {process.returncode}")
    return Build(time.perf_counter() - started, sum(os.times()[2:4]) - used, peak, size_of(index))


class Client:
    """One kept-alive connection."""

    def __init__(self, port):
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)

    def timed(self, path, body=None):
        """Seconds to the reply's last byte, and the reply."""
        started = time.perf_counter()
        self._connection.request("POST" if body else "GET", path, body and json.dumps(body).encode())
        reply = self._connection.getresponse()
        content = reply.read()
        if reply.status != 200:
            sys.exit(f"{path} {body or ''} gave {reply.status}: {content[:300]}")
        return time.perf_counter() - started, content

    def median(self, path, body=None, *, repeats):
        """After one request to warm up, unless that takes so long that warming is no part of it."""
        self._connection.close()  # The server may have dropped it for being idle.
        self._connection.connect()
        if (first := self.timed(path, body)[0]) > _LONG_S:
            return first
        return statistics.median(self.timed(path, body)[0] for _ in range(repeats))


@contextmanager
def server(command_for_port):
    """Starts a server on a free loopback port, and gives the port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(command_for_port(port), env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(600):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        _wait_until_idle(psutil.Process(process.pid))
        yield port
    finally:
        process.terminate()
        process.wait()


def _wait_until_idle(process):
    """Both servers answer at once, and go on loading for some seconds."""
    used, before = 0, -1
    while used - before > 0.05:
        time.sleep(1)
        family = [process, *process.children(recursive=True)]
        before, used = used, sum(sum(each.cpu_times()[:2]) for each in family)


def our_server(index):
    return server(lambda port: [CODELOUPE, "serve", "--no-update", "--index", index, "--port", str(port)])


def percentile_95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]
