"""Each file is read in the encoding that it, its repository or its project states, and `status` names it."""

import subprocess

import pytest

from codeloupe import Index
from codeloupe.store.handle import Handle
from codeloupe.store.projects import find_project, project_record
from trees import hits, run_command, write_tree

COOKIE = "# -*- coding: koi8-r -*-\nname = 'привет'\n"


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@b", *arguments], check=True)


def test_status_names_each_file_that_is_not_utf_8(indexed, tmp_path):
    files = {
        "gbk.c": "// 模式选择\n".encode("gbk"),
        "cookie.py": COOKIE.encode("koi8-r"),
        "marked.txt": "a marked file\n".encode("utf-16"),
        "wide.txt": "an unmarked file\n".encode("utf-16-be"),
        "stray.txt": "größer\n".encode() + b"\xff\n",
    }
    index = indexed(files, encoding="gbk")
    found = hits(index, "模式选择 OR привет OR marked OR unmarked OR größer")
    assert found == ["cookie.py:2", "gbk.c:1", "marked.txt:1", "stray.txt:1", "wide.txt:1"]
    (status,) = index.status().projects
    assert status.encodings == {"cookie.py": "koi8-r", "gbk.c": "gbk", "marked.txt": "utf-16", "wide.txt": "utf-16-be"}
    assert status.fallback_encodings == {"koi8-r": 1, "gbk": 1, "utf-16-be": 1}
    assert "    gbk.c: gbk\n" in run_command(tmp_path / "index", "status").stdout


def test_gits_working_tree_encoding_is_a_files_stated_encoding(tmp_path):
    files = {
        ".gitattributes": "*.ru working-tree-encoding=KOI8-R\n*.odd working-tree-encoding=no-such\n",
        "src/.gitattributes": "*.w working-tree-encoding=UTF-16LE\n",
        "src/a.ru": "да\n".encode("koi8-r"),
        "src/b.w": "模式 选择\n".encode("utf-16-le"),
        "src/c.txt": "нет\n".encode("cp1251"),
    }
    tree = write_tree(tmp_path / "proj", files)
    git(tree, "init", "-qb", "main")
    git(tree, "add", ".")
    git(tree, "commit", "-qm", "Start")
    write_tree(tree, {"src/d.odd": "ещё\n".encode("cp1251")})
    index = Index(tmp_path / "index")
    index.update(tree / "src", encoding="cp1251", branches=["main"], workers=0)
    assert hits(index, "да OR 选择 OR нет OR ещё") == ["a.ru:1", "b.w:1", "c.txt:1", "d.odd:1"]
    assert hits(index, "branch:main (да OR 选择)") == ["a.ru:1", "b.w:1"]

    write_tree(tree, {".gitattributes": "c.txt working-tree-encoding=KOI8-R\n"})
    assert hits(index, "МЕР", fresh=True) == ["c.txt:1"]
    index.update(workers=0)
    assert index.status().projects[0].encodings["a.ru"] == "cp1251"


def test_files_that_format_1_misread_are_read_again_and_no_others(tmp_path, monkeypatch):
    raw = "// 模式选择\n".encode("gbk")
    index, tree = Index(tmp_path / "index"), write_tree(tmp_path / "proj", {"gbk.c": raw, "fine.c": "// größer\n"})
    with monkeypatch.context() as patch:
        patch.setattr("codeloupe.text.decoding._is_valid", lambda raw, encoding: True)
        index.update(tree, encoding="gbk", workers=0)
    engine = Handle(tmp_path / "index").engine
    with engine.writer(wait_s=0) as writer:
        writer.put(project_record(find_project(engine.snapshot(), "proj")._replace(format=1)))
        writer.commit()
    assert hits(index, "模式选择") == []
    (report,) = index.update(workers=0).projects
    assert (report.changed, report.unchanged, hits(index, "模式选择")) == (1, 1, ["gbk.c:1"])


@pytest.mark.parametrize("arguments", ["grep café p", "search café", "lines café p/a.py", "def --name café"])
def test_what_is_typed_is_utf_8_in_an_ascii_locale(tmp_path, monkeypatch, arguments):
    Index(tmp_path / "index").update(write_tree(tmp_path / "p", {"a.py": "café = 1\n"}), workers=0)
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert "café = 1" in run_command(tmp_path / "index", *arguments.split(), cwd=tmp_path).stdout
