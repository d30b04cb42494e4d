"""From a regex in ripgrep's syntax to a tree.

RE2 only ever sees what `program` writes from the tree, so it cannot misread the source: whatever is not understood
here is refused here, with its place.
"""

from itertools import groupby

from codeloupe.errors import QueryError
from codeloupe.patterns.program import is_unicode_class
from codeloupe.patterns.tree import (
    LAST_CODE_POINT,
    Alternation,
    Assertion,
    CharacterClass,
    Concatenation,
    Literal,
    Node,
    Ranges,
    Repeat,
    complement,
)

MAX_LENGTH = 32_768
"""Characters. Reading and planning the longest regex takes a fraction of a second."""
MAX_DEPTH = 50
"""Groups and repetitions inside one another. Every walk over the tree recurses, and must fit Python's stack."""
MAX_REPEAT = 1000
"""RE2's own limit, which also holds for the product of nested counts."""

_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_HEX_DIGITS = {"x": 2, "u": 4, "U": 8}
_SIMPLE_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
# In these tables each two characters are the ends of a range.
_WHITE_SPACE = "\t\r  \x85\x85\xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f\u3000\u3000"
_POSIX_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}


def line_break_error(span: tuple[int, int]) -> QueryError:
    return QueryError(
        "a line break can never match, because each line is searched by itself",
        span=span,
        hint="Use $ for the end of a line. `codeloupe grep -U` matches across lines.",
    )


