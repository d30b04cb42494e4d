"""The program in which ast-grep parses and matches files for `syntax`.

The library holds the GIL, cannot be cancelled, and takes minutes over some short files. A process can be stopped, and
its crash harms nobody. It imports nothing of ours, so that it starts quickly.
"""

import pickle
import signal
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

from ast_grep_py import Rule, SgRoot

_Span: TypeAlias = tuple[int, int]
Found: TypeAlias = tuple[_Span, list[tuple[str, _Span | None]]]
"""A match, and what each variable stands for. Offsets count bytes. A `$$$LIST` of no nodes has no place."""


def find(text: bytes, grammar: str, rules: list[Rule], variables: Sequence[str]) -> list[Found]:
    """The nodes that fit any of `rules`, nested ones too."""
    source = text.decode()
    found: list[Found] = []
    for match in SgRoot(source, grammar).root().find_all(any=rules):
        bound: list[tuple[str, _Span | None]] = []
        for variable in variables:
            name = variable.lstrip("$")
            if variable.startswith("$$$"):
                nodes = match.get_multiple_matches(name)
                bound.append((variable, (nodes[0].range().start.index, nodes[-1].range().end.index) if nodes else None))
            elif node := match.get_match(name):
                bound.append((variable, (node.range().start.index, node.range().end.index)))
        found.append(((match.range().start.index, match.range().end.index), bound))
    return found if len(source) == len(text) else _in_bytes(source, found)


def _in_bytes(source: str, found: list[Found]) -> list[Found]:
    """The library counts characters."""
    spans = [span for whole, bound in found for span in (whole, *(place for _, place in bound)) if span]
    byte = {0: 0}
    for before, offset in pairwise([0, *sorted({offset for span in spans for offset in span})]):
        byte[offset] = byte[before] + len(source[before:offset].encode())
    return [
        ((byte[start], byte[end]), [(name, place and (byte[place[0]], byte[place[1]])) for name, place in bound])
        for (start, end), bound in found
    ]


def main() -> None:
    """Answers until its input ends. Out of time it dies: of SIGALRM at the deadline, of SIGPROF at the file's limit."""
    for number in (signal.SIGALRM, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        timeout_s, processor_s, question = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_REAL, timeout_s or 0)
        signal.setitimer(signal.ITIMER_PROF, processor_s)
        found = find(*question)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(found, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
