import tarfile
from pathlib import Path

import pytest

from codeloupe import Index
from codeloupe.cli import main
from codeloupe.engine.protocol import FORMAT
from formats.saving import make_source
from sources.repos import needs_git
from trees import hits

ANSWERS = {
    "grow": ["lib/use.py:2", "main.c:2"],
    "defs:grow kind:function": ["main.c:2"],
    "calls:grow": ["lib/use.py:2"],
    "refs:LONG_CONSTANT_NAME": ["main.c:1"],
    "why in:comment": ["main.c:2"],
    '"return size"': ["main.c:4"],
    "re:/ne+dle/": ["long.txt:12001"],
    r"re:/[^\t -~]/": ["russian.txt:1"],
    "re:/ne+dle|[0-9]{9}/": ["long.txt:12001"],
    "привет": ["russian.txt:1"],
    'ir:"or(arg, 2)"': ["a.ll:3"],
    "refs:%a.b": ["a.ll:2", "a.ll:3"],
    "opt in:run": ["a.ll:1"],
    "path:*.png": ["image.png"],
    "retired OR excluded": [],
    "retired branch:old": ["gone.c:1"],
    "hist:seed lang:python": ["lib/use.py"],
}


@needs_git
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_index_of_each_format_opens_whole_and_can_be_updated(tmp_path, version):
    with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz")) as saved:
        saved.extractall(tmp_path, filter="data")
    index = Index(tmp_path / "index")
    assert {query: hits(index, query) for query in ANSWERS} == ANSWERS
    assert main(["check", "--index", str(tmp_path / "index")]) == 0

    make_source(tmp_path / "moved")
    assert index.update(f"sample={tmp_path / 'moved'}", workers=0).projects[0].error is None
    assert {query: hits(index, query) for query in ANSWERS} == ANSWERS
