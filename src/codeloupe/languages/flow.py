"""JavaScript with Flow's types, which TypeScript's grammar reads once the forms that it lacks are rewritten."""

import re

from codeloupe.languages.rules.lexical import LEXES

_TYPE = rb"\??[\w.]++(?:<[^<>()\n]{0,80}+>)?(?:\[\])?"
# Each is one group, which tells it from a comment or a string.
_BLANKED = (
    rb"\b(opaque)(?=\s++type\b)",
    rb"\b(?<=declare )(export(?: default)?)(?= (?:function|class|var|const|let|type|interface|opaque)\b)",
    rb"(%checks)\b",
    rb"(?<=[\s{,<\[])([+-])(?=\[|[\w$]++(?:\??:|[,>]))(?<![\w)\]] [+-])",  # variance, as in `+size: number`
    rb"(\.\.\.)(?=\s*+\|?\})",  # an inexact object
)
_UNNAMED = re.compile(rb"(?<=[:=] )\((?:%b, ?)*+%b\)(?= =>)" % (_TYPE, _TYPE))
_BUILT_IN = re.compile(rb"\b(?:string|number|boolean|any|void)\b|[?<\[.]")
_BARE = re.compile(rb"(?<=[\w?]: )(?:string|number|boolean|any)(?= => )")
_OBJECT_TYPE = re.compile(rb"\btype \w++(?:<[^=;]{0,200}>)? = (?:\$\w++<)?\{(?s:.{0,4000}?)(?:\n\|?\}|\};)")
_SPREAD = re.compile(rb"\.\.\.%b,?" % _TYPE)
_FORMS = re.compile(b"|".join([*LEXES["backtick"], *_BLANKED]))


def as_typescript(text: bytes) -> bytes:
    """No offset moves. A function type loses parameters that have no names, as in `(string) => void`."""
    text = _FORMS.sub(lambda form: _blank(form) if form.lastindex else form[0], text)
    text = _UNNAMED.sub(lambda form: b"(%b)" % _blank(form)[2:] if _BUILT_IN.search(form[0]) else form[0], text)
    text = _BARE.sub(lambda form: b"()".ljust(len(form[0])), text)
    return _OBJECT_TYPE.sub(lambda form: _SPREAD.sub(_blank, form[0]), text)


def _blank(form: re.Match[bytes]) -> bytes:
    return b" " * len(form[0])