class Parser:
    """Reads one regex. After `parse`, `characters` holds those it spells out, the ends of class ranges included."""

    def __init__(self, source: str, *, ignore_case: bool = False, multiline: bool = False) -> None:
        self.characters: list[str] = []
        self._source = source
        self._multiline = multiline
        self._flags = {"m", "i"} if ignore_case else {"m"}
        self._at = 0
        self._open_groups = 0

    def parse(self) -> Node:
        if len(self._source) > MAX_LENGTH:
            self._at = len(self._source)
            raise self._error(f"the regex is longer than {MAX_LENGTH:,} characters", MAX_LENGTH, "Split it up.")
        node = self._alternation()
        if self._take(")"):
            raise self._error("this ')' closes no group", self._at - 1, r"Write \) to match a parenthesis.")
        return node

    def _alternation(self) -> Node:
        parts = [self._concatenation()]
        while self._take("|"):
            parts.append(self._concatenation())
        return parts[0] if len(parts) == 1 else Alternation(parts)

    def _concatenation(self) -> Node:
        parts: list[Node] = []
        can_repeat = False
        while self._skip_layout() not in ("", "|", ")"):
            start = self._at
            if (bounds := self._bounds()) is None:
                atoms = self._atoms()
                parts += atoms
                can_repeat = bool(atoms)
            elif can_repeat:
                parts[-1] = self._repeat(parts[-1], bounds, start)
            else:
                symbol = self._source[start]
                hint = f"Write \\{symbol} to match that character, or .* to match any text."
                raise self._error(f"'{symbol}' has nothing before it to repeat", start, hint)
        parts = _join_literals(parts)
        return parts[0] if len(parts) == 1 else Concatenation(parts)

    def _bounds(self) -> tuple[int, int | None] | None:
        """Takes a repetition operator, if one is next. As in RE2, a `{` that opens no count is a plain brace."""
        start = self._at
        if simple := _SIMPLE_REPEATS.get(self._peek()):
            self._at += 1
            return simple
        if self._peek() != "{" or (close := self._source.find("}", start)) < 0:
            return None
        least, comma, most = (piece.strip() for piece in self._source[start + 1 : close].partition(","))
        if not ((least + most).isascii() and (least + most).isdigit()):
            return None
        self._at = close + 1
        if not least:
            raise self._error("this count has no lower bound", start, f"Write {{0,{most}}}.")
        if any(len(count) > 9 or int(count or 0) > MAX_REPEAT for count in (least, most)):
            raise self._error(f"a count may be at most {MAX_REPEAT}", start, "Use + or * for any number.")
        if most and int(most) < int(least):
            raise self._error("this count runs backwards", start, f"Write {{{most},{least}}}.")
        return int(least), int(most) if most else None if comma else int(least)

    def _repeat(self, part: Node, bounds: tuple[int, int | None], start: int) -> Node:
        node = Repeat(part, *bounds, lazy=self._take("?") != ("U" in self._flags))
        depth, copies = _nesting(node)
        if depth > MAX_DEPTH:
            raise self._error(f"repetitions are nested more than {MAX_DEPTH} deep", start, "Remove some.")
        if copies > MAX_REPEAT:
            raise self._error(f"nested counts multiply to more than {MAX_REPEAT}", start, "Use + or * for one.")
        return node

    def _atoms(self) -> list[Node]:
        r"""The next item: one node, but none for `(?i)` and one for each character of `\Q...\E`."""
        start = self._at
        if self._take("\\Q"):
            quoted = self._until("\\E")
            return [self._literal(character, start) for character in quoted]
        character = self._next()
        if character == "(":
            return self._group(start)
        if character == "[":
            return [self._class(start)]
        if character == ".":
            return [CharacterClass(complement([] if "s" in self._flags else [(10, 10)]))]
        if character in "^$":
            return [self._anchor(character, of_text="m" not in self._flags)]
        if character != "\\":
            return [self._literal(character, start)]
        if self._peek() in ("A", "z"):
            return [self._anchor("^" if self._next() == "A" else "$", of_text=True)]
        if self._take("b{start") or self._take("b{end") or self._take("<") or self._take(">"):
            hint = r"Use \b for either edge of a word, and < or > with no backslash for those characters."
            raise self._error("one-sided word boundaries are not supported", start, hint)
        if self._peek() in ("b", "B"):
            return [Assertion("\\" + self._next())]
        escaped = self._escape(start)
        return [self._literal(escaped, start) if isinstance(escaped, str) else escaped]

    def _literal(self, character: str, start: int) -> Literal:
        if character == "\n" and not self._multiline:
            raise line_break_error((start, self._at))
        self.characters.append(character)
        return Literal(character, "i" in self._flags)

    def _anchor(self, symbol: str, *, of_text: bool) -> Assertion:
        # Unless matches may cross lines, each line is a text of its own.
        return Assertion({"^": r"\A", "$": r"\z"}[symbol] if of_text and self._multiline else symbol)

    def _group(self, start: int) -> list[Node]:
        outer_flags = self._flags
        if self._take("?") and not self._group_heading(start):
            return []
        self._open_groups += 1
        if self._open_groups > MAX_DEPTH:
            raise self._error(f"groups are nested more than {MAX_DEPTH} deep", start, "Remove some parentheses.")
        node = self._alternation()
        if not self._take(")"):
            raise QueryError("this '(' is never closed", span=(start, start + 1), hint=r"Write \( to match it.")
        self._open_groups -= 1
        self._flags = outer_flags
        return [node]

    def _group_heading(self, start: int) -> bool:
        """Reads what follows `(?`, and says whether a group is now open: `(?i)` only sets flags."""
        if any(self._take(opening) for opening in ("=", "!", "<=", "<!")):
            hint = "Match the text around it too, or filter the lines with a second search."
            raise self._error("look-ahead and look-behind are not supported", start, hint)
        if self._take("P<") or self._take("<"):
            if not self._until(">").isidentifier():
                raise self._error("this group's name is not valid", start, "Write (?P<name>...) or just (...).")
            return True
        flags, setting = set(self._flags), True
        while (flag := self._next()) not in (":", ")") or self._source[start : self._at] == "(?)":
            if flag == "-" and setting:
                setting = False
            elif flag == "u" and not setting:
                hint = "Use [[:word:]], [[:digit:]] and [[:space:]] for ASCII alone."
                raise self._error("Unicode cannot be turned off", start, hint)
            elif flag in ("i", "m", "s", "u", "x", "U"):
                flags = flags | {flag} if setting else flags - {flag}
            else:
                hint = r"The flags are i, m, s, x and U, as in (?i) or (?i:...). Write \( to match a parenthesis."
                raise self._error("this kind of group is not supported", start, hint)
        self._flags = flags
        return flag == ":"

    def _class(self, start: int) -> CharacterClass:
        negated = self._take("^")
        ranges: list[tuple[int, int]] = []
        named: list[str] = []
        while self._take("-"):
            ranges.append((ord("-"), ord("-")))
        while self._skip_layout() != "]" or not (ranges or named):
            if not self._peek():
                raise QueryError("this '[' is never closed", span=(start, start + 1), hint=r"Write \[ to match it.")
            item = self._class_item()
            ranges += item.ranges
            named += item.named
        self._at += 1
        return CharacterClass(ranges, named, negated=negated, ignore_case="i" in self._flags)

    def _class_item(self) -> CharacterClass:
        start = self._at
        if self._take("&&") or self._take("--") or self._take("~~"):
            hint = "List the characters that you want, or put a backslash before each of these two."
            raise self._error("operations on classes are not supported", start, hint)
        if self._take("[:"):
            name = self._until(":]")
            if (table := _POSIX_CLASSES.get(name.removeprefix("^"))) is None:
                raise self._error("unknown class", start, f"The classes are {', '.join(_POSIX_CLASSES)}.")
            return CharacterClass(complement(_ranges(table)) if name.startswith("^") else _ranges(table))
        if self._take("["):
            raise self._error("a class inside a class is not supported", start, r"Write \[ to match a bracket.")
        low = high = self._class_character()
        if not isinstance(low, str):
            return low
        if self._skip_layout() == "-" and self._source[self._at + 1 : self._at + 2] not in ("", "]", "-"):
            self._at += 1
            self._skip_layout()
            high = self._class_character()
        if not isinstance(high, str) or high < low:
            raise self._error("this is not a range from low to high", start, r"Write \- to match a hyphen.")
        self.characters += (low, high)
        return CharacterClass([(ord(low), ord(high))])

    def _class_character(self) -> str | CharacterClass:
        return self._escape(self._at - 1) if self._take("\\") else self._next()

    def _escape(self, start: int) -> str | CharacterClass:
        """What follows a backslash, for the escapes that mean the same in a class and outside one."""
        letter = self._next()
        if not letter:
            raise self._error("the regex ends in a backslash", start, r"Write \\ to match one.")
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if letter in _HEX_DIGITS:
            return self._code_point(_HEX_DIGITS[letter], start)
        if letter in "wWdD":
            return CharacterClass([], ["\\" + letter])
        if letter in "sS":
            return CharacterClass(_ranges(_WHITE_SPACE) if letter == "s" else complement(_ranges(_WHITE_SPACE)))
        if letter in "pP":
            return self._unicode_class(letter == "P", start)
        if letter.isdigit():
            hint = r"Repeat the group's pattern instead, or write a character's code as \x41."
            raise self._error("backreferences and octal escapes are not supported", start, hint)
        if letter.isalpha() or not letter.isascii():
            raise self._error(f"unknown escape '\\{letter}'", start, r"Write \\ to match a backslash.")
        return letter

    def _code_point(self, width: int, start: int) -> str:
        if self._take("{"):
            digits = self._until("}")
            complete = bool(digits) and self._source[self._at - 1] == "}"
        else:
            digits = "".join(self._next() for _ in range(width))
            complete = len(digits) == width
        if complete and not digits.strip("0123456789abcdefABCDEF"):
            code = int(digits, 16)
            if code <= LAST_CODE_POINT and not 0xD800 <= code <= 0xDFFF:
                return chr(code)
        raise self._error("this is not a character's code", start, r"Write it in hexadecimal, as \xE9 or \x{20AC}.")

    def _unicode_class(self, negated: bool, start: int) -> CharacterClass:
        braced = self._take("{")
        name = self._until("}") if braced else self._next()
        if name.startswith("^"):
            name, negated = name[1:], not negated
        if (braced and self._source[self._at - 1] != "}") or not is_unicode_class(name):
            hint = r"Use a category's short name or a script's, as in \pL, \p{Lu} or \p{Greek}."
            raise self._error("unknown Unicode class", start, hint)
        return CharacterClass([], [f"\\{'P' if negated else 'p'}{{{name}}}"], ignore_case="i" in self._flags)

    def _peek(self) -> str:
        return self._source[self._at : self._at + 1]

    def _next(self) -> str:
        character = self._peek()
        self._at += len(character)
        return character

    def _take(self, expected: str) -> bool:
        found = self._source.startswith(expected, self._at)
        if found:
            self._at += len(expected)
        return found

    def _until(self, closing: str) -> str:
        """Takes and returns all up to `closing`, which is taken too, or else up to the end."""
        taken, found, _ = self._source[self._at :].partition(closing)
        self._at += len(taken) + len(found)
        return taken

    def _skip_layout(self) -> str:
        """Under `(?x)`, passes over white space and comments. Returns the character that is next."""
        while "x" in self._flags and (self._peek().isspace() or self._peek() == "#"):
            if self._next() == "#":
                self._until("\n")
        return self._peek()

    def _error(self, message: str, start: int, hint: str) -> QueryError:
        return QueryError(message, span=(start, self._at), hint=hint)


def _ranges(table: str) -> Ranges:
    return [(ord(low), ord(high)) for low, high in zip(table[::2], table[1::2], strict=True)]


def _join_literals(parts: list[Node]) -> list[Node]:
    joined: list[Node] = []
    for ignore_case, run in groupby(parts, lambda part: part.ignore_case if isinstance(part, Literal) else None):
        if ignore_case is None:
            joined += run
        else:
            joined.append(Literal("".join(part.text for part in run if isinstance(part, Literal)), ignore_case))
    return joined


def _nesting(node: Node) -> tuple[int, int]:
    """How deep repetitions are nested in `node`, and the greatest product of their counts."""
    if isinstance(node, Repeat):
        depth, copies = _nesting(node.part)
        return depth + 1, copies * node.copies
    if isinstance(node, Concatenation | Alternation) and node.parts:
        depths, products = zip(*map(_nesting, node.parts), strict=True)
        return max(depths), max(products)
    return 0, 1
