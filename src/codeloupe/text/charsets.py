"""The names that IANA, and so HTTP, has for Python's codecs."""

import codecs
import re

_IRREGULAR = {
    "ascii": "us-ascii",
    "big5hkscs": "big5-hkscs",
    "cp932": "windows-31j",
    "cp949": "euc-kr",
    "cp950": "big5",
    "mac-cyrillic": "x-mac-cyrillic",
    "mac-roman": "macintosh",
    "shift_jis": "shift_jis",
}
# What is left follows a pattern: `cp1251`, `cp866`, `iso8859-2`, `utf-16-le`, `euc_jp`.
_REWRITES = (("^cp(?=125|874)", "windows-"), ("^cp", "ibm"), ("^iso", "iso-"), ("-(?=[lb]e$)|-sig$", ""), ("_", "-"))


def charset_name(encoding: str) -> str:
    name = codecs.lookup(encoding).name
    if name in _IRREGULAR:
        return _IRREGULAR[name]
    for pattern, replacement in _REWRITES:
        name = re.sub(pattern, replacement, name)
    return name
