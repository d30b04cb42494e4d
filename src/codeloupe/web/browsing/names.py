"""The markup of one word of code: its colour, and for a name its link.

Links follow OpenGrok, whose clients read them, except where `#name` could lead to a namesake. Such a name links to
its own line and column, and the server resolves it when it is followed.
"""

import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from codeloupe.languages import keywords
from codeloupe.languages.llvm.vocabulary import NAME_BYTE, QUOTED
from codeloupe.languages.model import Definition
from codeloupe.query import quote_text
from codeloupe.text.words import word_spans
from codeloupe.web.browsing.excerpts import LOCAL_KINDS, anchor_name, anchor_rank

IR_LANGUAGES = frozenset({"llvm", "mir"})
_PROSE_LANGUAGES = frozenset({"asciidoc", "markdown", "rst", "tex", "text", "troff"})

URL = rb"https?://(?:[\w#%&+,./:;=?@~!*-]|\([\w%.-]*\))+(?<![.,:;!?*])"
_NUMBER = rb"\d\w*+(?:\.\d\w*+)*+"
_WORD = rb"[\w\x80-\xff]++\(?"
_DIRECTIVE = rb"#(?:define|elif|else|endif|error|if|ifn?def|include|pragma|undef)\b"
_CODE = re.compile(rb"(?=[\w\x80-\xff<>&#])(?:%s|%s|[<>&]|%s)" % (_NUMBER, _WORD, _DIRECTIVE))
_PROSE = re.compile(rb"[<>&]|%s|%s" % (URL, _WORD))
_IR = re.compile(rb"[<>&]|[%%@$](?:%s++|%s)|[!^](?:%s|\\)++|#\d++|%s++" % (NAME_BYTE, QUOTED, NAME_BYTE, NAME_BYTE))
_IR_NUMBER = re.compile(r"-?\d[\w.-]*")
_IR_TYPE = re.compile(r"i\d+|ptr|void|half|b?float|double|label|metadata|token")
_LIKE_A_NAME = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]")

# fmt: off
_KIND_CLASSES = {
    "function": "xf", "method": "xmt", "class": "xc", "record": "xc", "struct": "xs", "union": "xu", "macro": "xm",
    "variable": "xv", "enum": "xe", "type": "xt", "interface": "xi", "trait": "xi", "namespace": "xn", "module": "xp",
    "parameter": "xa", "local": "xl", "field": "xfld", "property": "xfld", "enumerator": "xer", "constant": "xer",
    "label": "xlbl", "block": "xlbl",
}
# fmt: on
_TYPE_KINDS = frozenset({"class", "struct", "union", "enum", "type", "interface", "trait", "record"})
# Which definition a use means depends on where it stands.
_PLACED_KINDS = LOCAL_KINDS | {"field", "property", "method", "block"}
_SIGIL_CLASSES = {"%": "", "@": " f", "!": " m", "#": " m", "$": " t", "^": " m"}
_BEFORE_A_TYPE = frozenset({"struct", "union", "enum"})
# The page's own elements have these ids, and a browser prefers an id to an anchor.
_TAKEN_ANCHORS = frozenset({"src", "full"})


class Links(NamedTuple):
    """Addresses to which a parameter can be added."""

    locate: str
    """Ends in `?` or `&`, and takes `line` and `column`."""
    search: str
    """Ends in `?`, and takes `defs` or `refs`, and then `in_project`."""
    in_project: str


class Placed(NamedTuple):
    """A link that still needs `line=L&column=C` between its two halves."""

    before: bytes
    after: bytes


