"""The benchmark against compilers counts what it says it counts. The records here stand in for a compiler's."""

import pytest

from benchmarks.navigation.scoring import Examiner
from benchmarks.navigation.truth import Occurrence, Sources, Truth, cleaned, write
from codeloupe import Index

SOURCE = """\
int total;
int other;
int a(void) { return total; }
int b(void) { return total + other; }
"""


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    tree = tmp_path_factory.mktemp("tree")
    (tree / "a.c").write_text(SOURCE)
    index = Index(tmp_path_factory.mktemp("index"))
    index.update(tree, workers=0)
    return tree, index


def examiner_of(indexed, file, *uses):
    tree, index = indexed
    rows = [(1, 5, "total", "declaration", ("t",)), (2, 5, "other", "declaration", ("o",)), *uses]
    write(file, cleaned((Occurrence("a.c", *row) for row in rows), Sources(tree)))
    return Examiner(index, tree, Truth(file))


def test_a_record_keeps_only_written_names_that_lead_somewhere(indexed, tmp_path):
    examiner = examiner_of(
        indexed,
        tmp_path / "truth",
        (3, 22, "total", "global", ("t",)),
        (3, 22, "expanded", "global", ("o",)),
        (4, 22, "total", "global", ("undeclared",)),
    )
    assert [(use.position, use.name) for use in examiner.truth.uses] == [(("a.c", 3, 22), "total")]


def test_disagreements_are_counted(indexed, tmp_path):
    examiner = examiner_of(
        indexed,
        tmp_path / "truth",
        (3, 22, "total", "global", ("t",)),
        (4, 22, "total", "external", ()),
        (4, 30, "other", "global", ("t",)),
    )
    assert [examiner.definition(use).is_right for use in examiner.truth.uses] == [True, False, False]
    overlap = examiner.references(examiner.truth.uses[0]).listed
    assert (overlap.wrong, overlap.precision, overlap.recall) == ([("a.c", 4, 22)], 2 / 3, 1)


def test_a_place_that_the_compiler_did_not_see_is_not_judged(indexed, tmp_path):
    examiner = examiner_of(indexed, tmp_path / "truth", (3, 22, "total", "global", ("t",)))
    assert examiner.references(examiner.truth.uses[0]).listed.precision == 1
