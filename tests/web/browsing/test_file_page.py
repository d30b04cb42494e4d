import random
import re
from pathlib import Path
from urllib.parse import quote

import pytest

from web.browsing.pages import FILES, HUGE, HUGE_LINES, IR, MAIN, ODD_NAMES, lines_of, links_of, parsed, row_of

FIXTURES = Path(__file__).parents[2] / "languages"
SAMPLES = {
    **{path.name: path.read_text() for path in FIXTURES.glob("fixtures/sample.*") if path.suffix != ".symbols"},
    **{path.name: path.read_text() for path in FIXTURES.glob("llvm/data/*.ll")},
    "a.td": 'include "b.td"\nclass Op<int n> { string name = "x"; } // op\ndef Add : Op<1>;\n',
    "a.mlir": "func.func @f(%a: i32) -> i32 {\n^bb0:\n  return %a : i32 // done\n}\n",
    "a.mir": "# RUN: llc %s | FileCheck %s\n---\nname: f\nbody: |\n  bb.0:\n    ; CHECK: RET\n    RET $eax\n...\n",
    "b.s": "@ RUN: llvm-mc %s | FileCheck %s -check-prefix=A\n@ A: it's\nnop @ A-NEXT: nop\n/* a\n A: b\n c */\n",
    "a.md": "# Größe & <b>\n\n```c\nint x;\n```\n\nSee `do_it()` at https://example.org/(a).\n",
    "a.yaml": 'é: "ü <a>"  # c\nlist:\n  - 1\n  - |\n    text\n',
    "a.rst": "Title\n=====\n\n.. code-block:: c\n\n   int x;\n",
    "Makefile": "all: $(OBJ)\n\t$(CC) -o $@ $^ # link\n",
    "a.S": "\tlwz r4,(2f-1b)(r5)\n",
    "a.html": FILES["page.html"],
    "a.txt": "plain\x0c text\rwith snake_case &amp; <i>\n\n",
}


