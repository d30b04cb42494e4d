"""Small source trees for tests, and the command run on them."""

import os
import subprocess
import sys

from codeloupe.cli import main


def write_tree(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def hits(index, query, *, fresh=False, **options):
    """Every match that the index holds, as `path:line`, or `path` for a file that is listed without lines; sorted."""
    files = index.search(query, limit=0, fresh=fresh, **options).files
    return sorted(hit for file in files for hit in [f"{file.path}:{line.number}" for line in file.lines] or [file.path])


def run_command(index_folder, *args, **options):
    env = {**os.environ, "CODELOUPE_INDEX": str(index_folder)}
    command = [sys.executable, "-m", "codeloupe", *map(str, args)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, **options)


def command(index_folder, name, *args):
    """Runs a command that must succeed, in this process and with no workers."""
    index, workers = ["--index", index_folder] * (name != "copy"), ["--workers=0"] * (name in ("index", "copy"))
    assert main([name, *map(str, [*index, *args, *workers])]) == 0
