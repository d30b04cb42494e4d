"""Comments and strings by regex: for languages without a parser, and for files that defeat theirs.

Every pattern takes linear time. A quote that its line does not close opens nothing, so an apostrophe in prose is safe.
"""

import re

from codeloupe.languages.building import RegionRow

_QUOTED = rb""""(?<!\\")(?:[^"\\\n]++|\\.)*+"|'(?<![\w\\]')(?:[^'\\\n]++|\\.)*+'"""
_CHARACTER = rb""""(?<!\\")(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]|\\[^'\n]{1,9}|\\')'"""
_SLASHES = rb"/\*(?s:.*?)(?:\*/|\Z)|//[^\r\n]*+"
_HASH = rb"#(?<![^\s;]#)[^\r\n]*+"

LEXES = {
    "c": (_SLASHES, _CHARACTER),
    "backtick": (_SLASHES, _QUOTED + rb"|`[^`]*+`"),
    "dashes": (rb"--[^\r\n]*+", _QUOTED),
    "hash": (_HASH, _QUOTED),
    "lua": (rb"--\[\[(?s:.*?)(?:\]\]|\Z)|--[^\r\n]*+", _QUOTED),
    "python": (rb"#[^\r\n]*+", rb'"""(?s:.*?)(?:"""|\Z)|' + rb"'''(?s:.*?)(?:'''|\Z)|" + _QUOTED),
    "semicolon": (rb";[^\r\n]*+", rb'"(?<!\\")(?:[^"\\]++|\\(?s:.))*+"'),
}
"""For each family of languages, the patterns of a comment and of a string."""


def lex_regions(lexis: str, text: bytes) -> list[RegionRow]:
    if not lexis:
        return []
    return [
        (*found.span(), "string" if text[found.start()] in b"\"'`" else "comment")
        for found in re.finditer(b"|".join(LEXES[lexis]), text)
    ]
