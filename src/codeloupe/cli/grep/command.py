"""Running a grep: from arguments to an exit code."""

import os
import stat
import sys
from collections.abc import Generator
from contextlib import closing
from itertools import groupby

from codeloupe.cli.grep.flags import Options, help_text, read_arguments
from codeloupe.errors import QueryError, UsageError
from codeloupe.service import OpenIndex, Service, Version
from codeloupe.service.grep import GrepQuery, Problem, Style, file_types, grep_stream
from codeloupe.text.decoding import argument_text, decode

_STDIN = "-"


def main(argv: list[str]) -> int:
    options = read_arguments(argv)
    if options.show:
        types = sorted(file_types().items()) if options.show == "types" else None
        sys.stdout.write("".join(f"{name}: {meaning}\n" for name, meaning in types) if types else help_text())
        return 0
    paths = options.paths or [_STDIN] * (_STDIN not in options.pattern_files and _is_stdin_readable())
    query, style = _query(options), _style(options, paths)
    found = failed = False
    try:
        with closing(_output(options, query, style, paths)) as output:
            for block in output:
                if isinstance(block, Problem):
                    _warn(block)
                    failed |= block.is_error
                elif options.quiet:
                    return 0
                else:
                    _write(block if found else block.removeprefix(style.separator(query.before, query.after)))
                    found = True
    except QueryError as error:
        hint = error.hint if options.fixed else f"{error.hint} -F searches for exact text."
        raise UsageError(error.message, hint=hint) from None
    return 2 if failed else 0 if found else 1


def _is_stdin_readable() -> bool:
    """As ripgrep decides it: a terminal and /dev/null are devices, and are not searched."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode)


def _is_pipe(path: str) -> bool:
    """Standard input, or a shell's `<(command)`. A named pipe in a source tree may never be written to."""
    return path in (_STDIN, "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))


def _output(
    options: Options, query: GrepQuery, style: Style, paths: list[str]
) -> Generator[bytes | Problem, None, None]:
    for are_pipes, group in groupby(paths, _is_pipe) if paths else [(False, iter(paths))]:
        if are_pipes:
            for path in group:
                is_stdin = path == _STDIN
                with open(0 if is_stdin else path, "rb", buffering=0, closefd=not is_stdin) as pipe:
                    yield from grep_stream(query, style, "<stdin>" if is_stdin else path, pipe)
        else:
            service = Service(OpenIndex(options.index, locations_only=True), fresh=options.fresh)
            yield from service.at(Version(options.branch)).grep.output(query, style, list(group))


def _query(options: Options) -> GrepQuery:
    given = {name: getattr(options, name) for name in GrepQuery._fields}
    from_files = [line for name in options.pattern_files for line in _read_patterns(name)]
    return GrepQuery(**given)._replace(
        patterns=[*map(argument_text, options.patterns), *from_files],
        before=options.before or options.context,
        after=options.after or options.context,
    )


def _read_patterns(name: str) -> list[str]:
    try:
        with open(0 if name == _STDIN else name, "rb", closefd=name != _STDIN) as file:
            text = decode(file.read()).text.decode()
    except OSError as error:
        raise UsageError(f"cannot read patterns from {name}: {error.strerror}") from error
    return text.removesuffix("\n").split("\n") if text else []


def _style(options: Options, paths: list[str]) -> Style:
    """Settles what the flags leave to where the output goes."""
    terminal, vimgrep = sys.stdout.isatty(), options.vimgrep
    column = _choose(options.column, vimgrep)
    takes_color = terminal and os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")
    return Style(
        counts=options.count,
        files=options.files,
        only_matching=options.only_matching,
        vimgrep=vimgrep,
        quiet=options.quiet,
        null=options.null,
        column=column,
        line_numbers=_choose(options.line_numbers, (terminal and paths != [_STDIN]) or column or vimgrep),
        with_filename=_choose(options.with_filename, True) if vimgrep or len(paths) > 1 else options.with_filename,
        heading=_choose(options.heading, terminal) and not vimgrep,
        colored=options.color in ("always", "ansi") or (options.color == "auto" and takes_color and not vimgrep),
        terminal=terminal,
    )


def _choose(given: bool | None, default: bool) -> bool:
    return default if given is None else given


def _write(block: bytes) -> None:
    out = sys.stdout.buffer
    while block:  # under PYTHONUNBUFFERED, Ctrl-Z can cut a write short
        block = block[out.write(block) :]
    out.flush()


def _warn(problem: Problem) -> None:
    from codeloupe.cli.terminal import warn

    warn(problem.message)
    if problem.hint:
        warn(problem.hint, prefix="")
