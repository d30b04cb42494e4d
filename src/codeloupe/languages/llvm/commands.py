"""What a RUN line's command does: which tools it runs, with which passes, triples and FileCheck prefixes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from codeloupe.languages.model import Subject

Role: TypeAlias = Subject | Literal["flag", "prefix"]
LONGEST_NAME = 180
"""Anything longer is no name of a tool, a pass or a triple, and would not make one term."""


class Mention(NamedTuple):
    """A name, and where the command spells or implies it."""

    role: Role
    name: str
    start: int
    end: int


class Command(NamedTuple):
    """One program's part of a command line. Offsets count from its start."""

    mentions: list[Mention]
    prefixes: tuple[str, ...] = ()
    comment_prefixes: tuple[str, ...] = ()


class _Option(NamedTuple):
    name: str
    start: int
    is_bare: bool
    """It has no `=`. Then `value` is the next word, which may be no value at all."""
    value: str
    value_start: int


_QUOTED = r"""\\.?|'[^']*+'?|"(?:[^"\\]++|\\.?)*+"?"""
_COMMAND = re.compile(rf"""(?=[^\s|&;])(?:[^|&;<>'"\\]++|[<>]&?|&(?=>)|{_QUOTED})++""", re.ASCII)
_WORD_BYTES = rf"""(?:[^\s<>&'"\\]++|{_QUOTED})++"""
# The first branch steps over a redirection and its file.
_WORD = re.compile(rf"(?:\d*+|&)[<>][<>&]?\s*+(?:{_WORD_BYTES})?|({_WORD_BYTES})", re.ASCII)
_OPTION = re.compile(r"""['"]?--?([A-Za-z][-\w.+]*)(=?)""", re.ASCII)
_PROGRAM = re.compile(r"""[({'"]*(?:.*/)?(?:%\{?)?([\w.+-]*[\w+])\}?[)'"]*""", re.ASCII)
_OWN_FILE = re.compile(r"""[('"]*%/?[tT](?![a-zA-Z_])|%s$""")
_ASSIGNMENT = re.compile(r"""['"]?\w+=""")
_LISTED = re.compile(r"""[^,'"\s]+""")
_PREFIX = re.compile(r"[-\w]+", re.ASCII)
_TRIPLE = re.compile(r"""['"]*%?([A-Za-z][-\w.]*)""", re.ASCII)
_PIPELINE_TOKEN = re.compile(r"[\w%][-\w.%]*|[<>{}(),]", re.ASCII)
_NO_PART_OF_A_NAME = re.compile(r"""['"\\]|[^!-~]""")

# These run the command that follows them, after their own options and assignments.
_LAUNCHERS = re.compile(r"not|env|run|xargs|time|timeout|env_\w+|\w+_env|ProtectFileCheckOutput|expect_crash")
_SHELLS = ("sh", "bash")
_DRIVER = re.compile(r"(clang|flang)")
_CHECKER = re.compile(r"filecheck|fcheck|(^|[-_])check($|[-_])", re.IGNORECASE)
_PREFIX_OPTIONS = ("check-prefix", "check-prefixes")
_DEFAULT_COMMENT_PREFIXES = ("COM", "RUN")

_PIPELINE_OPTIONS = re.compile(r"passes(-ep-.*)?|(pass|aa|opt)-pipeline|lto-(newpm-passes|aa-pipeline)")
# With `-start-after` and `-stop-before`, the pass that is named does not run.
_MACHINE_PASS_OPTIONS = ("run-pass", "start-before", "stop-after")
# The parameter of these is itself an analysis.
_NAMING_PASSES = ("require", "invalidate", "print", "verify")
_OPT_LEVEL = re.compile(r"O[0-3sz]")
# `opt` has thousands of options beside its passes, and only their names tell them apart.
_OPT_OPTIONS = re.compile(
    r"""[a-zA-Z]|(enable|disable|debug|force|allow|use|no|help|stats|time|verify(?=-)|pass-remarks|load|output|preserve
        |experimental|write|try|bugpoint|keep|opaque-pointers|data-layout|default|thinlto|thin-link|unified-lto|codegen
        |print-(after|before|changed|debug|module-scope|passes|pipeline|on-crash))(-.*)?
    |m(triple|arch|cpu|attr)|analyze|quiet|version|strip-named-metadata|std-(compile|link)-opts|[-\w]*-(verbose|stats)
    |[-\w]*-(enable|disable|force|allow|use|no|verify|max|min)-.*|.*-(threshold|limit|enabled?|disabled?|only|file)""",
    re.VERBOSE,
)
_MLIR_OPTIONS = re.compile(
    r"""[a-zA-Z]|(mlir|debug|help|allow|no|dump|load|log|emit|elide|irdl|remarks?|disable|show|list|run-reproducer)(-.*)?
    |split-input-file|output-split-marker|verify-(diagnostics|each|roundtrip)|stats|version|color""",
    re.VERBOSE,
)


