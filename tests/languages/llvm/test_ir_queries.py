import pytest

from codeloupe.errors import QueryError
from languages.llvm.samples import MODERN, OLD
from trees import hits

MLIR = b"func.func @walk(%sum: i32) {\n  return\n}\n"
FILES = {"modern.ll": MODERN, "old.ll": OLD, "a.mlir": MLIR, "notes.txt": b"%odd = or i32 %i, 2\n"}
ANSWERS = {
    'ir:"or(phi, 2)"': "modern.ll:31",
    'ir:"icmp.eq(_, 0)"': "modern.ll:35 old.ll:14",
    "ir:icmp.eq -ir:phi": "old.ll:14",
    "ir:malloc OR ir:fence": "modern.ll:56 old.ll:12",
    "ir:icmp.eq path:old": "old.ll:14",
    "ir:MALLOC case:no": "old.ll:12",
    "ir:malloc in:code": "old.ll:12",
    "ir:malloc in:comment": "old.ll:12",
    "refs:incdec": "modern.ll:29 modern.ll:30",
    "refs:%incdec.ptr": "",
    "refs:%incdec.ptr.1": "modern.ll:29 modern.ll:30",
    "refs:incdec.ptr.1": "modern.ll:29 modern.ll:30",
    "refs:%fail": "old.ll:15 old.ll:20",
    "refs:@fail": "",
    "refs:%3 path:old": "old.ll:15 old.ll:17",
    'refs:%"the end"': "modern.ll:36 modern.ll:38",
    "refs:#0": "modern.ll:120 modern.ll:17",
    "refs:$shared": "modern.ll:4 modern.ll:5",
    "defs:@walk": "a.mlir:1 modern.ll:17",
    "defs:llvm.memcpy*": "modern.ll:13",
    "defs:pad kind:block": "modern.ll:95",
    "calls:@printf": "old.ll:10",
    "sum in:check": "modern.ll:16",
    "opt in:run": "modern.ll:1",
}


def test_queries_over_an_index(indexed):
    index = indexed(FILES)
    assert {query: " ".join(hits(index, query)) for query in ANSWERS} == ANSWERS


@pytest.mark.parametrize("query", ['lang:llvm ir:"add(zxet, 1)"', "a ir:zxet"])
def test_an_error_points_into_the_query(indexed, query):
    with pytest.raises(QueryError, match="unknown opcode") as caught:
        indexed({}).search(query)
    assert query[slice(*caught.value.span)] == "zxet"
