import json
import tarfile
from pathlib import Path

import pytest

from codeloupe import Index
from codeloupe.cli import main
from codeloupe.engine.protocol import FORMAT
from formats.saving import answers, make_sources
from sources.repos import needs_git

HERE = Path(__file__).parent


@needs_git
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_index_of_each_format_gives_its_answers_without_its_sources_and_can_be_updated(tmp_path, version):
    with tarfile.open(HERE / f"{version}.tar.xz") as saved:
        saved.extractall(tmp_path, filter="data")
    index, expected = Index(tmp_path / "index"), json.loads((HERE / f"{version}.json").read_text())
    assert answers(index) == expected
    assert main(["check", "--index", str(tmp_path / "index")]) == 0

    moved = [f"{folder.name}={folder}" for folder in make_sources(tmp_path / "moved")]
    assert [each.error for each in index.update(*moved, workers=0).projects] == [None, None]
    assert answers(index) == expected
