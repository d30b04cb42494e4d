import random
import shutil

import pytest

from codeloupe import Index, StorageError
from codeloupe.cli import main
from codeloupe.engine.protocol import FORMAT
from codeloupe.store.projects import project_record
from codeloupe.store.reader import Place
from faults.harness import IS_LONG, files_in, sources
from sources.repos import Repo, needs_git
from trees import hits, write_tree


def flip(path, rng):
    data = bytearray(path.read_bytes())
    data[rng.randrange(len(data) // 2)] ^= 0x55
    path.write_bytes(data)


HARMS = {
    "flipped": flip,
    "truncated": lambda path, _: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path, _: path.write_bytes(b""),
    "deleted": lambda path, _: path.unlink(),
}
TARGETS = [f"*.{ending}" for ending in ("idx", "pos", "term", "data", "store", "fast", "fieldnorm", "del")]
TARGETS += ["meta.json", "codeloupe-format"]
HARMLESS = [("meta.json", "flipped"), ("codeloupe-format", "truncated")]  # These may hit only white space.
CASES = [(target, harm) for target in TARGETS for harm in HARMS if (target, harm) not in HARMLESS]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    root = tmp_path_factory.mktemp("sound")
    index = Index(root / "index")
    index.update(write_tree(root / "one", {**sources(8), "x.log": "common"}), exclude=["*.log"], workers=0)
    index.update(f"named={write_tree(root / 'two', sources(3))}", encoding="koi8-r", workers=0)
    index.update(write_tree(root / "one", sources(1, seed=1)), workers=0)
    return root / "index"


def settings(index):
    projects = Index(index)._index.handle.reader().projects.values()
    return [(project.name, project.source, project.encoding, project.excludes) for project in projects]


def tree_bytes(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("target", "harm"), CASES if IS_LONG else CASES[::3])
def test_damage_gets_a_message_and_a_repair_keeps_the_settings(sound, tmp_path, capsys, target, harm):
    index = shutil.copytree(sound, tmp_path / "index")
    HARMS[harm](max(index.rglob(target), key=lambda path: path.stat().st_size), random.Random(target))
    for command in (["search", "common"], ["grep", "common"], ["status"], ["index"], ["check"]):
        assert main([*command, "--index", str(index)]) == 2
        printed = capsys.readouterr()
        assert (printed.out, "is damaged" in printed.err, "check --repair" in printed.err) == ("", True, True)
    assert main(["check", "--repair", "--workers", "0", "--index", str(index)]) == 0
    assert (files_in(index), settings(index)) == (files_in(sound), settings(sound))


def test_a_lost_record_is_found_and_only_its_project_is_rebuilt(sound, tmp_path, capsys):
    index = shutil.copytree(sound, tmp_path / "index")
    handle = Index(index)._index.handle
    with handle.engine.writer() as writer:
        writer.delete(handle.reader().file(Place("named", "part1/file1.c")).info.key)
        writer.commit()
    assert main(["check", "--index", str(index)]) == 2
    assert "in the project named, it has lost 1 file" in capsys.readouterr().err
    assert main(["check", "--repair", "--workers", "0", "--index", str(index)]) == 0
    assert capsys.readouterr().out.startswith("named: 3 added\nRead ")
    assert files_in(index) == files_in(sound)


def test_a_project_whose_record_has_decayed_is_repaired(sound, tmp_path, capsys):
    index = shutil.copytree(sound, tmp_path / "index")
    handle = Index(index)._index.handle
    with handle.engine.writer() as writer:
        writer.put(project_record(handle.reader().projects["named"])._replace(head=b'{"name": "\xff'))
        writer.commit()
    assert main(["search", "common", "--index", str(index)]) == 2
    assert "a project's record cannot be read" in capsys.readouterr().err
    assert main(["check", "--repair", "--workers", "0", "--index", str(index)]) == 0
    assert (files_in(index), settings(index)) == (files_in(sound), settings(sound))


def test_a_repair_that_is_cut_off_can_be_run_again(sound, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    index = shutil.copytree(sound, tmp_path / "index")
    repair = ["check", "--repair", "--workers", "0", "--index", str(index)]
    next(index.rglob("*.store")).unlink()
    with monkeypatch.context() as patch:
        patch.setattr("codeloupe.indexing.update.project_record", interrupt)
        assert main(repair) == 130
    assert main(["check", "--index", str(index)]) == 2
    assert main(repair) == 0
    assert settings(index) == settings(sound)


@pytest.mark.parametrize("command", [["search", "common"], ["index"], ["forget", "one"], ["check", "--repair"]])
def test_an_index_from_a_newer_release_is_refused_untouched(sound, tmp_path, capsys, command):
    index = shutil.copytree(sound, tmp_path / "index")
    (index / "codeloupe-format").write_text(f"{FORMAT + 1}\n")
    before = tree_bytes(index)
    assert main([*command, "--index", str(index)]) == 2
    assert ("Upgrade codeloupe" in capsys.readouterr().err, tree_bytes(index)) == (True, before)


@pytest.mark.parametrize("files", [{"thesis.tex": "x"}, {"engine/meta.json": "{}", "engine/main.c": "x"}])
def test_someone_elses_folder_is_never_touched(tmp_path, files):
    theirs, tree = write_tree(tmp_path / "theirs", files), write_tree(tmp_path / "proj", {"a": "word"})
    before = tree_bytes(theirs)
    with pytest.raises(StorageError, match="not a codeloupe index"):
        Index(theirs).update(tree)
    assert [main([*command, "--index", str(theirs)]) for command in (["check", "--repair"], ["forget", "a"])] == [2, 2]
    assert tree_bytes(theirs) == before


def test_a_copied_index_works(sound, tmp_path):
    copy = shutil.copytree(sound, tmp_path / "copy", copy_function=shutil.copyfile)
    assert hits(Index(copy), "common") == hits(Index(sound), "common") != []


@needs_git
def test_a_moved_index_is_repaired_in_its_new_place(tmp_path):
    repo = Repo(tmp_path / "widget")
    repo.commit({"a": "word"})
    Index(tmp_path / "old").update(repo.path.as_uri(), workers=0)
    index = (tmp_path / "old").rename(tmp_path / "new")
    (index / "engine" / "meta.json").write_text("{")
    assert main(["check", "--repair", "--workers", "0", "--index", str(index)]) == 0
    assert (hits(Index(index), "word"), (tmp_path / "old").exists()) == (["a:1"], False)
