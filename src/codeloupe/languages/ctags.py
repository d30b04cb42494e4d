"""Definitions from Universal Ctags, for the languages that have no reader here.

One process serves many files. It gets their text through a pipe and reads no option file, so nothing in a tree can
change what it does.
"""

import shutil
import subprocess
from functools import cache


@cache
def find_ctags() -> str | None:
    """A Universal Ctags on PATH that can take files through a pipe."""
    for program in filter(None, map(shutil.which, ("ctags", "ctags-universal", "universal-ctags", "uctags"))):
        try:
            answer = subprocess.run([program, "--options=NONE", "--version"], capture_output=True, timeout=10).stdout
        except (OSError, subprocess.TimeoutExpired):
            continue
        if b"Universal Ctags" in answer and b"+interactive" in answer:
            return program
    return None
