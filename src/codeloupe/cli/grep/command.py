"""Running a grep: from arguments to an exit code."""

import sys
from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

from codeloupe.cli.grep.flags import Options, help_text, read_arguments
from codeloupe.cli.grep.printer import Printer
from codeloupe.cli.grep.workers import render_all, usable_cores
from codeloupe.errors import NotFoundError, QueryError, UsageError
from codeloupe.patterns import Pattern, compile_pattern
from codeloupe.search.grep import Scope, default_scopes, find_candidates, named_scopes, oversize_paths
from codeloupe.search.grep_lines import GrepRequest
from codeloupe.store.handle import Handle
from codeloupe.store.reader import Reader
from codeloupe.text.decoding import decode
from codeloupe.text.paths import path_text

if TYPE_CHECKING:
    from codeloupe.search.fresh import Fresh
    from codeloupe.search.grep_filter import FileFilter

_SHOWN_PATTERN_CHARACTERS = 60


def main(argv: list[str]) -> int:
    options = read_arguments(argv)
    if options.show:
        sys.stdout.write(help_text() if options.show == "help" else _type_list())
        return 0
    before, after = options.before or options.context, options.after or options.context
    request = GrepRequest(_pattern(options), options.invert, options.max_count, before, after)
    file_filter = _file_filter(options)
    handle = Handle(options.index, locations_only=True)
    if options.fresh and options.branch:
        raise UsageError("--fresh reads the work tree, so it cannot go with --branch")
    reader, fresh = handle.reader().on_branch(options.branch), None
    if options.fresh:
        from codeloupe.search.fresh import Fresh

        fresh = Fresh(reader, handle.engine.folder, _warn)
    scopes, all_found = _scopes(reader, options.paths, fresh)
    if oversize := [path for scope in scopes for path in oversize_paths(reader, scope, file_filter, fresh)]:
        others = f" and {len(oversize) - 1:,} more" if len(oversize) > 1 else ""
        _warn(f"not searched, being over the index's --max-file-size: {path_text(oversize[0])}{others}")
    terminal = sys.stdout.isatty()
    one_file = len(options.paths) == 1 and all(scope.is_file for scope in scopes)
    printer = Printer(options, request, terminal=terminal, one_file=one_file)
    need = None if options.files == "without" and not options.count else request.need
    cores = usable_cores() if handle.engine.survives_fork else 1

    def blocks() -> Generator[bytes, None, None]:
        for scope in scopes:
            yield from render_all(find_candidates(reader, scope, need, file_filter, fresh), printer.render, cores)

    found = False
    with closing(blocks()) as output:
        for block in output:
            if options.quiet:
                return 0
            _write(block if found else block.removeprefix(printer.separator))
            found = True
    return 2 if not all_found else 0 if found else 1


def _write(block: bytes) -> None:
    out = sys.stdout.buffer
    while block:  # under PYTHONUNBUFFERED, Ctrl-Z can cut a write short
        block = block[out.write(block) :]
    out.flush()


def _pattern(options: Options) -> Pattern:
    sources = options.patterns + [line for name in options.pattern_files for line in _read_patterns(name)]

    def compiled(sources: list[str]) -> Pattern:
        return compile_pattern(
            sources,
            fixed=options.fixed,
            ignore_case=options.case == "ignore",
            smart_case=options.case == "smart",
            whole_word=options.bounds == "word",
            whole_line=options.bounds == "line",
            multiline=options.multiline,
        )

    try:
        return compiled(sources)
    except QueryError:
        for source in sources:
            try:
                compiled([source])
            except QueryError as error:
                shown = source if len(source) <= _SHOWN_PATTERN_CHARACTERS else source[:_SHOWN_PATTERN_CHARACTERS] + "…"
                place = f" at character {error.span[0] + 1}" if error.span else ""
                hint = error.hint if options.fixed else f"{error.hint} -F searches for exact text."
                raise UsageError(f"bad pattern '{shown}'{place}: {error.message}", hint=hint) from None
        raise


def _read_patterns(name: str) -> list[str]:
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            text = decode(file.read()).text.decode()
    except OSError as error:
        raise UsageError(f"cannot read patterns from {name}: {error.strerror}") from error
    return text.removesuffix("\n").split("\n") if text else []


def _file_filter(options: Options) -> "FileFilter | None":
    if not (options.globs or options.types):
        return None
    from codeloupe.search.grep_filter import FileFilter, TypeChoice

    return FileFilter(options.globs, [TypeChoice(*choice) for choice in options.types])


def _scopes(reader: Reader, paths: list[str], fresh: "Fresh | None") -> tuple[list[Scope], bool]:
    """What to search, and whether every path was found. As in ripgrep, one bad path does not stop the others."""
    if not paths:
        return default_scopes(reader, fresh), True
    scopes: list[Scope] = []
    all_found = True
    for path in paths:
        try:
            scopes += named_scopes(reader, path, fresh)
        except NotFoundError as error:
            if len(paths) == 1:
                raise
            _warn(error.message)
            all_found = False
    return scopes, all_found


def _warn(message: str) -> None:
    from codeloupe.cli.terminal import warn

    warn(message)


def _type_list() -> str:
    from codeloupe.languages.registry import LANGUAGES
    from codeloupe.search.grep_types import TYPE_GLOBS

    types = {language.name: "files indexed as this language" for language in LANGUAGES}
    types |= {name: ", ".join(globs.split()) for name, globs in TYPE_GLOBS.items()}
    return "".join(f"{name}: {meaning}\n" for name, meaning in sorted(types.items()))
