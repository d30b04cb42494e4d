"""The flags of `grep`: one table, which gives both the reading of arguments and the help.

As in ripgrep, short flags combine (`-inA2`), a value may follow directly or after `=`, flags may stand anywhere before
`--`, and of two that disagree the later wins. argparse is not used: importing it takes as long as a typical search.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from codeloupe.errors import UsageError

USAGE = "codeloupe grep [FLAGS] PATTERN [PATH...]"


class Options:
    """What the arguments asked for. None leaves the choice to where the output goes."""

    case: Literal["sensitive", "ignore", "smart"] = "sensitive"
    bounds: Literal["word", "line"] | None = None
    fixed = invert = multiline = False
    max_count: int | None = None
    before = after = context = 0
    count: Literal["lines", "matches"] | None = None
    files: Literal["with", "without"] | None = None
    only_matching = quiet = null = vimgrep = False
    line_numbers: bool | None = None
    column: bool | None = None
    heading: bool | None = None
    with_filename: bool | None = None
    color = "auto"
    index: str | None = None
    branch: str | None = None
    fresh = True
    show: Literal["help", "types"] | None = None

    def __init__(self) -> None:
        self.patterns: list[str] = []
        self.pattern_files: list[str] = []
        self.paths: list[str] = []
        self.globs: list[str] = []
        self.types: list[tuple[str, bool]] = []


class Flag:
    """`names` is as the help shows it. `sets` is what the flag does to the options; `...` stands for its value."""

    __slots__ = ("help", "names", "sets", "value_name")

    def __init__(self, names: str, help: str, **sets: object) -> None:
        words = names.split()
        self.names = [word for word in words if word.startswith("-")]
        self.value_name = "" if words[-1].startswith("-") else words[-1]
        self.help = help
        self.sets = sets


FLAGS = {
    "Matching": (
        Flag("-e --regexp PATTERN", "A pattern; may be repeated, and may start with a dash", patterns=...),
        Flag("-f --file FILE", "Read patterns from FILE, one a line; - is standard input", pattern_files=...),
        Flag("-F --fixed-strings", "Patterns are exact text, not regexes", fixed=True),
        Flag("-i --ignore-case", "Ignore case", case="ignore"),
        Flag("-s --case-sensitive", "Respect case (the default)", case="sensitive"),
        Flag("-S --smart-case", "Ignore case unless a pattern holds a capital", case="smart"),
        Flag("-w --word-regexp", "Match whole words", bounds="word"),
        Flag("-x --line-regexp", "Match whole lines", bounds="line"),
        Flag("-v --invert-match", "Select the lines that do not match", invert=True),
        Flag("-U --multiline", "Let a match cross lines", multiline=True),
        Flag("-m --max-count NUM", "Stop after NUM lines in each file", max_count=...),
    ),
    "Files": (
        Flag("-g --glob GLOB", "Search only these files, or with ! in front, not these", globs=...),
        Flag("-t --type TYPE", "Search only files of this type", types=True),
        Flag("-T --type-not TYPE", "Leave out files of this type", types=False),
        Flag("--type-list", "List the types", show="types"),
        Flag("--fresh", "Search the files as they are now (the default)", fresh=True),
        Flag("--no-fresh", "Search the index as it stands, without looking for changes", fresh=False),
        Flag("--branch NAME", "Search this indexed branch or tag, not the work tree", branch=...),
        Flag("--index DIR", "The index; by default $CODELOUPE_INDEX, or the user's own", index=...),
    ),
    "Output": (
        Flag("-n --line-number", "Show line numbers (the default on a terminal)", line_numbers=True),
        Flag("-N --no-line-number", "Hide line numbers", line_numbers=False),
        Flag("--column", "Show the first match's column, in bytes from 1", column=True),
        Flag("-H --with-filename", "Show paths (the default, unless PATH is one file)", with_filename=True),
        Flag("-I --no-filename", "Hide paths", with_filename=False),
        Flag("--heading", "Show each path once, above its lines (the default on a terminal)", heading=True),
        Flag("--no-heading", "Show the path on each line", heading=False),
        Flag("-A --after-context NUM", "Show NUM lines after each match", after=..., context=0),
        Flag("-B --before-context NUM", "Show NUM lines before each match", before=..., context=0),
        Flag("-C --context NUM", "Show NUM lines before and after each match", context=..., before=0, after=0),
        Flag("-o --only-matching", "Show each match by itself", only_matching=True),
        Flag("--vimgrep", "Show PATH:LINE:COLUMN:TEXT for each match", vimgrep=True),
        Flag("-l --files-with-matches", "Show only the paths of files that match", files="with"),
        Flag("--files-without-match", "Show only the paths of files that do not", files="without"),
        Flag("-c --count", "Show how many lines match in each file", count="lines"),
        Flag("--count-matches", "Show how many matches each file has", count="matches"),
        Flag("-q --quiet", "Show nothing, and stop at the first match", quiet=True),
        Flag("-0 --null", "End each path with a NUL byte", null=True),
        Flag("--color WHEN", "never, auto (the default), always or ansi", color=...),
        Flag("-p --pretty", "The same as --color always --heading -n", color="always", heading=True, line_numbers=True),
        Flag("-h --help", "Show this help", show="help"),
    ),
    "For scripts and aliases written for ripgrep": (
        Flag("--no-fixed-strings", "Undo -F", fixed=False),
        Flag("--no-invert-match", "Undo -v", invert=False),
        Flag("--no-multiline", "Undo -U", multiline=False),
        Flag("--no-column", "Undo --column", column=False),
        Flag("-. --hidden", "No effect: dot files are always searched"),
        Flag("--no-config", "No effect: there is no configuration file"),
    ),
}
_COLOR_CHOICES = ("never", "auto", "always", "ansi")
_ADVICE = {
    "-r": "Folders are always searched recursively, and nothing is replaced.",
    "-R": "Folders are always searched recursively.",
    "-E": "Patterns are always extended regexes, and encodings are settled by `codeloupe index`.",
    "-P": "Patterns are run by RE2, which has no look-around or backreferences.",
    "-u": "Only indexed files can be searched; `codeloupe status` lists what was left out.",
    "--no-ignore": "Only indexed files can be searched; `codeloupe status` lists what was left out.",
    "--include": "Use -g GLOB.",
    "--exclude": "Use -g '!GLOB'.",
    "--json": "`codeloupe search --json` gives JSON.",
    "--sort": "Files come in the same order on every run; pipe the output through sort for another.",
}


def read_arguments(argv: Sequence[str]) -> Options:
    flags = {name: flag for group in FLAGS.values() for flag in group for name in flag.names}
    options = Options()
    arguments = iter(argv)
    for argument in arguments:
        if argument == "--":
            options.paths += arguments
        elif argument.startswith("--"):
            name, equals, value = argument.partition("=")
            _apply(options, _look_up(flags, name), name, value if equals else None, arguments)
        elif argument.startswith("-") and argument != "-":
            for at, letter in enumerate(argument[1:], start=2):
                flag = _look_up(flags, "-" + letter)
                attached = argument[at:] if flag.value_name else ""
                _apply(options, flag, "-" + letter, attached.removeprefix("=") if attached else None, arguments)
                if flag.value_name:
                    break
        else:
            options.paths.append(argument)
    if not (options.patterns or options.pattern_files or options.show):
        if not options.paths:
            raise UsageError("grep needs a pattern", hint=f"Usage: {USAGE}")
        options.patterns.append(options.paths.pop(0))
    return options


def help_text() -> str:
    lines = [
        f"usage: {USAGE}",
        "",
        "Every matching line, as ripgrep would print it. The index says which files need not be read.",
        "With no PATH: standard input if it is a pipe or a file, else the current folder if it lies in a project,",
        "else every project. The PATH - is standard input.",
    ]
    for title, group in FLAGS.items():
        lines += ["", f"{title}:"]
        lines += [f"  {', '.join(flag.names) + ' ' + flag.value_name:<27}{flag.help}" for flag in group]
    return "\n".join([*lines, "", "The exit code is 0 if something was found, 1 if not, and 2 after an error.", ""])


def _look_up(flags: dict[str, Flag], name: str) -> Flag:
    if name in flags:
        return flags[name]
    from difflib import get_close_matches

    close = get_close_matches(name, flags, n=1, cutoff=0.8)
    general = "`codeloupe grep --help` lists the flags. Put -e before a pattern that starts with a dash."
    hint = _ADVICE.get(name) or (f"Did you mean {close[0]}?" if close else general)
    raise UsageError(f"grep has no flag {name}", hint=hint)


def _apply(options: Options, flag: Flag, name: str, given: str | None, rest: Iterator[str]) -> None:
    if given is not None and not flag.value_name:
        raise UsageError(f"{name} takes no value")
    value = _read_value(flag, name, next(rest, None) if given is None else given) if flag.value_name else None
    for field, setting in flag.sets.items():
        if isinstance(collected := getattr(options, field), list):
            collected.append(value if setting is ... else (value, setting))
        else:
            setattr(options, field, value if setting is ... else setting)


def _read_value(flag: Flag, name: str, value: str | None) -> str | int:
    if value is None:
        raise UsageError(f"{name} needs a value", hint=f"Write {name} {flag.value_name}.")
    if flag.value_name == "NUM":
        if not (value.isascii() and value.isdigit() and len(value) <= 18):
            raise UsageError(f"{name} needs a number from 0 up, not '{value}'")
        return int(value)
    if flag.value_name == "WHEN" and value not in _COLOR_CHOICES:
        raise UsageError(f"{name} cannot be '{value}'", hint=f"Choose from {', '.join(_COLOR_CHOICES)}.")
    return value
