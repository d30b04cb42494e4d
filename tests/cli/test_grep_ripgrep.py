"""Byte for byte against ripgrep, in a pipe and on a terminal."""

import os
import random
import shlex
import subprocess
import sys

import pytest

from cli.grep_trees import RIPGREP, build_index, grep, needs_ripgrep, ripgrep
from codeloupe.search.grep.filter import FileFilter, TypeChoice
from codeloupe.search.grep.types import TYPE_GLOBS
from codeloupe.store.files import CHUNK_BYTES
from trees import write_tree

pytestmark = needs_ripgrep

FILES = {
    ".hidden": "foo\n",
    "100%s.txt": "foo %d\n",
    "Makefile": "all: foo\n",
    "a.c": "foo a foo\nb\nc\nfoo\nFoo x\nd\n\ne\nf\nfood\n\tfoofoo(é, foo);\ng foo",
    "empty.c": "",
    "nul.c": "foo\nx\0y foo\nbar\n",
    "none.h": "nothing here\n",
    "sub/b.py": "x\nfoo\nbar\n",
    "sub/deep/c.c": "é foo\nbar\n--flag\n",
    "sub/deep/d.h": "bar\nfoo\n",
}


def long_text():
    """Several chunks, with a needle on the last line of one and on the first line of another."""
    lines = [f"{number:099}\n" for number in range(4 * CHUNK_BYTES // 100)]
    per_chunk = CHUNK_BYTES // 100 + 1
    for at in (per_chunk - 1, 3 * per_chunk, len(lines) - 1):
        lines[at] = "needle".ljust(99, "-") + "\n"
    return "".join(lines)


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    root = tmp_path_factory.mktemp("grep")
    build_index(root / "index", write_tree(root / "small", FILES), write_tree(root / "big", {"long.txt": long_text()}))
    return root


@pytest.fixture
def agree(trees, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def check(arguments, folder="small", terminal=False):
        monkeypatch.chdir(trees / folder)
        assert grep(trees / "index", *arguments, terminal=terminal) == ripgrep(*arguments, terminal=terminal), arguments

    return check


@pytest.mark.parametrize("terminal", [False, True], ids=["pipe", "terminal"])
@pytest.mark.parametrize(
    "arguments",
    [
        "foo",
        "absent",
        "''",
        "foo a.c",
        "foo sub/ ./a.c",
        "foo . -n",
        "-e --flag -e bar",
        "-- --flag",
        "-inA1 FOO",
        "--context=1 --regexp=bar",
        "-F 'foo('",
        "-S foo",
        "-S Foo",
        "-is foo",
        "-w foo",
        "-x 'foo|bar'",
        "-xw foo",
        "-c -o foo",
        "-o 'x*' sub/b.py",
        "-m0 foo",
        "-m1 -A3 foo",
        "-m1 -A3 -v foo",
        "-q foo",
        "-q absent",
        "--files-without-match foo",
        "--vimgrep foo a.c",
        "--color=never foo",
        "-p foo",
        r"-U 'foo\nbar'",
        r"-U -C1 'oo\n(ba|F)'",
        r"-U -o 'oo\nba'",
        r"-U -v 'foo\nbar'",
        r"-U -c 'foo\s'",
        r"-U -m1 'foo\s'",
        r"-U --vimgrep 'oo\nba'",
        "-U -c foo",
    ],
)
def test_output(agree, arguments, terminal):
    agree(shlex.split(arguments), terminal=terminal)


@pytest.mark.parametrize("seed", range(4))
def test_flags_in_combination(agree, seed):
    rng = random.Random(seed)
    flags = [
        "-i",
        "-w",
        "-n",
        "-N",
        "-o",
        "-m2",
        "--null",
        "--column",
        "--vimgrep",
        "--color=always",
        "--heading",
        "--no-heading",
        "-H",
        "-I",
    ]
    for _ in range(40):
        mode = rng.choice(["", "", "", "-v", "-l", "-c", "--count-matches", "-vl"])
        context = rng.choice(["", "", "-A1", "-B2", "-C1", "-A2 -B1"])
        place = rng.choice(["", "", "a.c", "sub a.c"])
        arguments = [*rng.sample(flags, rng.randint(0, 4)), *f"{mode} {context} fo+|bar {place}".split()]
        agree(arguments, terminal=rng.random() < 0.4)


@pytest.mark.parametrize(
    "arguments", ["-n needle", "-nC3 needle", "-m2 -nA2 needle", "-vn needle", "-vc -m999 needle", r"-Un -e '-\n\d'"]
)
def test_across_chunks(agree, arguments):
    agree(shlex.split(arguments), "big")


@pytest.mark.parametrize(
    "arguments",
    [
        "-g *.c",
        "-g !*.c",
        "-g *.{c,py}",
        "-g *.[ch] -g !deep",
        "-g !*.c -g a.c",
        "-g sub/*",
        "-g sub/**",
        "-g /a.c",
        "-g **/deep/*.h",
        "-g !sub/",
        "-g !sub sub",
        "-g sub/deep/* sub",
        "-g sub/deep/* ./sub",
        "-g *.c sub/b.py",
        "-g Makefile",
        "-tc",
        "-tc -Th",
        "-Tc",
        "-t make -t py",
        "-g *.c -Tc",
        "-g !d.h -tc",
    ],
)
def test_globs_and_types(agree, arguments):
    agree(["-l", "foo", *arguments.split()])


def test_paths_from_a_subfolder(agree, trees):
    agree(["foo"], "small/sub")
    agree(["foo", "-g", "deep/*"], "small/sub")
    agree(["foo", "../a.c", ".."], "small/sub")
    agree(["foo", "-g", "sub/*", str(trees / "small/sub")])
    agree(["foo", "small", "-g", "small/*.c"], ".")


def test_types_mean_what_they_mean_to_ripgrep():
    listed = subprocess.run(["rg", "--no-config", "--type-list"], capture_output=True, text=True).stdout
    theirs = {name: globs.split(", ") for name, _, globs in (line.partition(": ") for line in listed.splitlines())}
    names = {glob.replace("*", "x").encode() for globs in theirs.values() for glob in globs if "[" not in glob}
    for name in TYPE_GLOBS:
        ours, same = FileFilter(types=[TypeChoice(name, True)]), FileFilter(theirs[name])
        assert [file for file in names if ours.admits(b"", file, "") and not same.admits(b"", file, "")] == [], name


@pytest.mark.parametrize("flags", ["", "-H", "-c", "-l", "-v", "-o", "--vimgrep", "-p -H", "a.c"])
@pytest.mark.parametrize("pattern", ["foo", "absent"])
def test_a_binary_file_that_is_named(agree, pattern, flags):
    agree([pattern, *flags.split(), "nul.c"])


def piped(command, text, **options):
    done = subprocess.run(command, input=text, capture_output=True, timeout=60, **options)
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        *((each, FILES["a.c"].encode()) for each in ("foo", "-H -n -C1 foo", "-l foo", "-c absent", "-g *.h foo -")),
        ("--vimgrep -iw foo", b"caf\xe9 Foo\r\n\xff\xfefoo \xc3"),
        ("^foo", "foo\nbar\n".encode("utf-16")),
        ("^foo", "foo\nbar\n".encode("utf-8-sig")),
        ("foo", b"foo\n\0\nfoo\n"),
        ("foo", b""),
    ],
)
def test_a_pipe_is_searched_and_needs_no_index(tmp_path, arguments, text):
    ours = [sys.executable, "-m", "codeloupe", "grep", "--index", str(tmp_path / "none")]
    assert piped([*ours, *arguments.split()], text) == piped([*RIPGREP, *arguments.split()], text)


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    "arguments", ["-n foo", "-nC1 foo", "-nB3 food", "-nA2 -m2 foo", "-nv -C1 o", "-nA3 ^c", "-nU o\\nb", "-c foo"]
)
def test_a_pipe_gives_the_same_however_it_is_cut(trees, monkeypatch, arguments, size):
    monkeypatch.setattr("codeloupe.service.grep._BLOCK_BYTES", size)
    with open(trees / "small/a.c") as file:
        before = os.dup(0)
        os.dup2(file.fileno(), 0)
        try:
            ours = grep(trees / "index", *arguments.split())
        finally:
            os.dup2(before, 0)
            os.close(before)
    assert ours == piped([*RIPGREP, *arguments.split()], FILES["a.c"].encode())


def test_a_pipe_may_be_named_as_the_shell_does(trees):
    reading, writing = os.pipe()
    os.write(writing, b"bar\nfoo\n")
    os.close(writing)
    command = [sys.executable, "-m", "codeloupe", "grep", "-n", "foo", f"/dev/fd/{reading}", "/dev/stdin"]
    done = subprocess.run(command, input=b"foo\n", pass_fds=[reading], capture_output=True, cwd=trees)
    os.close(reading)
    assert done.stdout == b"/dev/fd/%d:2:foo\n/dev/stdin:1:foo\n" % reading


def test_a_pipe_is_answered_before_it_ends_and_beside_other_paths(trees):
    command = [
        sys.executable,
        "-m",
        "codeloupe",
        "grep",
        "--index",
        str(trees / "index"),
        "-A1",
        "foo",
        "-",
        "Makefile",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, cwd=trees / "small"
    ) as grep:
        for line, printed in [(b"foo\n", b"<stdin>:foo\n"), (b"next\n", b"<stdin>-next\n")]:
            grep.stdin.write(line)
            assert grep.stdout.readline() == printed
        assert grep.communicate(timeout=60)[0] == b"--\nMakefile:all: foo\n"
