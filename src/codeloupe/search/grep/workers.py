"""Spreading a long grep over all cores, with output in the same order as from one.

Reading a record costs interpreter time, so threads would not help. A search starts in this process. Once it is clear
that the rest is worth it, workers are forked and take the batches of files in turn. Each sends its output down a pipe
of its own, and the pipes are read in the same turns. A worker ends when its pipe closes, so none outlives this process.
"""

import os
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import BinaryIO, NoReturn

from codeloupe.errors import CodeloupeError
from codeloupe.search.grep.candidates import Candidate, Candidates

Render = Callable[[Candidate], Iterator[bytes]]

# Forking and reaping take about 5 ms. The first files run cold, so a forecast waits until a few have been read.
_TRIAL_S = 0.005
_WORTH_FORKING_S = 0.04
# Small batches even out the work and bring output early; each costs a write and a wake-up.
_MAX_BATCH_FILES = 64
_MIN_BATCHES_PER_WORKER = 8
# A worker can run this far ahead of the one whose turn it is. It is the most that Linux grants by default.
_PIPE_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 16

# A frame is a kind, a length in 8 bytes, and that many bytes.
_OUTPUT, _END_OF_BATCH, _ERROR = b"o", b"b", b"e"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def render_all(candidates: Candidates, render: Render, cores: int) -> Generator[bytes, None, None]:
    """The blocks of every candidate, in order. Close the generator to stop early."""
    if cores == 1:
        for candidate in candidates.take():
            yield from render(candidate)
        return
    started = time.process_time()
    for done in range(candidates.total):
        left = candidates.total - done
        spent = time.process_time() - started
        if left > 1 and spent > _TRIAL_S and spent * left > _WORTH_FORKING_S * done:
            yield from render_forked(candidates, left, render, min(cores, left))
            return
        for candidate in candidates.take(1):
            yield from render(candidate)


def render_forked(candidates: Candidates, left: int, render: Render, workers: int) -> Generator[bytes, None, None]:
    """The blocks of the `left` candidates that remain, from this many workers."""
    import signal

    batch_files = max(1, min(_MAX_BATCH_FILES, left // (workers * _MIN_BATCHES_PER_WORKER)))
    batches = -(-left // batch_files)
    pipes: list[BinaryIO] = []
    pids: list[int] = []
    # Ctrl-C waits until each worker is on the list, and stays blocked in the workers, which are ended from here.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        try:
            for worker in range(workers):
                reading, writing = _open_pipe()
                pipes.append(reading)
                with writing:
                    if pid := os.fork():
                        pids.append(pid)
                    else:
                        turns = range(worker, batches, workers)
                        _work(_share(candidates, turns, batch_files), render, writing, pipes)
        except OSError as error:
            raise CodeloupeError(f"cannot start a search process: {error.strerror}") from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for batch in range(batches):
            yield from _receive_batch(pipes[batch % workers])
    finally:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pipe in pipes:
            pipe.close()
        for pid in pids:
            with suppress(ChildProcessError):  # already reaped, if our parent left SIGCHLD ignored
                os.waitpid(pid, 0)


def _open_pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # over the user's quota, the usual size will do
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return open(reading, "rb"), open(writing, "wb", buffering=_BLOCK_BYTES)


def _share(candidates: Candidates, turns: range, batch_files: int) -> Iterator[Iterator[Candidate]]:
    passed = 0
    for batch in turns:
        candidates.skip((batch - passed) * batch_files)
        yield candidates.take(batch_files)
        passed = batch + 1


def _work(batches: Iterator[Iterator[Candidate]], render: Render, pipe: BinaryIO, others: list[BinaryIO]) -> NoReturn:
    """A worker's whole life. It never returns into its parent's code, nor flushes its parent's buffers."""
    try:
        for inherited in others:
            inherited.close()
        for batch in batches:
            for block in _joined(block for candidate in batch for block in render(candidate)):
                _send(pipe, _OUTPUT, block)
            _send(pipe, _END_OF_BATCH, b"")
            pipe.flush()
    except Exception as error:
        message, hint = (error.message, error.hint) if isinstance(error, CodeloupeError) else (repr(error), None)
        _send(pipe, _ERROR, f"{message}\0{hint or ''}".encode(errors="replace"))
        pipe.flush()
    finally:
        os._exit(0)


def _joined(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Each block costs the parent a write, and most are one line."""
    waiting, size = [], 0
    try:
        for block in blocks:
            waiting.append(block)
            if (size := size + len(block)) >= _BLOCK_BYTES:
                yield b"".join(waiting)
                waiting, size = [], 0
    except Exception:
        yield from waiting
        raise
    if waiting:
        yield b"".join(waiting)


def _send(pipe: BinaryIO, kind: bytes, payload: bytes) -> None:
    pipe.write(kind + len(payload).to_bytes(8))
    pipe.write(payload)


def _receive_batch(pipe: BinaryIO) -> Iterator[bytes]:
    while len(header := pipe.read(9)) == 9:
        kind, length = header[:1], int.from_bytes(header[1:])
        if kind == _END_OF_BATCH:
            return
        if len(payload := pipe.read(length)) < length:
            break
        if kind == _ERROR:
            message, _, hint = payload.decode().rpartition("\0")
            raise CodeloupeError(message, hint=hint or None)
        yield payload
    raise CodeloupeError("a search process was killed, so the output is incomplete", hint="Memory may have run out.")