def mutated(text, rng):
    """With odd characters put in, and its end cut off."""
    for _ in range(8):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(['"', "<", "&", "/*", "\n", "ß", "𝄞", "→", "'", "&lt;", "%", "@"]) + text[at:]
    return text[: rng.randrange(len(text) // 2, len(text))]


TEXTS = SAMPLES | {f"broken/{name}": mutated(text, random.Random(name)) for name, text in SAMPLES.items()}
SAVED = {
    "bom.c": b"\xef\xbb\xbf" + MAIN.encode(),
    "crlf.c": MAIN.replace("\n", "\r\n").encode(),
    "cr.c": MAIN.replace("\n", "\r").encode(),
    "utf16.c": MAIN.encode("utf-16"),
    "decomposed.c": MAIN.replace("ö", "o\u0308").encode(),
}
LONG = "a = 1;\nb" + "é" * 30_000 + "\nint after;\n"


@pytest.fixture(scope="module")
def client(client_of):
    return client_of(FILES, texts=TEXTS | SAVED | {"long.c": LONG})


@pytest.mark.parametrize("name", TEXTS)
def test_markup_holds_exactly_the_text_and_marks_exactly_the_matches(client, name):
    pattern = r"[a-z]\W+[a-z]|[<&ß]"
    page = parsed(client.get(f"/xref/texts/{name}", params={"full": pattern, "mode": "regex", "case": "yes"}))
    expected = TEXTS[name].removesuffix("\n").split("\n")
    assert list(lines_of(page).values()) == expected
    for line, row in zip(expected, page.all("span", "row"), strict=True):
        assert "".join(mark.text for mark in row.all("mark")) == "".join(re.findall(pattern, line))


def test_markup_that_opengrok_clients_read(client):
    response = client.get("/source/xref/proj/src/main.c")
    page = parsed(response)
    assert page.all("title")[0].text == "main.c - codeloupe cross reference for /proj/src/main.c"
    assert page.all("div", id="src")[0].children == page.all("pre")
    assert '<a class="l" name="9" href="#9">9</a>' in response.text
    assert '<a class="hl" name="10" href="#10">10</a>' in response.text
    assert (
        '<a class="xf intelliWindow-symbol" name="total" href="/source/s?refs=total&amp;project=proj" '
        'data-definition-place="def">total</a>'
    ) in response.text
    uses = {
        link.text: (link.attributes["data-definition-place"], link.attributes["href"])
        for link in page.all("a", "intelliWindow-symbol")
    }
    assert uses["total"] == ("defined-in-file", "#total")
    assert uses["helper"] == ("undefined-in-file", "/source/s?defs=helper&project=proj")


def test_links_lead_to_the_right_definition_without_a_script(client):
    page = parsed(client.get("/xref/proj/src/main.c"))

    def followed(line, name):
        address = client.get(links_of(row_of(page, line))[name]).headers["location"]
        return re.sub(r"\?[^#]*", "", address)

    assert followed(8, "count") == "/xref/proj/src/main.c#4"
    assert followed(14, "count") == "/xref/proj/src/main.c#14"
    assert followed(1, "util.h").partition("#")[0] == "/xref/proj/src/util.h"
    assert links_of(row_of(page, 3)) == {"https://example.org/a?b=1&c=2": "https://example.org/a?b=1&c=2"}


@pytest.mark.parametrize(
    ("name", "text", "style"),
    [
        ("proj/src/main.c", "while", "k"),
        ("proj/src/main.c", '"done"', "s"),
        ("proj/test/sum.ll", "i32", "t"),
        ("proj/test/sum.ll", "@first", "xf"),
        ("texts/a.td", "Op", "xc"),
        ("texts/a.mlir", "// done", "c"),
        ("texts/a.mir", "bb.0", "xlbl"),
        ("texts/a.yaml", "# c", "c"),
        ("texts/a.S", "2f", "n"),
        ("texts/a.yaml", "é", "f"),
    ],
)
def test_colours(client, name, text, style):
    assert text in [element.text for element in parsed(client.get(f"/xref/{name}")).all(style=style)]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_looks_the_same_however_it_was_saved(client, name):
    assert list(lines_of(parsed(client.get(f"/xref/texts/{name}"))).values()) == MAIN.split("\n")[:-1]
    assert client.get(f"/raw/texts/{name}").content == SAVED[name]


@pytest.mark.parametrize("name", SAVED)
def test_mo_counts_the_characters_of_the_file_as_saved(client, name):
    saved = SAVED[name].decode("utf-16" if name == "utf16.c" else "utf-8-sig")
    offset = len(saved[: saved.index("\tsum++")].encode("utf-16-le")) // 2
    for given, line in ((offset - 1, 14), (offset, 15), (10**9, 266)):
        location = client.get(f"/xref/texts/{name}?full=sum&mo={given}").headers["location"]
        assert location == f"/xref/texts/{name}?full=sum&fi={line}#{line}"


@pytest.mark.parametrize(("parameters", "line"), [("fi=9", 9), ("fi=main", 12), ("h=total", 4), ("fi=5-7", 5)])
def test_fi_focuses_its_line(client, parameters, line):
    page = parsed(client.get(f"/xref/proj/src/main.c?{parameters}"))
    assert [link.text for link in page.all("a", autofocus=None)] == [str(line)]


@pytest.mark.parametrize("parameters", ["r=", "r=unknown", "fi=%00", "fi=-", "mo=-1", "full=defs:(a", "defs=&x=1"])
def test_stray_parameters_do_no_harm(client, parameters):
    assert len(lines_of(parsed(client.get(f"/xref/proj/src/main.c?{parameters}")))) == MAIN.count("\n")


def test_every_line_of_a_huge_file_is_reached_by_links(client):
    address, seen, pages = "/xref/proj/huge.h?fi=12000", set(), 0
    for direction in ("next", "prev"):
        following = [address]
        while following:
            text = client.get(following[0]).text
            seen.update(map(int, re.findall(r' name="(\d+)"', text)))
            following = re.findall(f'rel="{direction}" href="([^"]+)"', text)
            pages += 1
    assert seen == set(range(1, HUGE_LINES + 1))
    assert pages > 5


@pytest.mark.parametrize("parameters", ["fi=21000", "fi=REGISTER_21000", "full=REGISTER_21000"])
def test_a_huge_file_opens_at_its_line(client, parameters):
    lines = lines_of(parsed(client.get(f"/xref/proj/huge.h?{parameters}")))
    assert len(lines) < 5000
    assert all(text == HUGE[number - 1] for number, text in lines.items())
    assert {20_900, 21_100} <= lines.keys()


def test_a_large_file_is_shown_whole_on_request(client):
    assert client.get("/xref/proj/huge.h?all=true").text.count('<span class="row"') == HUGE_LINES


def test_an_overlong_line_is_cut_and_says_so(client):
    page = parsed(client.get("/xref/texts/long.c"))
    assert lines_of(page) == {1: "a = 1;", 2: "b" + "é" * 9999, 3: "int after;"}
    assert row_of(page, 2).all("span", "cut")[0].attributes["data-size"] == "40.0 kB"
    assert row_of(page, 3).all("span", "k")


def test_prefixes_link_run_and_check_lines(client):
    page = parsed(client.get("/xref/proj/test/sum.ll"))
    assert links_of(row_of(page, 1)).items() >= {"FAST": "#5", "SLOW": "#7"}.items()
    assert links_of(row_of(page, 5)) == {"FAST": "#1"}
    assert [link.text for link in page.all("div", id="src")[0].all("a", "dead")] == ["GONE"]
    assert [row.children[0].text for row in page.all("span", "check")] == ["5", "6", "7"]
    assert list(lines_of(page).values()) == IR.split("\n")[:-1]


def test_prefixes_are_linked_and_folded_in_any_language(client):
    page = parsed(client.get("/xref/texts/b.s"))
    assert [links_of(row_of(page, line))["A"] for line in (1, 2, 3)] == ["#2", "#1", "#1"]
    assert [row.children[0].text for row in page.all("span", "check")] == ["2", "5"]


def test_ir_outline_has_functions_blocks_and_graphs(client):
    [outline] = parsed(client.get("/xref/proj/test/sum.ll")).all("nav", id="file-outline")
    assert [item.children[0].text for item in outline.all("li")] == ["@limit", "@first", "entry", "done", "@second"]
    graphs = [client.get(link.attributes["href"]) for link in outline.all("a", "graph")]
    assert [(graph.status_code, "done" in graph.text) for graph in graphs] == [(200, True), (200, False)]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_odd_names_open_from_the_listing(client, name):
    links = {link.text: link.attributes["href"] for link in parsed(client.get("/xref/proj/odd/")).all("a")}
    page = parsed(client.get(links[name]))
    assert lines_of(page) == {1: FILES[f"odd/{name}"].rstrip()}
    [download] = [link.attributes["href"] for link in page.all("a") if link.text == "Download"]
    disposition = client.get(download).headers["content-disposition"]
    assert f'filename="{name}"' in disposition or disposition.endswith(f"UTF-8''{quote(name, safe='')}")


def test_files_without_text(client):
    assert "This file is empty" in client.get("/xref/proj/empty.txt").text
    assert "binary file of 4 B" in client.get("/xref/proj/blob.bin").text
    [figure] = parsed(client.get("/xref/proj/picture.png")).all("figure")
    assert client.get(figure.all("img")[0].attributes["src"]).headers["content-type"] == "image/png"


def test_an_excerpt_is_coloured_and_bounded(client):
    assert client.get("/excerpt/proj/src/util.c?from=5&to=6").text.startswith('\t<span class="k">return</span>')
    assert client.get("/excerpt/proj/huge.h?from=9000&to=20000").text.count("\n") == 49
    assert client.get("/excerpt/proj/src/util.c?from=900").text == ""
    assert client.get("/excerpt/proj/src/util.c?from=5&to=1").text == ""
