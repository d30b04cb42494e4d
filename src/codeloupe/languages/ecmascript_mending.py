"""Rewrites what TypeScript's grammar cannot parse, in TypeScript and in JavaScript with Flow's types, as what it can.

No offset moves, so the tree of the mended text serves for the real one.
"""

import re
from collections.abc import Callable

from codeloupe.languages.rules.lexical import LEXES

_COMMENT, _STRING = LEXES["backtick"]
_TYPE = rb"\??[\w.]++(?:<[^<>()\n]{0,80}+>)?(?:\[\])?"
_LAST_OF_TYPE = rb"""[\w)\]>}'"`]"""
_RUNS_ON = rb"<\s*+(?:const )?[A-Z]\w*+(?:,| extends\b| =|>\()|in\d*\??:"
_NO_NAME = re.compile(rb"\b(?:string|number|boolean|any|void)\b|[?<\[.]")


def _blank(text: bytes) -> bytes:
    return b" " * len(text)


def _without_spreads(text: bytes) -> bytes:
    return re.sub(rb"\.\.\.%b,?" % _TYPE, lambda spread: _blank(spread[0]), text)


# Each pattern has one group, which is what is rewritten.
_MENDS: dict[bytes, Callable[[bytes], bytes]] = {
    # With no `;` before it, a member such as `<T>(a: T): T` or `in?: A` is taken to continue the line above.
    rb"(?<!=>)(?<=%b)((?:\s++|(?>%b))++)(?<=[ \t])(?=%b)" % (_LAST_OF_TYPE, _COMMENT, _RUNS_ON): lambda gap: (
        gap[:-1] + b";" if b"\n" in gap else gap
    ),
    rb"\b(abstract)(?=\??:)": bytes.upper,
    rb"(?:(?<=[<,])\s*+|\b(?=out ))(in out|in|out)(?= \w++\s*+(?:[,>=]|extends\b))": _blank,
    rb"\bexport (type)(?= \*)": _blank,
    rb"""\b(import\(["'][^"'\n]{1,200}+["']\))(?=(?:\.\w++)*?\.[A-Z]\w*+[\[<])""": lambda text: b"M" * len(text),
    # Flow
    rb"\b(opaque)(?= type\b)": _blank,
    rb"\bdeclare (export(?: default)?)(?= (?:function|class|var|const|let|type|interface|opaque)\b)": _blank,
    rb"(%checks)\b": _blank,
    rb"(?<=[\s{,<\[])([+-])(?=\[|[\w$]++(?:\??:|[,>]))(?<![\w)\]] [+-])": _blank,  # as in `+size: number`
    rb"(\.\.\.)(?=\s*+\|?\})": _blank,
    rb"(?<=[:=] )\(((?:%b, ?)*+%b)\)(?= =>)" % (_TYPE, _TYPE): lambda text: (
        _blank(text) if _NO_NAME.search(text) else text
    ),
    rb"(?<=[\w?]:)( (?:string|number|boolean|any|[A-Z]\w*+))(?= => )": lambda text: b"()".ljust(len(text)),
}
_REWRITERS = list(_MENDS.values())
_FORMS = re.compile(b"|".join([*_MENDS, rb"(?:%b)\s*+" % _COMMENT, _STRING]))
_OBJECT_TYPE = re.compile(rb"\btype \w++(?:<[^=;]{0,200}>)? = (?:\$\w++<)?\{(?s:.{0,4000}?)(?:\n\|?\}|\};)")


def mended(text: bytes, *, is_flow: bool) -> bytes:
    result = bytearray(text)
    for form in _FORMS.finditer(text):
        if group := form.lastindex:
            result[form.start(group) : form.end(group)] = _REWRITERS[group - 1](form[group])
    return _OBJECT_TYPE.sub(lambda form: _without_spreads(form[0]), bytes(result)) if is_flow else bytes(result)
