"""Names that mean two things, things that are gone, and things that are too large."""

import random
import shutil
from contextlib import closing

import pytest

from codeloupe.errors import SourceError, UsageError
from codeloupe.history import diff, tree
from codeloupe.history.project import ProjectHistory
from codeloupe.sources.folder import Folder
from codeloupe.sources.vcs.repositories import Repositories


@pytest.fixture
def history(repo):
    with closing(ProjectHistory(Repositories(Folder(str(repo.path))))) as history:
        yield history


def test_a_name_means_what_it_does_in_the_index(repo, history):
    first = repo.commit({"a": "1"})
    repo.git("tag", "both")
    second = repo.commit({"a": "2"})
    repo.git("branch", "both")
    repo.git("branch", first)
    repositories = Repositories(Folder(str(repo.path)), branches=["*both"])
    refs = repositories.branches(repositories.holding(""))
    named = {ref.name: history.resolve("", ref.name) for ref in refs}
    assert named == {
        "both": second,
        "main": second,
        "tags/both": first,
    }
    assert [history.resolve("", name) for name in (first, "both~1", second[:7])] == [first, first, second]
    assert history.branch("") == "main"
    repo.git("switch", "-q", "--detach", "HEAD")
    assert history.branch("") is None


def test_the_log_of_what_was_deleted(repo, history):
    first = repo.commit({"old/a": "a", "old/b": "b", "c": "c"})
    second = repo.commit({"old/a": None, "old/b": None, "c": None})
    for path, is_folder in [("old", True), ("c", False)]:
        page = history.log(path)
        assert [(entry.commit.id, entry.path) for entry in page.entries] == [(second, path), (first, path)]
        assert page.is_folder == is_folder
        assert history.commit_ids(path) == [second, first]


def test_a_missing_folder_does_not_borrow_the_repository_above_it(repo):
    repo.commit({"inner/a": "a"})
    shutil.rmtree(repo.path / "inner")
    history = ProjectHistory(Repositories(Folder(str(repo.path / "inner"))))
    assert not history.is_versioned("a")
    with pytest.raises(SourceError, match="not on this machine"):
        history.log("a")


def test_what_is_too_large_is_refused(repo, history, monkeypatch):
    head = repo.commit({"long": "x\n" * 100, "wide": "x" * 1001})
    monkeypatch.setattr(diff, "MAX_DIFF_LINES", 99)
    monkeypatch.setattr(tree, "MAX_COMPARED_BYTES", 1000)
    with pytest.raises(UsageError, match="over 99 lines"):
        history.differences.diff("long", None, head)
    assert history.differences.patch("long", None, head).count(b"+x\n") == 100
    for ask in (lambda: history.differences.diff("wide", None, head), lambda: history.blame("wide")):
        with pytest.raises(UsageError, match=r"over 1\.0 kB"):
            ask()


def test_the_blame_of_an_edited_file_is_that_of_git(repo, history):
    rng, lines = random.Random(0), [f"line {number}\n" for number in range(12)]
    for step in range(16):
        for _ in range(3):
            at = rng.choice([0, len(lines), rng.randrange(len(lines) + 1)])
            lines[at : at + rng.randrange(3)] = [f"{rng.random()}\n" for _ in range(rng.randrange(3))]
        text = "".join(lines)
        if step % 4 == 0:
            repo.commit({"a": text})
        else:
            (repo.path / "a").write_text(text)
            expected = [line.lstrip("^")[:39] for line in repo.git("blame", "-ls", "a").splitlines()]
            found = history.blame("a", text=text.encode())
            assert [line.commit.id[:39] if line.commit else "0" * 39 for line in found] == expected
