import pytest

from codeloupe.highlighting import highlight, line_colours, text_colours
from codeloupe.store.files import Piece
from codeloupe.store.handle import Handle
from codeloupe.store.reader import Place
from codeloupe.web.pages.code import coloured

SOURCE = '/* é\n   int inside */\nstruct page *get(int n) { return f("é<", 12); } // end\n'
LAST_LINE = [
    ("struct", "keyword"),
    ("page", "type"),
    ("get", "function"),
    ("int", "keyword"),
    ("return", "keyword"),
    ("f", "function"),
    ('"é<"', "string"),
    ("12", "number"),
    ("// end", "comment"),
]


@pytest.fixture
def stored(indexed, tmp_path):
    def store(path, text):
        indexed({path: text})
        return Handle(str(tmp_path / "index")).reader().file(Place("proj", path))

    return store


def colours_of(file, text):
    return line_colours(file, file.text().index(text.encode()), text)


def pieces(line, colours):
    return [(line[start:end], style) for start, end, style in colours]


def test_a_line_has_the_colours_that_its_context_gives(stored):
    file, lines = stored("a.c", SOURCE), SOURCE.splitlines()
    of_text = text_colours("c", SOURCE.encode(), [3, 2, 99])
    assert list(of_text) == [2, 3]
    for colours in (of_text, {line: colours_of(file, lines[line - 1]) for line in (2, 3)}):
        assert pieces(lines[1], colours[2]) == [("   int inside */", "comment")]
        assert pieces(lines[2], colours[3]) == LAST_LINE
    assert pieces(lines[2][36:], colours_of(file, lines[2][36:43])) == [('é<"', "string"), ("12", "number")]


def test_a_line_of_a_large_file_reads_no_text(stored):
    file = stored("a.c", "int filler;\n" * 50_000 + SOURCE)
    line = SOURCE.splitlines()[2]
    assert pieces(line, line_colours(file, file.info.size - len(line.encode()) - 1, line)) == LAST_LINE
    assert file.stored.bytes_read == 0


def test_pygments_colours_a_language_without_a_reader():
    assert text_colours("yaml", "é: 1\nkey: 'x' # note\n".encode(), [2])[2][-1] == (9, 15, "comment")


@pytest.mark.parametrize("path", ["a.c", "a.ll", "a.md", "a.yaml"])
def test_tokens_spell_the_lines(stored, path):
    text = SOURCE + '\n\n@"a b" = #if #iffy http://x.org/(a) enum  e(\nno end'
    file = stored(path, text)
    code = highlight(file, Piece(0, 1, file.text()))
    assert "".join(code.tokens[index].text for index in code.stream) == text + "\n"


def test_a_mark_is_one_element_whatever_colours_it_crosses():
    html = coloured('if "a<b" x', [(0, 2, "keyword"), (3, 8, "string")], [(1, 5)])
    assert html == (
        '<span class="k">i</span><b><span class="k">f</span> <span class="s">"a</span></b>'
        '<span class="s">&lt;b"</span> x'
    )
