"""Fuzzes the parsers of git's output. It needs `pip install atheris`.

    python benchmarks/fuzz/git_output.py [-max_total_time=300] [libFuzzer's options]

An input's first byte chooses the parser. Any input must give a GitError or values that pages can show, and whatever
names and messages git prints must be read back unchanged.
"""

import sys
import tempfile
from contextlib import suppress
from email.utils import format_datetime
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["codeloupe.sources", "codeloupe.text"]):
    from codeloupe.history.diff import marked, read_hunks
    from codeloupe.sources.vcs.git.blame import listed_revisions, read_runs
    from codeloupe.sources.vcs.git.command import GitError
    from codeloupe.sources.vcs.git.listings import read_objects, read_refs, read_tree
    from codeloupe.sources.vcs.git.log import read_commits
    from codeloupe.text.paths import path_bytes

from codeloupe.web.history.gutter import description

ID = b"0123456789" * 4


def log(data):
    for commit in read_commits(iter(data.split(b"\0"))):
        "".join([description(commit), format_datetime(commit.date), commit.message, *commit.tags]).encode()
        "".join(change.path + (change.old_path or "") for change in commit.changes).encode()


def log_of_any_names(data):
    author, date, message, old, new = [*data.split(b"\0"), *[b""] * 4][:5]
    fields = [ID, b"", author, b"", date, b"", message, b"\n:100644 100644 a b R090", old, new]
    try:
        commits = list(read_commits(iter(fields * 2)))
    except GitError as error:
        raise AssertionError("a well-formed log was refused") from error
    assert [[(path_bytes(each.old_path), path_bytes(each.path)) for each in c.changes] for c in commits] == [
        [(old, new)]
    ] * 2


def blame(data):
    listed_revisions(data)
    "".join(run.origin.path + (run.before.path if run.before else "") for run in read_runs(data)).encode()


def blame_of_any_name(data):
    quoted = b'"%s"' % b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\' else bytes([byte]) for byte in data)
    [run] = read_runs(b"%s 1 2 3\nsummary x\nprevious %s %s\nfilename %s\n" % (ID, ID, quoted, quoted))
    assert path_bytes(run.origin.path) == path_bytes(run.before.path) == data


def diff(data):
    for hunk in read_hunks(data):
        for line in (line for row in hunk.rows() for line in marked(row) if line):
            edges = [0, *(edge for span in line.spans for edge in span), len(line.text)]
            assert edges == sorted(edges)


def refs(data):
    "".join(ref.name + ref.commit for ref in read_refs(data, lambda _: None)).encode()


def tree(data):
    "".join(entry.path + entry.id for entry in read_tree(data)).encode()


def objects(data):
    read_objects(data, b"blob")


SEEDS = {
    log: b"%s\0%s\0A\0a@example.com\x001700000000 -0130\0tag: refs/tags/v1\0Fix\n\0\n:1 1 a b R086\0a\0b" % (ID, ID),
    log_of_any_names: b"A\x001700000000 +0100\0Fix\0old\0new",
    blame: b'%s 1 1 2\nauthor A\nprevious %s "a\\tb"\nfilename c\n' % (ID, ID),
    blame_of_any_name: b"a\t\xe9",
    diff: b"@@ -1,2 +1,2 @@ f()\n same\n-f(a, b)\n+f(a, cd)\n\\ No newline at end of file\n",
    refs: b"refs/heads/main  %s 1700000000  \nrefs/tags/main  %s  %s 1700000000\n" % (ID, ID, ID),
    tree: b"100644 blob %s\ta\x00040000 tree %s\tb\0" % (ID, ID),
    objects: b"%s blob 12\nx missing\n" % ID,
}
TARGETS = list(SEEDS)


def run(data):
    with suppress(GitError):
        TARGETS[data[0] % len(TARGETS) if data else 0](data[1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, (target, seed) in enumerate(SEEDS.items()):
            target(seed)
            Path(corpus, target.__name__).write_bytes(bytes([number]) + seed)
        atheris.Setup([sys.argv[0], "-max_total_time=300", *sys.argv[1:], corpus], run)
        atheris.Fuzz()
