"""Indexed trees for the tests of `grep`, and ways to run it and ripgrep on them."""

import os
import shutil
import subprocess
import sys
import threading
import tty
from contextlib import suppress

import pytest

from codeloupe.cli.grep import main
from codeloupe.engine import open_engine
from codeloupe.indexing.requests import Request
from codeloupe.indexing.update import Updater

needs_ripgrep = pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep (rg) is not installed")
RIPGREP = ["rg", "--no-config", "--hidden", "--no-ignore-vcs", "--no-ignore-global", "--no-ignore-exclude"]


def build_index(index, *folders, **options):
    Updater(open_engine(str(index)), workers=0).update(Request(sources=[str(each) for each in folders], **options))
    return index


def capture(action, *, terminal=False):
    """Calls `action` with the writing end of a pipe or a terminal, and gives its result and all that it wrote."""
    reading, writing = os.openpty() if terminal else os.pipe()
    if terminal:
        tty.setraw(writing)
    blocks = []

    def drain():
        with suppress(OSError):  # how a terminal says that its other end has closed
            blocks.extend(iter(lambda: os.read(reading, 1 << 16), b""))

    reader = threading.Thread(target=drain)
    reader.start()
    try:
        with open(writing, "w") as stream:
            result = action(stream)
    finally:
        reader.join()
        os.close(reading)
    return result, b"".join(blocks)


def grep(index, *arguments, terminal=False):
    """Standard input is /dev/null, as pytest sets it."""

    def run(stream):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            return main(["--index", str(index), *arguments])

    return capture(run, terminal=terminal)


def ripgrep(*arguments, terminal=False):
    command = [*RIPGREP, "--sort", "path", *arguments]
    return capture(lambda out: subprocess.call(command, stdin=subprocess.DEVNULL, stdout=out), terminal=terminal)
