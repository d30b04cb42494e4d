import random

from codeloupe.search.suggest.file_finder import FileFinder
from codeloupe.store.handle import Handle
from trees import write_tree

PATHS = [
    "kernel/sched/core.c",
    "kernel/sched/core_sched.c",
    "net/core/dev.c",
    "lib/hardcore.c",
    "tests/core.c",
    "docs/checks.md",
    "lib/InstCombineAddSub.cpp",
    "cafe\u0301/Größe.txt",
    "odd/line\nfeed (1).c",
]


def finder_on(paths, indexed, tmp_path):
    indexed(dict.fromkeys(paths, "x"))
    reader, finder = Handle(tmp_path / "index").reader(), FileFinder()
    return lambda text, limit=100: finder.find(reader, text, limit)


def test_puts_the_likeliest_file_first(indexed, tmp_path):
    find = finder_on(PATHS, indexed, tmp_path)
    assert [file.path for file in find("core").files] == [PATHS[at] for at in (0, 4, 1, 3, 2)]
    for text, at in {
        "sched core": 0,
        "dev net": 2,
        "proj/net/core/dev.c": 2,
        "./net/core/dev.c": 2,
        "kscore": 0,
        "icas": 6,
        "INSTCOMBADD": 6,
        "café/": 7,
        "gröẞe": 7,
        "line feed (1)": 8,
    }.items():
        assert find(text).files[0].path == PATHS[at], text
    assert [(find(text).line, find(text).files[0].path) for text in ("dev.c:12:5", "dev.c#L7")] == [
        (12, PATHS[2]),
        (7, PATHS[2]),
    ]
    assert (find("", 8).has_more, find("", 9).has_more) == (True, False)


def test_a_word_may_name_the_project(indexed, tmp_path):
    index = indexed({"main.c": "x", "docs/ripgrep-main.md": "x"})
    index.update(write_tree(tmp_path / "ripgrep", {"crates/core/main.rs": "x", "build.rs": "x"}), workers=0)
    reader, finder = Handle(tmp_path / "index").reader(), FileFinder()
    main, notes = "crates/core/main.rs", "docs/ripgrep-main.md"
    for text, wanted in {
        "ripgrep main": [main, notes],
        "main RipGrep": [main, notes],
        "ripgrep core main": [main],
        "ripgrep/main": [main],
        "rip main": [notes, main],
        "ripgrep": [notes, "build.rs", main],
    }.items():
        assert [file.path for file in finder.find(reader, text, 9).files] == wanted, text


def test_finds_exactly_the_paths_that_have_the_letters_in_order(indexed, tmp_path):
    rng = random.Random(2)

    def name():
        return "".join(rng.choices("abcdé_", k=rng.randint(1, 4)))

    paths = {"/".join(name() for _ in range(rng.randint(1, 3))) + ".x" for _ in range(60)}
    find = finder_on(paths, indexed, tmp_path)

    def has_in_order(path, letters):
        rest = iter(path)
        return all(letter in rest for letter in letters)

    for text in (name() + rng.choice(["", ".", "/a"]) for _ in range(200)):
        files = find(text).files
        assert sorted(file.path for file in files) == sorted(path for path in paths if has_in_order(path, text)), text
        assert {"".join(file.path[start:end] for start, end in file.spans) for file in files} <= {text}
