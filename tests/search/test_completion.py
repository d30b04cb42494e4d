import random
from collections import Counter

import pytest

from clusters import on_both_engines
from codeloupe.query import parse_query
from codeloupe.search.executor import Options, search
from codeloupe.search.suggest.completion import Completer
from codeloupe.search.suggest.spelling import respellings
from codeloupe.store.handle import Handle
from trees import write_tree

FILES = {
    "src/net/socket.c": "int socket_open(void) { return sock_count; }\nint socket_close(void) { return 0; }\n",
    "src/net/poll.c": "int poll_all(void) { return socket_open() + SocketTable + größe; }\n",
    "src/my dir (old)/a*b.c": "int x = socket_open();\n",
    "tool.py": "def parse(): pass\n",
}


@pytest.fixture
def reader_on(indexed):
    return lambda files: Handle(indexed(files).status().location).reader()


@on_both_engines
def test_completes_what_is_at_the_caret(reader_on):
    reader, completer = reader_on(FILES), Completer()
    for typed, wanted in {
        "socket_|": "socket_open",
        "SOCKETT|": "SocketTable",
        "a sock_| b": "a sock_count b",
        "x socket_c|xx y": "x socket_close y",
        '"int po|"': '"int poll_all"',
        "𝒳 gro\u0308|": "𝒳 größe",
        "defs:socket_c|": "defs:socket_close",
        "defs:(a OR so|": "defs:(a OR socket_close",
        "-lang:py|": "-lang:python",
        "x kind:fun|": "x kind:function",
        "in:comm|": "in:comment",
        "project:|": "project:proj",
        "la|": "lang:",
        "path:NE|": "path:net",
        "path:net/s|": "path:net/socket.c",
        "path:my|": r"path:my\ dir\ \(old\)",
    }.items():
        text = typed.replace("|", "")
        found = completer.complete(reader, text, caret=typed.index("|"))
        assert text[: found.start] + found.items[0].text + text[found.end :] == wanted, typed
    for text in ("", "socket ", "re:/sock", "hist:sock", "defs:sock_", "\\", "path:\0"):
        assert completer.complete(reader, text).items == [], text


@on_both_engines
def test_offers_only_what_follows_the_rest_of_the_term(reader_on):
    ir = "define void @f(ptr %pos) {\n  %incdec.ptr.1 = load ptr, ptr %pos\n  ret void\n}\n"
    reader = reader_on({"a.ll": ir, "a.c": "int lead, least, push;\nint f() { node->left = pop(); /* free list */ }\n"})
    for text, wanted in {
        "refs:%incdec.p": ["ptr.1"],
        "refs:incdec.": ["ptr.1"],
        "refs:%p": ["pos"],
        "x node->le": ["left"],
        'a "free l': ["list"],
        '"free" lea': ["lead", "least"],
        "other->le": [],
        "calls:p": ["pop"],
        "path:proj/a.l": ["proj/a.ll"],
    }.items():
        found = Completer().complete(reader, text)
        assert [item.text for item in found.items] == wanted, text
    assert [item.text for item in Completer().complete(reader, "left = p", field="text").items] == ["pop"]


def test_a_completed_path_finds_its_files(reader_on):
    reader = reader_on(FILES)
    for start in ("my", "a", "src/m"):
        (item,) = Completer().complete(reader, f"path:{start}").items
        files = search(reader, parse_query(f"path:{item.text}", strict=True), Options()).files
        assert [file.path for file in files] == ["src/my dir (old)/a*b.c"]


@on_both_engines
def test_names_are_the_commonest_by_a_plain_count(reader_on):
    rng = random.Random(1)
    files = [{"".join(rng.choices("aAb_", k=rng.randint(1, 4))) for _ in range(20)} for _ in range(30)]
    reader = reader_on({f"{number}.txt": " ".join(words) for number, words in enumerate(files)})
    counts = Counter(word for words in files for word in words)
    for start in sorted(counts)[::4]:
        fitting = [item for item in counts.items() if item[0].lower().startswith(start.lower())]
        offered = Completer().complete(reader, f"refs:{start}", limit=3).items
        assert [(item.text, item.files) for item in offered] == sorted(fitting, key=lambda x: (-x[1], x[0]))[:3], start


def test_follows_commits(indexed, tmp_path):
    index, handle, completer = indexed({"old.c": "int value_old;"}), Handle(tmp_path / "index"), Completer()
    completer.finder.prepare(handle.reader())
    (tmp_path / "proj/old.c").unlink()
    write_tree(tmp_path / "proj", {"new.c": "int value_new;"})
    index.update(workers=0)
    assert [file.path for file in completer.finder.find(handle.reader(), ".c", 5).files] == ["new.c"]
    assert [item.text for item in completer.complete(handle.reader(), "v").items] == ["value_new"]


def test_tells_nothing_of_hidden_projects(indexed, tmp_path):
    index = indexed({"open/shared.c": "int secret_known;"})
    index.update(write_tree(tmp_path / "private", {"secret/s.go": "var secret_hidden, secret_known int"}), workers=0)
    whole, completer = Handle(tmp_path / "index").reader(), Completer()

    def offered(reader):
        texts = ("sec", "defs:sec", "path:s", "lang:", "project:")
        items = {(item.text, item.files) for text in texts for item in completer.complete(reader, text).items}
        files = [file.path for file in completer.finder.find(reader, "s", 9).files]
        return items, files, respellings(reader, parse_query("secret_hiden"))

    assert all("secret_hidden" in str(part) or "s.go" in str(part) for part in offered(whole))
    wanted = {("secret_known", 1), ("shared.c", None), ("c", 1), ("proj", 1)}
    assert offered(whole.limited_to(["proj"])) == (wanted, ["open/shared.c"], [])


def test_respells_only_the_words_that_no_file_has(reader_on):
    reader = reader_on(FILES)
    for text, wanted in {
        "sokcet_open poll_all": {"sokcet_open": ["socket_open"]},
        "soket_clos": {"soket_clos": ["socket_close"]},
        "refs:sockettable": {"sockettable": ["SocketTable"]},
        'text:"pars()"': {"pars": ["parse", "pass"]},
        "poll_all -sokcet_open": {},
        "defs:sock_cont": {},
        "zzzzzz": {},
    }.items():
        assert {each.word: each.similar for each in respellings(reader, parse_query(text))} == wanted, text
