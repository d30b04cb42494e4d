import os
from itertools import chain, count

import pytest

from codeloupe import Index
from trees import write_tree


@pytest.fixture
def indexed(tmp_path):
    """Writes `{path: content}` as the project `proj` and gives a new index of it, the first in `tmp_path / "index"`."""
    names = chain(["index"], (f"index{number}" for number in count(2)))

    def build(files, **options):
        write_tree(tmp_path / "proj", files)
        index = Index(tmp_path / next(names))
        index.update(tmp_path / "proj", workers=0, **options)
        return index

    return build


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every outside program, so there a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("CODELOUPE_TESTS_NO_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which is not allowed here: {report.longrepr}"
    return report
