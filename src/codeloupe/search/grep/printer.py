"""From a file's lines to the bytes that ripgrep would print for them.

On a terminal, and only there, control characters in files and their names become pictures, and cannot steer it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from codeloupe.search.grep.candidates import Candidate
from codeloupe.search.grep.lines import GrepLine, GrepRequest, count_lines, count_matches, grep_lines, selections
from codeloupe.search.grep.stream import Stream
from codeloupe.text import Span
from codeloupe.text.paths import path_text

_RESET = b"\x1b[0m"
_PATH_COLOR = b"\x1b[35m"
_NUMBER_COLOR = b"\x1b[32m"
_MATCH_COLOR = b"\x1b[1m\x1b[31m"
_GAP = b"--\n"
# Rows are handed on in blocks of this many, so that a huge file is printed as it is searched.
_ROWS_PER_BLOCK = 2000


class Style(NamedTuple):
    """The fields mean what ripgrep's flags of those names do."""

    counts: Literal["lines", "matches"] | None = None
    files: Literal["with", "without"] | None = None
    only_matching: bool = False
    vimgrep: bool = False
    quiet: bool = False
    null: bool = False
    column: bool = False
    line_numbers: bool = False
    with_filename: bool | None = None
    """By default, unless a single file is searched."""
    heading: bool = False
    colored: bool = False
    terminal: bool = False

    @property
    def shows_lines(self) -> bool:
        return not (self.quiet or self.counts or self.files)

    def separator(self, before: int, after: int) -> bytes:
        """What each file's output starts with, given these lines of context. Drop it from the very first."""
        return b"" if not self.shows_lines else b"\n" if self.heading else _GAP if before or after else b""


class Printer:
    def __init__(self, style: Style, request: GrepRequest, *, one_file: bool) -> None:
        self._style = style
        self._request = request
        self._named = not one_file if style.with_filename is None else style.with_filename
        self._context = bool(request.before or request.after)
        self._with_spans = style.colored or style.column or style.only_matching or style.vimgrep
        self._controls = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]|\xc2[\x80-\x9f]") if style.terminal else None
        self._number_format = self._paint(b"%d", _NUMBER_COLOR)
        self._column_format = self._paint(b"%d", b"")
        self._separator = style.separator(request.before, request.after)

    def render(self, candidate: Candidate) -> Iterator[bytes]:
        """The output for one file, in blocks. There is at least one, if only an empty one, when the file counts."""
        if not self._style.shows_lines:
            return self._count(candidate) if self._style.counts and not self._style.quiet else self._name(candidate)
        is_plain = not (self._with_spans or self._context or self._controls)
        if isinstance(candidate.text, Stream):
            blocks = self._plain_lines(candidate) if is_plain else self._lines(candidate, 1)
            return self._until_binary(candidate.path, candidate.text, blocks)
        return self._plain_lines(candidate) if is_plain else self._lines(candidate, _ROWS_PER_BLOCK)

    def _until_binary(self, path: bytes, stream: Stream, blocks: Iterator[bytes]) -> Iterator[bytes]:
        opening, has_match = self._separator, False
        for block in blocks:
            has_match = True
            if stream.nul_offset is not None:
                break
            opening = b""
            yield block
        if has_match and stream.nul_offset is not None:
            name = self._painted_path(path) + b": " if self._named else b""
            yield b'%s%sbinary file matches (found "\\0" byte around offset %d)\n' % (opening, name, stream.nul_offset)

    def _count(self, candidate: Candidate) -> Iterator[bytes]:
        request = self._request
        by_match = self._style.counts == "matches" or self._style.only_matching or request.pattern.multiline
        if total := (count_matches if by_match and not request.invert else count_lines)(candidate.text, request):
            yield b"%s%d\n" % (self._path(candidate, b":") if self._named else b"", total)

    def _name(self, candidate: Candidate) -> Iterator[bytes]:
        if any(selections(candidate.text, self._request)) != (self._style.files == "without"):
            yield b"" if self._style.quiet else self._path(candidate, b"\n")

    def _plain_lines(self, candidate: Candidate) -> Iterator[bytes]:
        """What `_lines` gives when nothing needs spans, in a third of the time: this is what pipes usually get."""
        for at, selection in enumerate(selections(candidate.text, self._request)):
            opening = b"" if at else self._opening(candidate)
            prefix = self._prefix(candidate, b":")
            if self._style.line_numbers:
                row = prefix.replace(b"%", b"%%") + b"%d:%s\n"
                yield opening + b"".join(map(row.__mod__, zip(selection.numbers(), selection.texts(), strict=True)))
            else:
                yield opening + prefix + (b"\n" + prefix).join(selection.texts()) + b"\n"

    def _lines(self, candidate: Candidate, rows_per_block: int) -> Iterator[bytes]:
        rows: list[bytes] = []
        prefixes: dict[bytes, bytes] = {}
        previous = 0
        for line in grep_lines(candidate.text, self._request, with_spans=self._with_spans):
            if not previous:
                rows.append(self._opening(candidate))
                prefixes = {mark: self._prefix(candidate, mark) for mark in (b":", b"-")}
            elif self._context and line.number > previous + 1:
                rows.append(_GAP)
            previous = line.number
            mark = b":" if line.selected else b"-"
            prefix = (
                prefixes[mark] + self._number_format % line.number + mark
                if self._style.line_numbers
                else prefixes[mark]
            )
            for start, text in self._row_texts(line):
                column = self._column_format % (start + 1) + mark if self._style.column and start is not None else b""
                rows.append(b"".join((prefix, column, text, b"\n")))
                if len(rows) >= rows_per_block:
                    yield b"".join(rows)
                    rows.clear()
        if rows:
            yield b"".join(rows)

    def _row_texts(self, line: GrepLine) -> Iterator[tuple[int | None, bytes]]:
        """For each row that a line takes, where its match starts and the text to show."""
        _, text, _, spans = line
        if not spans:
            yield None, self._defuse(text)
        elif self._style.only_matching:
            for start, end in spans:
                part = text[max(start, 0) : end]
                if part or not self._request.pattern.multiline:
                    yield max(start, 0), self._highlight(part, [(0, len(part))])
        elif self._style.vimgrep:
            yield from ((span[0], self._highlight(text, [span])) for span in spans if span[0] >= 0)
        else:
            yield max(spans[0][0], 0), self._highlight(text, spans)

    def _highlight(self, text: bytes, spans: Sequence[Span]) -> bytes:
        if not self._style.colored:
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
        return self._separator + (self._path(candidate, b"\n") if self._named and self._style.heading else b"")

    def _prefix(self, candidate: Candidate, mark: bytes) -> bytes:
        return self._path(candidate, mark) if self._named and not self._style.heading else b""

    def _path(self, candidate: Candidate, ending: bytes) -> bytes:
        return self._painted_path(candidate.path) + (b"\0" if self._style.null else ending)

    def _painted_path(self, path: bytes) -> bytes:
        return self._paint(self._defuse(path_text(path).encode()) if self._controls else path, _PATH_COLOR)

    def _paint(self, text: bytes, color: bytes) -> bytes:
        return _RESET + color + text + _RESET if self._style.colored else text

    def _defuse(self, text: bytes) -> bytes:
        return self._controls.sub(_picture, text) if self._controls else text


def _picture(control: re.Match[bytes]) -> bytes:
    code = ord(control[0].decode())
    return chr(0x2400 + code if code < 32 else 0x2421 if code == 127 else 0xFFFD).encode()
