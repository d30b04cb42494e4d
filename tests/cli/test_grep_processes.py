"""`grep` as a process: its workers, how it ends, and what it imports."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from cli.grep_trees import build_index, grep
from trees import write_tree

FILES = {f"folder{number % 7}/file{number}.txt": f"line of {number}\n" * 2000 for number in range(60)}
# Forks at once, however little work there is and however few cores.
EAGER = """
import sys
from codeloupe.cli import main
from codeloupe.search.grep import workers
from codeloupe.service import grep
workers._TRIAL_S = workers._WORTH_FORKING_S = -1
workers._PIPE_BYTES = 4096
grep.usable_cores = lambda: 3
{}
sys.exit(main())
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("grep")
    return build_index(root / "index", write_tree(root / "tree", FILES))


def start(index, *arguments, setup=""):
    command = [sys.executable, "-c", EAGER.format(setup), "grep", "--index", str(index), *arguments]
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    )


@pytest.fixture
def running(index):
    """A grep that has begun to print and waits for its reader, with its workers."""
    with start(index, "-n", ".") as process:
        process.stdout.read(1)
        workers = psutil.Process(process.pid).children()
        assert len(workers) == 3
        yield process, workers
        process.kill()


def finish(process):
    errors = process.communicate(timeout=60)[1]
    return process.returncode, errors


@pytest.mark.parametrize("arguments", [["-n", "of 1"], ["--heading", "-m1", "-A1", "[27]$"], ["-q", "7"]])
def test_workers_print_what_one_process_prints(index, arguments):
    with start(index, *arguments) as process:
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output, errors) == (*grep(index, *arguments), b"")


def test_a_closed_pipe_is_quiet_and_leaves_no_worker(running):
    process, workers = running
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait(timeout=60) not in (1, 2)
    assert not any(worker.is_running() for worker in workers)


def test_ctrl_c_is_quiet_and_leaves_no_worker(running):
    process, workers = running
    os.killpg(process.pid, signal.SIGINT)
    code, errors = finish(process)
    assert code in (128 + signal.SIGINT, -signal.SIGINT)
    assert errors.strip() == b""
    assert not any(worker.is_running() for worker in workers)


def test_workers_end_by_themselves_when_grep_is_killed(running):
    process, _ = running
    process.kill()
    # The workers hold these pipes too, so this returns only once all have gone.
    assert finish(process) == (-signal.SIGKILL, b"")


def test_a_killed_worker_is_an_error(running):
    process, workers = running
    workers[1].kill()
    code, errors = finish(process)
    assert code == 2
    assert b"incomplete" in errors


def test_an_error_in_a_worker_is_reported(index):
    damage = "import zstandard, codeloupe.store.files as f; d = f.decompress; f.decompress = lambda data: d(data[:-1])"
    with start(index, "line", setup=damage) as process:
        code, errors = finish(process)
    assert code == 2
    assert b"damaged" in errors
    assert b"Traceback" not in errors


def test_a_plain_search_imports_nothing_dear(index):
    report = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    with start(index, "--no-fresh", "-l", "line", setup=report) as process:
        code, modules = finish(process)
    assert code == 0
    assert not {"argparse", "dataclasses", "numpy", "re2", "rich", "codeloupe.languages"} & {*modules.decode().split()}
    with start(index, "-l", "line", setup=report) as process:
        assert not {"numpy", "pydantic", "codeloupe.languages"} & {*finish(process)[1].decode().split()}