def commands(line: str) -> Iterator[tuple[int, Command]]:
    """The parts between `|`, `;`, `&&` and `||`, each with where it starts."""
    for found in _COMMAND.finditer(line):
        yield found.start(), _read(found[0])


@lru_cache(4096)
def _read(text: str) -> Command:
    words = [(found[1], found.start()) for found in _WORD.finditer(text) if found[1]]
    mentions: list[Mention] = []
    tool = _take_tools(words, mentions)
    program = mentions[-1] if tool else None
    options = list(_options(words))
    has_pipeline = any(option.name in ("passes", "p") for option in options)
    for option in options:
        mentions.append(Mention("flag", option.name, option.start, option.start + len(option.name)))
        if tool in _SHELLS and option.name == "c":
            return _with_inner(mentions, option.value[1:-1], option.value_start + 1)
        mentions += _triples(tool, option) or _passes(tool, option, has_pipeline)
    mentions = [each for each in mentions if len(each.name) <= LONGEST_NAME]
    prefixes = _listed("prefix", options, *_PREFIX_OPTIONS)
    if program and tool == "check_clang_tidy":
        suffixes = [f"-{each.name}" for each in _listed("prefix", options, "check-suffix", "check-suffixes")] or [""]
        names = [f"CHECK-{kind}{suffix}" for suffix in suffixes for kind in ("MESSAGES", "FIXES", "NOTES")]
        prefixes = [Mention("prefix", name, program.start, program.end) for name in names]
    elif program and _CHECKER.search(tool) and not any(option.name in _PREFIX_OPTIONS for option in options):
        prefixes = [Mention("prefix", "CHECK", program.start, program.end)]
    if not prefixes:
        return Command(mentions)
    comments = tuple(each.name for each in _listed("prefix", options, "comment-prefixes"))
    return Command(mentions + prefixes, tuple(each.name for each in prefixes), comments or _DEFAULT_COMMENT_PREFIXES)


def _take_tools(words: list[tuple[str, int]], mentions: list[Mention]) -> str:
    """Takes `not --crash env A=1 %clang_cc1` off the front of the words, and gives the last program's name."""
    for taken, (word, start) in enumerate(words, 1):
        if word[0] == "-" or word in ("!", "(", "{"):
            continue
        if _ASSIGNMENT.match(word) or word.isdigit() or (taken > 1 and words[taken - 2][0] == "-u"):
            continue
        program = None if _OWN_FILE.match(word) else _PROGRAM.fullmatch(word)
        tool = program[1] if program else ""
        if program:
            span = start + program.start(1), start + program.end(1)
            # `%clang_cc1` and `%clangxx` are lit's names for ways of running clang.
            if word[0] == "%" and (driver := _DRIVER.match(tool)) and driver[1] != tool and "-" not in tool:
                mentions.append(Mention("tool", driver[1], *span))
            mentions.append(Mention("tool", tool, *span))
        if not _LAUNCHERS.fullmatch(tool):
            del words[:taken]
            return tool
    return ""


