"""The follower, on real folders. Tests wait for an outcome, and assert nothing about how long it takes."""

import contextlib
import os
import shutil
import threading
import time

import pytest
import watchfiles

from codeloupe import Index, IndexBusyError, StorageError
from codeloupe.indexing import follower
from codeloupe.store.handle import Handle
from sources.repos import serving, write
from trees import hits

PATIENCE_S = 60


def eventually(observe, expected):
    give_up = time.monotonic() + PATIENCE_S
    while observe() != expected and time.monotonic() < give_up:
        time.sleep(0.02)
    assert observe() == expected


class Following:
    def __init__(self, folder):
        self.index, self.engine = Index(folder), Handle(folder).engine
        self.problems, self.updates, self.stop = [], [], threading.Event()

    def start(self, source, **options):
        self.index.update(source, workers=0)
        options |= {"workers": 0, "on_problem": self.problems.append, "on_update": self.updates.append}
        self.thread = threading.Thread(target=follower.follow, args=(self.engine, self.stop), kwargs=options)
        self.thread.start()
        eventually(lambda: bool(self.updates), True)

    def sees(self, query, *expected):
        eventually(lambda: hits(self.index, query), list(expected))


@pytest.fixture(params=["swept", "surveyed"])
def following(request, tmp_path, monkeypatch):
    if request.param == "surveyed":
        monkeypatch.setattr(follower, "_SURVEYED_FILES", 0)
    monkeypatch.setattr(follower, "_POLL_INTERVAL_S", 0.1)
    monkeypatch.setattr(follower, "_REFS_INTERVAL_S", 0.1)
    following = Following(tmp_path / "index")
    yield following
    following.stop.set()
    with contextlib.suppress(AttributeError):
        following.thread.join()


def test_edits_new_folders_and_renames(following, tmp_path):
    root = tmp_path / "tree"
    write(root, {"a": "one", "d/b": "one"})
    (root / "alias").symlink_to("d")
    following.start(root)
    write(root, {"a": None, "d/b": "two", "new/deep/c": "two"})
    following.sees("one OR two", "d/b:1", "new/deep/c:1")
    (root / "new").rename(root / "moved")
    following.sees("two", "d/b:1", "moved/deep/c:1")
    shutil.rmtree(root / "d")
    write(root, {"moved/deep/c": "three", "d/b": "three"})
    following.sees("three", "d/b:1", "moved/deep/c:1")
    write(root, {"d/b": "four"})
    following.sees("four", "d/b:1")
    write(root, {os.fsdecode(b"caf\xe9"): "five"})
    following.sees("five", "caf\\xe9:1")
    assert following.problems == []


def test_commits_and_ignore_rules(following, repo):
    repo.commit({"a": "one"})
    write(repo.path, {"out/b": "one"})
    following.start(repo.path)
    write(repo.path, {".gitignore": "out/"})
    following.sees("one", "a:1")
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    following.sees("hist:reworded", "a")


def test_a_busy_index_delays_a_change_and_other_writers_projects_are_followed(following, tmp_path):
    write(tmp_path, {"tree/a": "one", "other/b": "one"})
    following.start(tmp_path / "tree")
    with following.engine.writer(wait_s=PATIENCE_S):
        write(tmp_path, {"tree/a": "two"})
        time.sleep(0.5)
    following.sees("two", "a:1")
    following.index.update(tmp_path / "other", workers=0, wait_s=PATIENCE_S)
    write(tmp_path, {"other/b": "three"})
    following.sees("three", "b:1")


def test_a_folder_that_goes_and_comes_back(following, tmp_path):
    write(tmp_path, {"tree/a": "one"})
    following.start(tmp_path / "tree")
    (tmp_path / "tree").rename(tmp_path / "away")
    eventually(lambda: bool(following.index.status().projects[0].error), True)
    write(tmp_path, {"tree/b": "two"})
    following.sees("one OR two", "b:1")


def test_polling_when_the_system_has_no_more_watches(following, tmp_path, monkeypatch):
    def refuse(*paths, **options):
        raise OSError("OS file watch limit reached")
        yield

    monkeypatch.setattr(watchfiles, "watch", refuse)
    write(tmp_path, {"tree/a": "one"})
    following.start(tmp_path / "tree")
    write(tmp_path, {"tree/d/b": "two"})
    following.sees("two", "d/b:1")
    assert following.problems == ["cannot watch for changes: OS file watch limit reached; polling instead"]


def test_a_url_is_fetched_on_an_interval(following, repo):
    repo.commit({"a": "one"})
    with serving(repo, "me:secret") as server:
        following.start(server.url.replace("//", "//me:secret@"), fetch_interval_s=0.1)
        server.state = "down"
        eventually(lambda: "503" in (following.index.status().projects[0].error or ""), True)
        following.sees("one", "a:1")
        repo.commit({"a": "two"})
        server.state = "up"
        following.sees("two", "a:1")
        eventually(lambda: following.index.status().projects[0].error, None)


@pytest.mark.parametrize("following", ["surveyed"], indirect=True)
def test_an_edit_does_not_wait_for_the_sweep_of_a_large_project(following, repo, monkeypatch):
    repo.commit({"a.txt": "one", ".gitignore": "build/\n"})
    write(repo.path, {"build/made.txt": "forced"})
    began, may_end, survey = threading.Event(), threading.Event(), follower.survey

    def slow_survey(*arguments):
        began.set()
        may_end.wait(2 * PATIENCE_S)
        return survey(*arguments)

    monkeypatch.setattr(follower, "survey", slow_survey)
    following.start(repo.path)
    repo.git("add", "-f", "build/made.txt")
    repo.git("commit", "-qm", "Track it")
    assert began.wait(PATIENCE_S)
    write(repo.path, {"a.txt": "two"})
    following.sees("two", "a.txt:1")
    assert hits(following.index, "forced") == []
    may_end.set()
    following.sees("hist:track", "build/made.txt")
    write(repo.path, {"build/made.txt": "watched"})
    following.sees("watched", "build/made.txt:1")


@pytest.mark.parametrize("error", [IndexBusyError("taken"), StorageError("broken")])
def test_a_project_that_cannot_be_updated_holds_up_no_other(following, tmp_path, monkeypatch, error):
    def lease(_, project, *, wait_s=0):
        if project == "a":
            raise error
        return contextlib.nullcontext()

    write(tmp_path, {"a/f": "old", "b/f": "old"})
    following.index.update(tmp_path / "a", workers=0)
    monkeypatch.setattr("codeloupe.engine.embedded.writer._EmbeddedWriter.lease", lease)
    following.start(tmp_path / "b")
    write(tmp_path, {"a/f": "new", "b/g": "new"})
    following.sees("new", "g:1")
    assert following.problems == ["a cannot be kept up to date: broken"] * (error.message == "broken")
