"""The regexes that stand in for a grammar. They run on text whose comments are spaces and whose strings are quotes.

Repeats are possessive and nesting is bounded, so a failed match costs little.
"""

import re
from functools import cache

from codeloupe.languages.rules.lexical import reserved_words

DEEPEST = 100
"""How far declarations and `#if`s may nest. Each level costs a recursive call, or a pass over all that is inside."""
NAME = rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+"
_END = rb"(?![\w$\x80-\xff])"


def _nested(opening: bytes, plain: bytes, closing: bytes, depth: int) -> bytes:
    inner = b"|" + _nested(opening, plain, closing, depth - 1) if depth > 1 else b""
    return b"%b(?:%b%b)*+%b" % (opening, plain, inner, closing)


def _any_of(words: str) -> bytes:
    return b"(?:%b)%b" % ("|".join(words.split()).encode(), _END)


PARENS = _nested(rb"\(", rb"[^();]++", rb"\)", 8)
_BRACES = _nested(rb"\{", rb"[^{};]++", rb"\}", 3)
_ANGLES = _nested(rb"<(?![<=])", rb"[^<>(){};-]++|->?|<[<=]|\{\}|" + _nested(rb"\(", rb"[^();]++", rb"\)", 4), b">", 6)
_SUBSCRIPT = _nested(rb"\[", rb"[^\[\];]++", rb"\]", 3)

# Annotations that follow a name or take arguments. Others need no list: the name is the last word anyway.
_ANNOTATION = _any_of(
    r"""__attribute(?:__)? __declspec _Alignas alignas __aligned\w{0,4} __section __printf __scanf __(?:re)?alloc_size
    __must_hold __(?:cond_)?acquires __releases __counted_by __free __cleanup __asm(?:__)? asm __packed __maybe_unused
    __always_unused __read_mostly __init(?:data|const) __ro_after_init ____cacheline\w+ _Pragma"""
)
_CPP_ANNOTATION = _any_of("noexcept throw explicit requires")
_TYPE_OF = _any_of("typeof __typeof(?:__)? decltype _Atomic _BitInt") + rb"\s*+" + PARENS
_NOT_A_TYPE = "return goto else case default do if while for switch sizeof break continue typedef extern asm __asm__"
_NOT_A_CPP_TYPE = " new delete throw using namespace co_return co_await co_yield try public private protected not"
_OPERATOR = rb"operator%b\s*+(?:\(\s*\)|\[\s*\]|\"+\s*\w*|[-+*/%%^&|~!=<>,]{1,3}|(?:[\w:*&\[\]]++|\s++(?!\()|%b)++)" % (
    _END,
    _ANGLES,
)

_TYPE_WORDS = "void char short int long float double signed unsigned bool _Bool _Complex auto"
_QUIET_WORDS = (
    "const volatile static inline __inline __inline__ register restrict __restrict __restrict__ __extension__"
)
_QUIET_CPP_WORDS = " virtual constexpr consteval constinit mutable typename template final override thread_local try"


