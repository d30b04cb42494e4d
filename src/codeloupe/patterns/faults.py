"""The message and the hint for each fault that a pattern can have, by the kernel's name for it."""

from codeloupe._core import MAX_REGEX_COUNT, MAX_REGEX_DEPTH, MAX_REGEX_SIZE

FAULTS: dict[str, tuple[str, str]] = {
    "backreference": (
        "backreferences and octal escapes are not supported",
        r"Repeat the group's pattern instead, or write a character's code as \x41.",
    ),
    "backward count": ("this count runs backwards", "Put the lower number first, as in {2,3}."),
    "boundary": ("unknown kind of word boundary", r"Write \b, \b{start} or \b{end}."),
    "bytes": (
        "with Unicode turned off, this could match a part of a character",
        r"Turn it off only around ASCII classes and boundaries, as in (?-u:\w) or (?-u:\b).",
    ),
    "code": ("this is not a character's code", r"Write it in hexadecimal, as \xE9 or \x{20AC}."),
    "count": (f"a count may be at most {MAX_REGEX_COUNT}", "Use + or * for any number."),
    "depth": (f"groups or repetitions are nested more than {MAX_REGEX_DEPTH} deep", "Remove some."),
    "encoding": (
        "the pattern is not valid UTF-8",
        "Files are searched as Unicode text whatever their encoding, so type the character itself.",
    ),
    "escape": ("unknown escape", r"Write \\ to match a backslash."),
    "flag": (
        "this kind of group is not supported",
        r"The flags are i, m, s, u, x and U, as in (?i) or (?i:...). Write \( to match a parenthesis.",
    ),
    "group name": ("this group's name is not valid", "Write (?P<name>...) or just (...)."),
    "line break": (
        "a line break can never match, because each line is searched by itself",
        "Use $ for the end of a line. `codeloupe grep -U` matches across lines.",
    ),
    "look-around": (
        "look-ahead and look-behind are not supported",
        "Match the text around it too, or filter the lines with a second search.",
    ),
    "nested counts": (f"nested counts multiply to more than {MAX_REGEX_COUNT}", "Use + or * for one."),
    "nothing to repeat": (
        "this has nothing before it to repeat",
        "Put a backslash before it to match that character, or write .* to match any text.",
    ),
    "open class": ("this '[' is never closed", r"Write \[ to match it."),
    "open escape": ("the regex ends in a backslash, or inside an escape", r"Write \\ to match a backslash."),
    "open group": ("this '(' is never closed", r"Write \( to match it."),
    "POSIX class": (
        "unknown class",
        "The classes are alnum, alpha, ascii, blank, cntrl, digit, graph, lower, print, punct, space, upper, word "
        "and xdigit.",
    ),
    "range": ("this is not a range from low to high", r"Write \- to match a hyphen."),
    "repeated": ("this flag or name is given twice", "Remove one of them."),
    "too big": (
        f"the pattern is too big: it compiles to more than {MAX_REGEX_SIZE:,} instructions",
        r"Lower its counts, or use ASCII classes such as [[:word:]] and [0-9] in place of \w and \d.",
    ),
    "Unicode class": ("unknown Unicode class", r"Use a category or a script, as in \pL, \p{Lu} or \p{Greek}."),
    "unopened group": ("this ')' closes no group", r"Write \) to match a parenthesis."),
    "unreadable": ("this cannot be read as a regex", "Put a backslash before punctuation that stands for itself."),
}