class Names(dict[bytes, bytes | Placed]):
    """The markup of each token of `pattern`, worked out when it is first met. Without `links` there are only colours.

    Unless `is_whole`, `definitions` are those of a part of the file, and say nothing of the rest.
    """

    def __init__(
        self, language: str, definitions: Iterable[tuple[bytes, Definition]], links: Links | None, *, is_whole: bool
    ) -> None:
        super().__init__({b"<": b"&lt;", b">": b"&gt;", b"&": b"&amp;"})
        self._is_ir, self._is_prose = language in IR_LANGUAGES, language in _PROSE_LANGUAGES
        self.pattern = _IR if self._is_ir else _PROSE if self._is_prose else _CODE
        self._keywords = keywords(language)
        self._links = links and Links(*map(escape, links))
        self._is_whole = is_whole
        self._defined: dict[str, list[Definition]] = {}
        for name, definition in definitions:
            self._defined.setdefault(name.decode(errors="replace"), []).append(definition)
        self._anchored = {min(each, key=anchor_rank).start for each in self._defined.values()}
        self._definitions: dict[tuple[bytes, str, bool], bytes] = {}

    def definition(self, name: bytes, definition: Definition) -> bytes:
        key = name, definition.kind, definition.start in self._anchored
        if key not in self._definitions:
            self._definitions[key] = self._definition(name.decode(errors="replace"), *key[1:]).encode()
        return self._definitions[key]

    def _definition(self, name: str, kind: str, is_anchored: bool) -> str:
        style = _KIND_CLASSES.get(kind, "d")
        if not self._links:
            return f'<span class="{style}">{_escaped(name)}</span>'
        anchor = f' name="{_escaped(anchor_name(name))}"' if is_anchored and not name.isdigit() else ""
        return (
            f'<a class="{style} intelliWindow-symbol"{anchor} href="{self._search("refs", name)}" '
            f'data-definition-place="def">{_escaped(name)}</a>'
        )

    def imported(self, target: bytes) -> bytes | Placed:
        shown = escape(target.decode(errors="replace"))
        if not self._links:
            return f'<span class="s">{shown}</span>'.encode()
        return Placed(f'<a class="s import" href="{self._links.locate}'.encode(), f'">{shown}</a>'.encode())

    def __missing__(self, token: bytes) -> bytes | Placed:
        text = token.decode(errors="replace")
        word, after = (text[:-1], "(") if text.endswith("(") else (text, "")
        if word.startswith(("http://", "https://")):
            markup: bytes | Placed = url_link(token)
        elif (style := self._plain_style(word, after)) is None:
            markup = self._name(word, after)
        else:
            markup = (f'<span class="{style}">{escape(word)}</span>{after}' if style else escape(text)).encode()
        self[token] = markup
        return markup

    def _plain_style(self, word: str, after: str) -> str | None:
        """The class, perhaps empty, of a word that is no name."""
        if self._is_ir and word[0] in _SIGIL_CLASSES:
            return "m" if word[0] == "!" and word[1].isalpha() and word not in self._defined else None
        if self._is_ir:
            is_keyword = word.encode() in self._keywords
            return "n" if _IR_NUMBER.fullmatch(word) else "t" if _IR_TYPE.fullmatch(word) else "k" * is_keyword
        if word.encode() in self._keywords or word[0] == "#":
            return "k tag" if word in _BEFORE_A_TYPE else "k"
        if self._is_prose and not after and not _LIKE_A_NAME.search(word):
            return ""
        if word[0].isdigit():
            return "n"
        return None if word.isascii() or sum(end - start for start, end in word_spans(word)) == len(word) else ""

    def _name(self, name: str, after: str) -> bytes | Placed:
        defined = self._defined.get(name, [])
        style, shown = self._name_style(name, after, defined), _escaped(name)
        if not self._links:
            return f'<span class="{style}">{shown}</span>{after}'.encode()
        is_value = self._is_ir and name[0] == "%"
        place = "defined-in-file" if defined or is_value else "undefined-in-file"
        before = f'<a class="intelliWindow-symbol{style}" href="'
        rest = f'" data-definition-place="{place}">{shown}</a>{after}'
        if is_value or not self._is_whole or (defined and not _anchor_is_enough(name, defined)):
            return Placed((before + self._links.locate).encode(), rest.encode())
        address = f"#{_quoted(anchor_name(name))}" if defined else self._search("defs", name)
        return (before + address + rest).encode()

    def _name_style(self, name: str, after: str, defined: list[Definition]) -> str:
        kinds = {each.kind for each in defined}
        if kinds and kinds <= _TYPE_KINDS:
            return " t"
        if self._is_ir:
            return _SIGIL_CLASSES[name[0]]
        if kinds & LOCAL_KINDS:
            return " f" if after else ""
        if len(name) > 2 and name.isupper():
            return " m"
        # By custom, a capital that nothing here defines is a type's.
        is_like_a_type = name[0].isupper() and not name.isupper() and not defined and bool(self._keywords)
        return " f" if after else " t" if is_like_a_type else ""

    def _search(self, field: str, name: str) -> str:
        assert self._links
        if not name.isidentifier() and not self._is_ir:  # A heading or an operator would be read as a query.
            field, name = "full", quote_text(name)
        return f"{self._links.search}{field}={_quoted(name)}{self._links.in_project}"


def _anchor_is_enough(name: str, defined: list[Definition]) -> bool:
    if anchor_name(name) in _TAKEN_ANCHORS or not _PLACED_KINDS.isdisjoint([each.kind for each in defined]):
        return False
    return [each.is_declaration for each in defined].count(False) == 1


# Nearly every name needs neither, and that is quicker to find out than to do.
def _escaped(name: str) -> str:
    return name if name.isidentifier() else escape(name)


def _quoted(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else quote(name, safe="")


def url_link(address: bytes) -> bytes:
    """`address` matches `URL`, so `&` is all that needs escaping."""
    shown = address.replace(b"&", b"&amp;")
    return b'<a class="url" href="%b" rel="noreferrer">%b</a>' % (shown, shown)
