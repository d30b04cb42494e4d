"""The types that JavaScript declares in comments: `@param {Shape[]} shapes`, `@returns`, `@type` and `@typedef`."""

import re
from typing import NamedTuple

from codeloupe.languages.facts.ecmascript.terms import either
from codeloupe.languages.facts.model import Term

_TAG = re.compile(
    r"@(param|arg|argument|returns?|type|typedef|this)\s*+\{((?:[^{}]|\{[^{}]{0,400}+\}){1,400}+)\}[ \t]*+\[?([\w$.]*+)"
)
_TOKEN = re.compile(r"""import\(["']([^"']*)["']\)|[\w$]+|\[\]|\.?<|[^\s?!=]""")
_BUILT_IN = {"string": "string", "number": "number", "boolean": "boolean", "null": "null", "undefined": "null"}
_DEEPEST = 8


class Tag(NamedTuple):
    sort: str
    name: str
    type: Term
    """`None` if it is not understood."""


def tags(comment: str) -> list[Tag]:
    sorts = {"arg": "param", "argument": "param", "return": "returns"}
    found = []
    for sort, written, name in _TAG.findall(comment):
        tokens = list(_TOKEN.finditer(written))[::-1]
        term = _union(tokens, 0)
        found.append(Tag(sorts.get(sort, sort), name, None if tokens else term))
    return found


def _take(tokens: list[re.Match[str]], *wanted: str) -> bool:
    return bool(tokens and tokens[-1][0] in wanted and tokens.pop())


def _union(tokens: list[re.Match[str]], depth: int) -> Term:
    """`tokens` has the next one last."""
    found = [_single(tokens, depth)]
    while _take(tokens, "|"):
        found.append(_single(tokens, depth))
    return either(found)


def _single(tokens: list[re.Match[str]], depth: int) -> Term:
    if not tokens or depth > _DEEPEST:
        return None
    first = tokens.pop()
    term: Term = None
    if first[0] == "(":
        term = _union(tokens, depth + 1)
        _take(tokens, ")")
    elif first[1] is not None:
        term = ("import", first[1], "default")
    elif first[0].isidentifier():
        term = _BUILT_IN.get(first[0]) or ("name", first[0])
    while depth < _DEEPEST and len(tokens) > 1 and _take(tokens, "."):
        name, depth = tokens.pop()[0], depth + 1
        term = ("import", first[1], name) if term == ("import", first[1], "default") else ("member", term, name)
    if isinstance(term, tuple) and first[0] != "(":
        arguments: list[Term] = []
        while _take(tokens, *([","] if arguments else ["<", ".<"])):
            arguments.append(_union(tokens, depth + 1))
        _take(tokens, ">" if arguments else "")
        term = ("documented", term, *arguments)
    while depth < _DEEPEST and _take(tokens, "[]"):
        term, depth = ("[]", term), depth + 1
    return term
