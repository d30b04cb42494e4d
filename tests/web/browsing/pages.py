"""A project for the file view's tests, and pages read back as a scraper would read them."""

import base64
from html.parser import HTMLParser
from typing import NamedTuple

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
ODD_NAMES = ["a b.c", "a#b?c=d&e.c", "100%.c", "<b>'x\".c", "größe.c", "line\nfeed.c", "back\\slash.c", "a;b+c.c"]
HUGE_LINES = 25_000
HUGE = [f"// line {n}" if n % 100 else f"#define REGISTER_{n} {n}" for n in range(1, HUGE_LINES + 1)]

MAIN = (
    """\
#include "util.h"

/* Adds up <b>all</b> & more: https://example.org/a?b=1&c=2. */
static int total(int count)
{
\tint sum = 0;
\twhile (count--)
\t\tsum += helper(count);
\treturn sum;
}

int main(void)
{
\tint count = 3; /* größe 𝄞 */ int sum = total(count);
"""
    + "\tsum++;\n" * 250
    + '\treturn puts("done") + sum;\n}\n'
)

IR = """\
; RUN: llc < %s | FileCheck %s --check-prefixes=FAST,SLOW
@limit = global i32 7

define i32 @first(i32 %x) {
; FAST-LABEL: first:
;
; SLOW-LABEL: first:
; GONE-NEXT: ret
entry:
  %stack = add i32 %x, 1 ; FAST: inc
  br label %done
done:
  ret i32 %stack
}

define i32 @second() {
  %stack = call i32 @first(i32 2)
  ret i32 %stack
}
"""

FILES = {
    "src/main.c": MAIN,
    "src/util.h": "int helper(int value);\n",
    "src/util.c": '#include "util.h"\n\nint helper(int value)\n{\n\treturn value * 2;\n}\n',
    "src/shapes.py": "class Shape:\n    def area(self):\n" + "        pass\n" * 120,
    "test/sum.ll": IR,
    "page.html": f"<!doctype html>{SCRIPT}\n",
    "picture.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">'
    "<script>document.documentElement.id='ran'</script></svg>\n",
    "picture.png": PNG,
    "blob.bin": b"\0\1\2\xff",
    "empty.txt": "",
    "huge.h": "".join(f"{line}\n" for line in HUGE),
    "deep/er/est/leaf.txt": "leaf\n",
    "README.md": f"# Title\n\n{SCRIPT}\n\n[main](src/main.c#4) [bad](javascript:alert(1)) [out](https://example.org/)\n"
    "![far](https://example.org/a.png) ![near](picture.png) [up](../../../etc) [top](#title)\n\n| a |\n|--:|\n| 1 |\n",
    **{f"odd/{name}": f'int odd(void) {{ return helper("{SCRIPT[:8]}"); }}\n' for name in ODD_NAMES},
}


class Element(NamedTuple):
    tag: str
    attributes: dict
    children: list

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    @property
    def classes(self):
        return self.attributes.get("class", "").split()

    def all(self, tag=None, style=None, **attributes):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                fits = tag in (None, child.tag) and style in (None, *child.classes)
                found += [child] * (fits and attributes.items() <= child.attributes.items())
                found += child.all(tag, style, **attributes)
        return found


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {}, [])]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, dict(attributes), []))
        if tag not in ("meta", "link", "img", "input", "br", "hr"):
            self.open.append(element)

    def handle_startendtag(self, tag, attributes):
        self.open[-1].children.append(Element(tag, dict(attributes), []))

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag, "elements must nest"

    def handle_data(self, text):
        self.open[-1].children.append(text)


def parsed(response):
    assert response.status_code == 200, response.text
    parser = _Parser()
    parser.feed(response.text)
    return parser.open[0]


def lines_of(page):
    """The text of each line, by its number."""
    rows = page.all("div", id="src")[0].all("span", "row")
    return {int(row.children[0].text): row.text[len(row.children[0].text) : -1] for row in rows}


def row_of(page, line):
    return next(row for row in page.all("span", "row") if row.children[0].text == str(line))


def links_of(row):
    return {link.text: link.attributes.get("href") for link in row.all("a")[1:]}