def _options(words: list[tuple[str, int]]) -> Iterator[_Option]:
    # In `-Xclang -triple -Xclang x`, the value is not the next word.
    words = [each for each in words if each[0] not in ("-Xclang", "-mllvm")]
    for number, (word, start) in enumerate(words, 1):
        if found := _OPTION.match(word):
            if found[2]:
                value = word[found.end() :], start + found.end()
            else:
                value = words[number] if number < len(words) and words[number][0][0] != "-" else ("", start)
            yield _Option(found[1], start + found.start(1), not found[2], *value)


def _with_inner(mentions: list[Mention], line: str, offset: int) -> Command:
    """For `sh -c 'LINE'`."""
    whole = Command(mentions)
    for start, inner in commands(line):
        shift = offset + start
        mentions += [each._replace(start=each.start + shift, end=each.end + shift) for each in inner.mentions]
        if inner.prefixes:
            whole = Command(mentions, whole.prefixes + inner.prefixes, inner.comment_prefixes)
    return whole


def _listed(role: Role, options: list[_Option], *names: str) -> list[Mention]:
    """The items of these options' lists. One with a substitution of the suite's own, such as `%os`, is unknown."""
    return [
        Mention(role, item[0], option.value_start + item.start(), option.value_start + item.end())
        for option in options
        if option.name in names
        for item in _LISTED.finditer(option.value)
        if _PREFIX.fullmatch(item[0])
    ]


def _triples(tool: str, option: _Option) -> list[Mention]:
    if option.name in ("march", "arch"):
        # To a compiler's driver, `-march` names a processor.
        is_triple = tool.startswith(("llc", "lli", "opt", "llvm-mc"))
    else:
        is_triple = option.name in ("mtriple", "triple") or (option.name == "target" and "objcopy" not in tool)
    if not is_triple or not (found := _TRIPLE.match(option.value)):
        return []
    span = option.value_start + found.start(1), option.value_start + found.end(1)
    return [Mention("triple", name, *span) for name in {found[1]: 0, found[1].replace("x86-64", "x86_64"): 0}]


def _passes(tool: str, option: _Option, has_pipeline: bool) -> list[Mention]:
    name, is_mlir = option.name, tool.endswith("-opt")
    if _PIPELINE_OPTIONS.fullmatch(name) or (name == "p" and (is_mlir or tool == "opt")):
        return list(_pipeline(option.value, option.value_start))
    if name in _MACHINE_PASS_OPTIONS:
        return [each for each in _listed("pass", [option], name) if each.name != "none" and not each.name.isdigit()]
    names: tuple[str, ...] = ()
    if tool == "opt" and _OPT_LEVEL.fullmatch(name):
        names = "default", f"default<{name}>"
    elif tool == "opt":
        # `opt` refuses the old spelling beside `-passes`, and a pass takes no value.
        is_option = has_pipeline or not option.is_bare or option.value.isdigit() or _OPT_OPTIONS.fullmatch(name)
        names = () if is_option else (name,)
    elif is_mlir and not _MLIR_OPTIONS.fullmatch(name):
        names = (name,)
    return [Mention("pass", each, option.start, option.start + len(name)) for each in names]


def _pipeline(text: str, offset: int) -> Iterator[Mention]:
    """`function(licm<a>,print<b>)` has `licm`, `licm<a>`, `print`, `print<b>` and `b`. What only nests is no pass."""
    element: list[Mention] = []
    depth = opened = 0
    for token in _PIPELINE_TOKEN.finditer(text):
        word = token[0]
        if word in "<{":
            depth, opened = depth + 1, opened if depth else token.end()
        elif word in ">}":
            depth = max(0, depth - 1)
            if word == ">" and not depth and len(element) == 1:
                base, inner = element[0], _NO_PART_OF_A_NAME.sub("", text[opened : token.start()])
                element.append(Mention("pass", f"{base.name}<{inner}>", base.start, offset + token.end()))
                if base.name in _NAMING_PASSES and _PREFIX.fullmatch(inner):
                    element.append(Mention("pass", inner, offset + opened, offset + opened + len(inner)))
        elif not depth:
            yield from element if word != "(" else ()
            is_name = word[0].isalpha() and "%" not in word
            element = [Mention("pass", word, offset + token.start(), offset + token.end())] if is_name else []
    yield from element
