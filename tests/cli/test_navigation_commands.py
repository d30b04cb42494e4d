import json
from xml.etree import ElementTree

import pytest

from codeloupe import Index
from codeloupe.cli import main
from sources.repos import Repo, needs_git
from trees import write_tree

FILES = {
    "a:1.c": "int work(void);\nint main(void) { return work(); }\n",
    "b.c": "int work(void) { return 0; }\n",
    "f.ll": "define void @f(i1 %c) {\n  br i1 %c, label %a, label %b\na:\n  br label %b\nb:\n  ret void\n}\n",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("commands")
    Index(root / "index").update(write_tree(root / "proj", FILES), workers=0)
    return root


@pytest.fixture
def run(root, capsys, monkeypatch):
    monkeypatch.chdir(root / "proj")
    return lambda *args, index=root / "index": (main([*args, "--index", str(index)]), *capsys.readouterr())


def test_def_prints_what_an_editor_opens(run):
    expected = "b.c:1:5:int work(void) { return 0; }\na:1.c:1:5:int work(void);\n"
    assert (
        run("def", "proj/a:1.c:2:25") == run("def", "a:1.c:2:27") == run("def", "--name", "work") == (0, expected, "")
    )
    assert "leaves out 1 more definition" in run("def", "--limit", "1", "a:1.c:2:25")[2]


def test_refs_as_json_is_what_the_python_api_gives(run, root):
    code, out, _ = run("refs", "--json", "proj/b.c:1:5")
    found = [(each["project"], each["path"], each["line"], each["column"]) for each in json.loads(out)["locations"]]
    assert (code, found) == (0, [("proj", "b.c", 1, 5), ("proj", "a:1.c", 1, 5), ("proj", "a:1.c", 2, 25)])
    index = Index(root / "index")
    assert [(at.project, at.path, at.line, at.column) for at in index.references("proj/b.c", 1, 5).locations] == found
    assert index.definitions("proj/a:1.c", 2, 25).locations[0].path == "b.c"
    assert run("refs", "--calls", "b.c:1:5")[1] == "a:1.c:2:25:int main(void) { return work(); }\n"


def test_cfg(run, root):
    graph = json.loads(run("cfg", "proj/f.ll", "f")[1])
    blocks = [(each["name"], each["line"], each["successors"]) for each in graph["blocks"]]
    assert blocks == [("0", 2, ["a", "b"]), ("a", 3, ["b"]), ("b", 5, [])]
    assert Index(root / "index").control_flow("proj/f.ll", "@f") == graph
    assert 'b0 -> b1 [label="true"]' in run("cfg", "f.ll", "@f", "--format", "dot")[1]
    assert ElementTree.fromstring(run("cfg", "f.ll", "f", "--format", "svg")[1]).get("class") == "cfg"


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["def", "b.c:1:17"], 1, "there is no name at proj/b.c:1:17"),
        (["def", "--name", "nowhere"], 1, "no definition of nowhere"),
        (["refs", "b.c:1"], 2, "is not a location"),
        (["refs", "b.c:0:1"], 2, "count from 1"),
        (["def", "b.c:9:1"], 2, "has no line 9"),
        (["def", "gone.c:1:1"], 2, "not in the index"),
        (["cfg", "b.c", "work"], 2, "is not LLVM IR"),
        (["cfg", "f.ll", "g"], 2, "It defines f."),
    ],
)
def test_failures(run, args, code, message):
    actual, out, err = run(*args)
    assert (actual, out) == (code, "")
    assert message in err


@needs_git
def test_a_branch(run, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"a.c": "int main(void) { return work(); }\n", "old.c": "int work(void) {}\n"})
    repo.git("branch", "old")
    repo.commit({"old.c": None, "new.c": "int work(void) {}\n"})
    Index(tmp_path / "index").update(repo.path, branches=["old"], workers=0)
    assert run("def", "repo/a.c:1:25", "--branch", "old", index=tmp_path / "index")[1].startswith("old:repo/old.c:1:5:")
    assert "new.c:1:5:" in run("def", "repo/a.c:1:25", index=tmp_path / "index")[1]
