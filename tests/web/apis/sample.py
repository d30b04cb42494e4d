"""Three projects that the tests of every API share: `proj` is a repository, and the other two are plain folders."""

import os
from types import SimpleNamespace

from codeloupe import Index
from sources.repos import Repo, write
from trees import write_tree

FIRST_MAIN = "int check(int n) {\n\treturn n;\n}\n"
MAIN = """\
#include "util.h"
int check(int n) {
\tif (n < limit && "a" > 'b') return clamp(n, limit);
\treturn n;
}
"""
UTIL = """\
/* é */ int limit;
typedef int size;
int clamp(int value,
          int most);
struct box { int width; };
"""
LOOP = """\
define i32 @count(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %head
exit:
  ret i32 %next
}
"""
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
CRLF_UTF16 = "größe\r\nzwei\r\n".encode("utf-16")
BIG_LINES = [f"row {number} {'filler ' * 3}end" for number in range(1, 12_001)]
WIDE_LINE = "left " * 5000 + "haystack" + " right" * 1000
ODD_NAME = "odd/a b&c#%é.txt"


def build_sample(root):
    repo = Repo(root / "proj")
    first = repo.commit({"src/old.c": FIRST_MAIN, "src/util.h": UTIL, "gone.txt": "gone\n"}, "Start <here>")
    repo.git("tag", "v1")
    repo.git("branch", "stable")
    moved = repo.commit({"src/old.c": None, "src/main.c": FIRST_MAIN, "gone.txt": None}, "Move the file")
    last = repo.commit(
        {"src/main.c": MAIN, "loop.ll": LOOP, "logo.png": PNG, "notes.txt": "one\ntwo\n", "blob.bin": b"\0\1"},
        "Respect the limit\n\nBecause of overflow.",
        author="Author Two",
    )
    write(repo.path, {"notes.txt": "one\nfresh\ntwo\n", "untracked.txt": "new\n"})
    files = {f"many/{number:02}.txt": f"needle {number}\nplain\n" * 12 for number in range(30)}
    files |= {"big.txt": "\n".join(BIG_LINES) + "\n", "wide.txt": f"top\n{WIDE_LINE}\n", "empty.txt": ""}
    write_tree(root / "other", files | {"saved.txt": CRLF_UTF16, ODD_NAME: "oddly\n", "lim.c": "int limit, limber;\n"})
    (root / "secret.txt").write_text("outside\n")
    os.symlink("../secret.txt", root / "other/link")
    write_tree(root / "a,b", {"x.txt": "comma\n"})
    index = Index(root / "index")
    index.update(repo.path, branches=["stable"], workers=0)
    index.update(root / "other", root / "a,b", workers=0)
    return SimpleNamespace(root=root, index=root / "index", repo=repo, first=first, moved=moved, last=last)
