"""Which files of a work tree does git keep in another encoding than UTF-8? See `working-tree-encoding`."""

import codecs
import os
from collections.abc import Collection
from contextlib import suppress

from codeloupe.sources.folder import read_file
from codeloupe.sources.vcs.git.command import Git

_ATTRIBUTE = b"working-tree-encoding"


def names_encodings(path: str) -> bool:
    """Whether the attributes file at this absolute path mentions the attribute. If none does, git need not be asked."""
    try:
        return _ATTRIBUTE in read_file(*os.path.split(path))
    except OSError:
        return False


def outer_attribute_files(git: Git, below: str) -> list[str]:
    """The attributes files that count in the work tree's folder `below`, and lie outside it."""
    names = below.split("/")[:-1]
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    own = f"{git.git_dir}/info/attributes" if os.path.isdir(git.git_dir) else git.own_file("info/attributes")
    above = (os.path.join(git.work_tree or "", *names[:depth], ".gitattributes") for depth in range(len(names)))
    return [os.path.join(settings, "git/attributes"), own, *above]


def stated_encodings(git: Git, paths: Collection[str]) -> dict[str, str]:
    """Python's name for the encoding of each of `paths` that has one which Python knows."""
    if not paths:
        return {}
    listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = os.fsdecode(git.run("check-attr", "-z", "--stdin", _ATTRIBUTE, stdin=listed)).split("\0")
    known = {}
    for value in set(fields[2::3]):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(value.upper().removesuffix("-BOM")).name
            b"\xff".decode(name, "replace")  # Not every codec is an encoding of text.
            known[value] = name
    return {path: known[value] for path, value in zip(fields[::3], fields[2::3], strict=False) if value in known}
