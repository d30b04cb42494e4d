"""Saves a small index in the current format, which every later release must open. Run it once for each format:

    PYTHONPATH=tests python tests/formats/saving.py /srv/sample

The folder must not exist. It is made and removed again, and its name stays in the index.
"""

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from codeloupe import Index
from codeloupe.engine.protocol import FORMAT
from sources.repos import Repo

FILES = {
    "main.c": '#define LONG_CONSTANT_NAME 1\nint grow(int size) /* why */\n{\n\treturn size + puts("hi");\n}\n',
    "lib/use.py": "def use(size):\n    return grow(size)\n",
    "a.ll": "; RUN: opt\ndefine i32 @f(i32 %a.b) {\n  %x = or i32 %a.b, 2\n  ret i32 %x\n}\n",
    "russian.txt": "привет\r\n".encode("koi8-r"),
    "long.txt": "filler line\n" * 12_000 + "needle\n",
    "image.png": b"\x89PNG\0",
    "left.log": "excluded",
}
OPTIONS = {"encoding": "koi8-r", "exclude": ["*.log"], "branches": ["old"], "workers": 0}


def make_source(folder):
    repo = Repo(folder)
    repo.commit({**FILES, "gone.c": "int retired;\n"}, "Plant the seed")
    repo.git("branch", "old")
    repo.commit({"gone.c": None}, "Retire a file")


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False) if not member.name.endswith("reserve") else None


if __name__ == "__main__":
    source = Path(sys.argv[1])
    source.mkdir()
    make_source(source)
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(Path(__file__).with_name(f"{FORMAT}.tar.xz"), "x:xz") as saved,
    ):
        Index(scratch).update(f"sample={source}", **OPTIONS)
        saved.add(scratch, "index", filter=without_owner)
    shutil.rmtree(source)
