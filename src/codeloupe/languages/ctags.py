"""Definitions from Universal Ctags, for the languages that have no reader here.

A process serves many files. It gets their text through a pipe and reads no option file, so nothing in a tree can
change what it does.
"""

import json
import re
import shutil
import subprocess
import threading
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any

from codeloupe._core import KINDS
from codeloupe.languages.model import Deadline, DefinitionRow

_OUR_KINDS = {
    theirs: ours
    for ours, names in {
        "function": "func subroutine subprogram procedure task rpc filter singletonMethod",
        "macro": "define",
        "class": "implementation category",
        "struct": "message structure record",
        "enumerator": "enumConstant literal",
        "interface": "protocol service",
        "type": "typedef subtype",
        "module": "package entity program",
        "field": "member component port",
        "variable": "var global option register net",
        "constant": "const config symbol",
        "section": "chapter subsection subsubsection l4subsection l5subsection title subtitle part menu mainMenu",
    }.items()
    for theirs in names.split()
} | {kind: kind for kind in KINDS if kind != "record"}
# Where Ctags means another thing by a word than it does elsewhere.
_KINDS_BY_LANGUAGE = {("Make", "macro"): "variable", ("Asm", "label"): "function", ("DTS", "label"): "constant"}
_OPTIONS = ("--options=NONE", "--_interactive", "--fields=NnKe", "--extras=-{anonymous}", "--sort=no")


class CtagsError(Exception):
    """Ctags gave no whole answer for one file. The next file gets a fresh process."""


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


class Ctags:
    """One process for each language, started when it is first needed."""

    def __init__(self, program: str) -> None:
        self._program = program
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def close(self) -> None:
        for language in list(self._processes):
            self._stop(language)

    def _stop(self, language: str) -> None:
        with suppress(OSError), self._processes.pop(language) as process:
            process.kill()

    def definitions(self, language: str, text: bytes, timeout_s: float, deadline: Deadline) -> list[DefinitionRow]:
        """`language` is Ctags' own name for it."""
        tags = self._tags(language, text, timeout_s)
        return _locate(tags, language, text, deadline) if tags else []

    def _tags(self, language: str, text: bytes, timeout_s: float) -> list[dict[str, Any]]:
        if language not in self._processes:
            command = [self._program, *_OPTIONS, f"--language-force={language}"]
            try:
                self._processes[language] = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
                )
            except OSError as error:
                raise CtagsError(f"Ctags did not start: {error.strerror}") from error
        process = self._processes[language]
        assert process.stdin and process.stdout
        watchdog = threading.Timer(timeout_s, process.kill)
        watchdog.start()
        try:
            with suppress(OSError):
                process.stdin.write(b'{"command":"generate-tags","filename":"input","size":%d}\n%b' % (len(text), text))
                process.stdin.flush()
            lines: list[bytes] = []
            for line in process.stdout:
                if line.startswith(b'{"_type": "completed"'):
                    tags: list[dict[str, Any]] = json.loads((b"[%b]" % b",".join(lines)).decode(errors="replace"))
                    return tags
                if line.startswith(b'{"_type": "tag"'):
                    lines.append(line)
        finally:
            watchdog.cancel()
        self._stop(language)
        raise CtagsError(f"Ctags failed, or took over {timeout_s:.0f} s")


def _locate(tags: list[dict[str, Any]], language: str, text: bytes, deadline: Deadline) -> list[DefinitionRow]:
    """Ctags gives lines, not columns. A name that is not spelt out on its line was made up, and is dropped."""
    lines = text.split(b"\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    rows: list[DefinitionRow] = []
    ends = [start + len(line.rstrip()) for start, line in zip(starts, lines, strict=False)]
    for tag in tags:
        deadline.check()
        first, name = tag.get("line", 0) - 1, tag.get("name", "").encode(errors="replace")
        if not name or not 0 <= first < len(lines) or (column := _column(lines[first], name)) < 0:
            continue
        last = min(max(first, tag.get("end", 0) - 1), len(lines) - 1)
        theirs = tag.get("kind", "")
        kind = _KINDS_BY_LANGUAGE.get((language, theirs)) or _OUR_KINDS.get(theirs, "other")
        start = starts[first] + column
        rows.append((start, start + len(name), kind, starts[first], ends[last], ends[first], -1, False))
    return rows


def _column(line: bytes, name: bytes) -> int:
    at = line.find(name)
    while at >= 0 and re.search(rb"\w", line[max(at - 1, 0) : at] + line[at + len(name) : at + len(name) + 1]):
        at = line.find(name, at + 1)
    return at