class Dialect:
    """The compiled patterns of C or of C++."""

    def __init__(self, is_cpp: bool) -> None:
        self.is_cpp = is_cpp
        self.keywords = reserved_words("cpp" if is_cpp else "c")
        angles = _ANGLES if is_cpp else rb"(?!)"
        annotation = b"(?:%b|%b)" % (_ANNOTATION, _CPP_ANNOTATION) if is_cpp else _ANNOTATION
        annotation += rb"(?:\s*+%b)?+" % PARENS
        to_comma = rb"(?:[^,(){}<;]++|%b|%b|%b|<)*+" % (PARENS, _BRACES, angles)

        access = rb"(?:[A-Z_]++\s++)?(?:public|private|protected|signals|Q_SIGNALS)(?: +\w+)?\s*+:(?!:)"
        macro_line = rb"[A-Z_][A-Z0-9_]{3,}+ ?%b[ \t\r]*+\n(?=\s*+(?!const\b|noexcept|__acq|__rel)[\w}~])" % PARENS
        self.statement = re.compile(
            rb"(?:[\s;\\]++|%b|%b)*+((?:[^;{}()]++|%b|[()])*+)([;{}]?)" % (access, macro_line, PARENS)
        )
        """Group 1 runs up to the `;`, `{` or `}` in group 2."""

        self.plain_field = re.compile(
            rb"\s*+((?:(?:const|unsigned|struct|enum|union)\s++)*+(?!%b)\w++[\s*]++(%b)(?:\[[^\];]*+\]|\s*+:\s*+\d++)*+;)"
            % (_any_of("using friend class typedef template"), NAME)
        )
        """The commonest member, `TYPE name;`, which needs no tokens."""

        name = rb"(?:(?:%b\s*+(?:%b\s*+)?+)?+::\s*+){0,16}+(%b|~?%b)" % (NAME, angles, _OPERATOR, NAME)
        self.token = re.compile(
            rb"\s*+(?:%b|\[\[[^\[;]{0,500}?\]\]|%b|(%b)|%b|(%b|%b|=%b|->|\S))"
            % (annotation, angles, _TYPE_OF, name if is_cpp else b"(%b)" % NAME, PARENS, _SUBSCRIPT, to_comma),
            re.DOTALL,
        )
        """Group 1 is a computed type, 2 a name without its qualifiers, 3 anything else; no group means noise."""

        self.shapes = {
            **dict.fromkeys(_TYPE_WORDS.encode().split(), "t"),
            **dict.fromkeys((_QUIET_WORDS + _QUIET_CPP_WORDS * is_cpp).encode().split(), ""),
            **dict.fromkeys(("struct union enum" + " class" * is_cpp).encode().split(), "s"),
            b"typedef": "T",
            b"extern": "E",
            **({b"namespace": "N", b"using": "U", b"concept": "U", b"friend": "F"} if is_cpp else {}),
        }
        """The letter of each keyword in a statement's shape: see `heads`."""

        tail = rb"(?:%b|::%b)*+" % (angles, NAME) if is_cpp else b""
        leading = _any_of("const static struct union enum volatile register" + " constexpr typename class" * is_cpp)
        first = rb"(?:%b\s++)*+(?:%b|(?:::)?+%b%b)" % (leading, _TYPE_OF, NAME, tail)
        declarator = (
            rb"%b(?:[\s*&]*+(?:\.\.\.\s*+)?+(?:%b|(?P<name>%b)%b))*+"
            rb"(?:[\s*&]*+\(\s*+[*&]\s*+(?:const\s++)?+(?P<pointer>%b)(?:%b)?+\s*+\)\s*+(?:%b|(?=\[)))?+"
        ) % (first, annotation, NAME, tail, NAME, _SUBSCRIPT, PARENS)
        self.parameter = re.compile(rb"[(,]\s*+(?P<whole>(?:%b(?=\s*+[,)=\[])|)%b)" % (declarator, to_comma))
        self.enumerator = re.compile(rb"[{,]\s*+(?:%b\s++(?=\w))*+(%b)?+%b" % (NAME + PARENS, NAME, to_comma))
        self.next_declarator = re.compile(rb"%b,[\s*&]*+(%b)(?=\s*+[=,;\[({])" % (to_comma, NAME))

        after_keyword = b"|".join(
            rb"(?<=\b%b%b\()" % (word, gap)
            for word in (b"for", b"if", b"while", b"switch", b"catch")[: 5 if is_cpp else 1]
            for gap in (b" ", b"")
        )
        self.in_body = re.compile(
            rb"[;{}(](?:(?<!\()|%b)\s*+(?:(?P<label>%b)[ \t]*+:(?!:)"
            rb"|(?P<aggregate>(?:(?:static|const|typedef)\s++)*+%b[\w\s:,<>]*+(?=\{)|typedef\b|using\s++\w++\s*+=)"
            rb"|(?:const\s++)?+auto[\s&]*+\[(?P<names>[\w\s,]++)\]"
            rb"|(?!%b)(?P<whole>(?=[\w:<>]++[\s*&<(,]++[\w*&:(])%b)\s*+(?=[=;,\[(:{)])(?=(?P<rest>[^;{}]{0,4000}+)[;{]))"
            % (
                after_keyword,
                NAME,
                _any_of("struct union enum" + " class" * is_cpp),
                _any_of(_NOT_A_TYPE + _NOT_A_CPP_TYPE * is_cpp),
                declarator + rb"(?(name)|(?(pointer)|(?!)))",
            )
        )
        """A statement that declares something, matched from the mark before it."""

        self.lambda_head = re.compile(rb"\]\s*+(%b)[\w\s]*+(?:->[^;{}()]*+)?\{" % PARENS)
        backward_angles = b"(?:%b)?+" % _nested(b">", rb"[^<>;{}()|=]++", b"<", 4) if is_cpp else b""
        self.backward_call = re.compile(rb"\(%b(?:(?<!\*\()[ \t]++)?+([\w$\x80-\xff]++)(?<!\d)" % backward_angles)
        """For reversed text, where the engine can leap from one `(` to the next. `type (*name)` is no call."""
        self.backward_keywords = {word[::-1] for word in self.keywords}


@cache
def dialect(is_cpp: bool) -> Dialect:
    return Dialect(is_cpp)
