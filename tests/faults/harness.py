"""Runs the real command where it can be hurt. `make test-long` sets `IS_LONG`, for many more rounds."""

import ctypes
import os
import random
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil

from codeloupe import Index, NotFoundError
from codeloupe.engine.plan import EVERYTHING
from codeloupe.indexing.maintenance.check import check_index

IS_LONG = bool(os.environ.get("CODELOUPE_TESTS_LONG"))

# The command as it is, but for commits that come so often that a small tree has many.
_HURRIED = """
import sys
from codeloupe.indexing.pipeline import pool
from codeloupe.indexing.pipeline import project_writer
project_writer._FIRST_COMMIT_S, project_writer._COMMIT_GROWTH, pool._BYTES_PER_WORKER = 0.03, 1, 1000
from codeloupe.cli import main
sys.exit(main())
"""
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 24, 1, 2


def sources(count, seed=0, functions=30):
    rng = random.Random(seed)

    def function():
        name, callee = (f"name_{rng.getrandbits(32):x}" for _ in range(2))
        return f"int {name}(int size)\n{{\n\treturn {callee}(size) + {rng.getrandbits(40)}; /* common */\n}}\n"

    return {f"part{n % 7}/file{n}.c": "".join(function() for _ in range(functions)) for n in range(count)}


class Run:
    """A command under way. Whatever it starts inherits a mark, by which strays are found."""

    def __init__(self, index, *args, **options):
        self._mark = uuid.uuid4().hex
        self.scratch = index.with_name(f"scratch-{self._mark}")
        self.scratch.mkdir()
        env = {**os.environ, "CODELOUPE_INDEX": str(index), "TMPDIR": str(self.scratch), "RUN_MARK": self._mark}
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        self.process = psutil.Popen([sys.executable, "-c", _HURRIED, *map(str, args)], env=env, **pipes, **options)

    def finish(self):
        errors = self.process.communicate(timeout=300)[1]
        until(lambda: not self._family())
        assert list(self.scratch.iterdir()) == []
        return self.process.returncode, errors

    def _family(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("RUN_MARK") == self._mark:
                    found.append(process)
        return found


def until(condition, timeout_s=60):
    give_up = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.005)
    return value


def files_in(index):
    """What a reader sees, which must be sound. Empty before the first commit."""
    handle = Index(index)._index.handle
    try:
        reader = handle.reader()
    except NotFoundError:
        return {}
    assert check_index(handle.engine, lambda _: None).is_sound
    files = [(f"{file.info.project}/{file.info.path}", file) for file in reader.find(EVERYTHING).files]
    found = {name: (file.text(), list(file.symbols().definitions())) for name, file in files}
    assert len(found) == len(files) == Index(index).search("common", fresh=False).total
    return found


def count_in(index):
    try:
        return sum(project.files for project in Index(index)._index.handle.reader().projects.values())
    except NotFoundError:
        return 0


def obey_permissions():
    """For `preexec_fn`: makes root as bound by a file's mode as any owner is."""
    if os.geteuid() == 0:
        for capability in (_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH):
            assert ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0
