"""Saves a small index, which every later release must open, and the answers that it gave.

Run it once for each format, with the Python of the first release that writes that format:

    PYTHONPATH=tests python tests/formats/saving.py /srv/sample

The folder must not exist. It is made and removed again, and its name stays in the index. `N.json` gets the answers.
`N.tar.xz` gets the index's folder, and `records.json`: the same records with their terms, to fill a cluster with.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest.mock import patch

from codeloupe import Index
from codeloupe.engine.embedded.writer import _EmbeddedWriter
from codeloupe.engine.protocol import FORMAT
from sources.repos import Repo, write

FILES = {
    "main.c": '#define LONG_CONSTANT_NAME 1\nint grow(int size) /* why */\n{\n\treturn size + puts("hi");\n}\n',
    "call.c": "int grow(int size);\nint twice(void) { return grow(2); }\n",
    "lib/use.py": "def use(size):\n    return grow(size)\n",
    "a.ll": "; RUN: opt\ndefine i32 @f(i32 %a.b) {\n  %x = or i32 %a.b, 2\n  ret i32 %x\n}\n",
    "russian.txt": "привет, мир\r\n".encode("koi8-r"),
    "wide.txt": "broad text\n".encode("utf-16"),
    "long.txt": "filler line\n" * 12_000 + "needle\n",
    "huge.txt": "too large\n" * 30_000,
    "image.png": b"\x89PNG\0",
    "model.bin": f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d7a' * 16}\nsize 12345\n",
    "left.log": "excluded",
}
OPTIONS = {"encoding": "koi8-r", "exclude": ["*.log"], "branches": ["old", "topic", "v*"], "max_file_bytes": 200_000}
QUERIES = [
    *("grow", "defs:grow kind:function", "calls:grow", "refs:LONG_CONSTANT_NAME", "why in:comment", '"return size"'),
    *("re:/ne+dle/", r"re:/[^\t -~]/", "re:/ne+dle|[0-9]{9}/", "привет", "broad", "path:*.png", "path:huge"),
    *('ir:"or(arg, 2)"', "refs:%a.b", "opt in:run", "project:notes", "retired OR excluded OR sprout", "vendored"),
    *("retired branch:old", "branch:v1 path:*.c", "branch:* twice", "sprout branch:topic"),
    *("hist:seed lang:python", "hist:two", 'hist:"third party"', "hist:experiment", "hist:experiment branch:topic"),
]


def make_sources(folder):
    """Gives the arguments of an update: a repository with another inside it, and a plain folder."""
    repo = Repo(folder / "sample")
    repo.commit({**FILES, "gone.c": "int retired;\n"}, "Plant the seed")
    repo.git("branch", "old")
    repo.commit({"gone.c": None}, "Retire a file")
    repo.git("tag", "-a", "-m", "First", "v1")
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit({"sprout.c": "int sprout;\n"}, "Try an experiment")
    repo.git("checkout", "-q", "main")
    repo.commit({"call.c": FILES["call.c"].replace("2", "4")}, "Double it\n\nWith a body.", author="Author Two")
    Repo(repo.path / "vendor").commit({"v.c": "int vendored;\n"}, "Bring in third party code")
    write(folder / "notes", {"todo.txt": "grow it\n"})
    return [folder / "sample", folder / "notes"]


def answers(index):
    def places(result):
        return sorted(f"{each.path}:{each.line}:{each.column}" for each in result.locations)

    def files(query):
        return sorted(
            [
                f"{file.project}/{file.path}",
                file.branches,
                [f"{line.number}:{line.text}" for line in file.lines],
                [f"{each.id} {each.date} {each.author} <{each.email}> {each.message}" for each in file.commits],
            ]
            for file in index.search(query, limit=0).files
        )

    facts = ("name", "files", "size_bytes", "lines", "languages", "binary_files", "branches")
    return {
        **{query: files(query) for query in QUERIES},
        "definitions": places(index.definitions("sample/call.c", 2, 26)),
        "references": places(index.references("sample/main.c", 2, 5, branch="old", calls_only=True)),
        "status": [{fact: getattr(project, fact) for fact in facts} for project in index.status().projects],
    }


def as_json(record):
    terms = {field: text.decode() for field, text in record.terms.items()}
    return record._replace(terms=terms, head=record.head.hex(), parts=[part.hex() for part in record.parts])._asdict()


def without_owner(member):
    return None if member.name.endswith("reserve") else member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    folder, here = Path(sys.argv[1]), Path(__file__).parent
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(here / f"{FORMAT}.tar.xz", "x:xz") as saved:
        index = Index(Path(scratch, "index"))
        with patch.object(_EmbeddedWriter, "put", autospec=True, side_effect=_EmbeddedWriter.put) as written:
            index.update(*make_sources(folder), workers=0, **OPTIONS)
        records = {call.args[1].key: as_json(call.args[1]) for call in written.call_args_list}
        Path(scratch, "records.json").write_text(json.dumps(list(records.values())))
        for name in ("index", "records.json"):
            saved.add(Path(scratch, name), name, filter=without_owner)
        rows = (f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers(index).items())
        (here / f"{FORMAT}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
    shutil.rmtree(folder)
