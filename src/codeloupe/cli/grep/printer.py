"""From a file's lines to the bytes that ripgrep would print for them.

On a terminal, and only there, control characters in files and their names become pictures, and cannot steer it.
"""

import os
import re
from collections.abc import Iterator, Sequence

from codeloupe.cli.grep.flags import Options
from codeloupe.search.grep import Candidate
from codeloupe.search.grep_lines import GrepLine, GrepRequest, count_lines, count_matches, grep_lines, selections
from codeloupe.text import Span
from codeloupe.text.paths import path_text

_RESET = b"\x1b[0m"
_PATH_COLOR = b"\x1b[35m"
_NUMBER_COLOR = b"\x1b[32m"
_MATCH_COLOR = b"\x1b[1m\x1b[31m"
_GAP = b"--\n"
# Rows are handed on in blocks of this many, so that a huge file is printed as it is searched.
_ROWS_PER_BLOCK = 2000


class Printer:
    """Each file's output starts with `separator`, which the caller drops from the very first."""

    def __init__(self, options: Options, request: GrepRequest, *, terminal: bool, one_file: bool) -> None:
        self._options = options
        self._request = request
        self._column = _choose(options.column, options.vimgrep)
        self._numbered = _choose(options.line_numbers, terminal or self._column or options.vimgrep)
        self._named = _choose(options.with_filename, options.vimgrep or not one_file)
        self._heading = _choose(options.heading, terminal) and not options.vimgrep
        self._context = bool(request.before or request.after)
        self._colored = options.color in ("always", "ansi") or (
            options.color == "auto" and terminal and not options.vimgrep and _terminal_takes_color()
        )
        self._per_match = options.only_matching or options.vimgrep
        self._controls = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]|\xc2[\x80-\x9f]") if terminal else None
        self._number_format = self._paint(b"%d", _NUMBER_COLOR)
        self._column_format = self._paint(b"%d", b"")
        shows_lines = not (options.quiet or options.count or options.files)
        self.separator = b"" if not shows_lines else b"\n" if self._heading else _GAP if self._context else b""

    def render(self, candidate: Candidate) -> Iterator[bytes]:
        """The output for one file, in blocks. There is at least one, if only an empty one, when the file counts."""
        options = self._options
        if options.count and not options.quiet:
            return self._count(candidate)
        if options.files or options.quiet:
            return self._name(candidate)
        if self._colored or self._column or self._per_match or self._context or self._controls:
            return self._lines(candidate)
        return self._plain_lines(candidate)

    def _count(self, candidate: Candidate) -> Iterator[bytes]:
        request = self._request
        by_match = self._options.count == "matches" or self._options.only_matching or request.pattern.multiline
        if total := (count_matches if by_match and not request.invert else count_lines)(candidate.file, request):
            yield b"%s%d\n" % (self._path(candidate, b":") if self._named else b"", total)

    def _name(self, candidate: Candidate) -> Iterator[bytes]:
        if any(selections(candidate.file, self._request)) != (self._options.files == "without"):
            yield b"" if self._options.quiet else self._path(candidate, b"\n")

    def _plain_lines(self, candidate: Candidate) -> Iterator[bytes]:
        """What `_lines` gives when nothing needs spans, in a third of the time: this is what pipes usually get."""
        for at, selection in enumerate(selections(candidate.file, self._request)):
            opening = b"" if at else self._opening(candidate)
            prefix = self._prefix(candidate, b":")
            if self._numbered:
                row = prefix.replace(b"%", b"%%") + b"%d:%s\n"
                yield opening + b"".join(map(row.__mod__, zip(selection.numbers(), selection.texts(), strict=True)))
            else:
                yield opening + prefix + (b"\n" + prefix).join(selection.texts()) + b"\n"

    def _lines(self, candidate: Candidate) -> Iterator[bytes]:
        rows: list[bytes] = []
        prefixes: dict[bytes, bytes] = {}
        previous = 0
        with_spans = self._colored or self._column or self._per_match
        for line in grep_lines(candidate.file, self._request, with_spans=with_spans):
            if not previous:
                rows.append(self._opening(candidate))
                prefixes = {mark: self._prefix(candidate, mark) for mark in (b":", b"-")}
            elif self._context and line.number > previous + 1:
                rows.append(_GAP)
            previous = line.number
            mark = b":" if line.selected else b"-"
            prefix = prefixes[mark] + self._number_format % line.number + mark if self._numbered else prefixes[mark]
            for start, text in self._row_texts(line):
                column = self._column_format % (start + 1) + mark if self._column and start is not None else b""
                rows.append(b"".join((prefix, column, text, b"\n")))
                if len(rows) >= _ROWS_PER_BLOCK:
                    yield b"".join(rows)
                    rows.clear()
        if rows:
            yield b"".join(rows)

    def _row_texts(self, line: GrepLine) -> Iterator[tuple[int | None, bytes]]:
        """For each row that a line takes, where its match starts and the text to show."""
        _, text, _, spans = line
        if not spans:
            yield None, self._defuse(text)
        elif self._options.only_matching:
            for start, end in spans:
                part = text[max(start, 0) : end]
                if part or not self._request.pattern.multiline:
                    yield max(start, 0), self._highlight(part, [(0, len(part))])
        elif self._options.vimgrep:
            yield from ((span[0], self._highlight(text, [span])) for span in spans if span[0] >= 0)
        else:
            yield max(spans[0][0], 0), self._highlight(text, spans)

    def _highlight(self, text: bytes, spans: Sequence[Span]) -> bytes:
        if not self._colored:
            return self._defuse(text)
        parts: list[bytes] = []
        done = 0
        for start, end in spans:
            start, end = max(start, 0), min(end, len(text))
            if start >= end:
                continue
            if parts and start == done:
                parts.pop()  # matches that touch are painted as one
            else:
                parts += (self._defuse(text[done:start]), _RESET, _MATCH_COLOR)
            parts += (self._defuse(text[start:end]), _RESET)
            done = end
        parts.append(self._defuse(text[done:]))
        return b"".join(parts)

    def _opening(self, candidate: Candidate) -> bytes:
        return self.separator + (self._path(candidate, b"\n") if self._named and self._heading else b"")

    def _prefix(self, candidate: Candidate, mark: bytes) -> bytes:
        return self._path(candidate, mark) if self._named and not self._heading else b""

    def _path(self, candidate: Candidate, ending: bytes) -> bytes:
        path = self._defuse(path_text(candidate.path).encode()) if self._controls else candidate.path
        return self._paint(path, _PATH_COLOR) + (b"\0" if self._options.null else ending)

    def _paint(self, text: bytes, color: bytes) -> bytes:
        return _RESET + color + text + _RESET if self._colored else text

    def _defuse(self, text: bytes) -> bytes:
        return self._controls.sub(_picture, text) if self._controls else text


def _picture(control: re.Match[bytes]) -> bytes:
    from codeloupe.cli.terminal import visible

    return visible(control[0].decode()).encode()


def _choose(asked: bool | None, default: bool) -> bool:
    return default if asked is None else asked


def _terminal_takes_color() -> bool:
    return os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")
