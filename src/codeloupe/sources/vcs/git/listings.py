"""Reads git's lists of refs, of a tree's entries and of objects."""

from collections.abc import Callable
from typing import Literal

from codeloupe.sources.vcs.git.command import reading
from codeloupe.sources.vcs.protocol import Commit, Ref, TreeEntry
from codeloupe.text.paths import path_text

# A starred field is that of the commit behind an annotated tag.
REF_FORMAT = "%(refname) %(symref) %(objectname) %(committerdate:unix) %(*objectname) %(*committerdate:unix)"

_KINDS: dict[bytes, Literal["link", "folder", "submodule"]] = {
    b"120000": "link",
    b"040000": "folder",
    b"160000": "submodule",
}


@reading("for-each-ref")
def read_refs(output: bytes, behind_tags: Callable[[bytes], Commit | None]) -> list[Ref]:
    """Lines of `REF_FORMAT`. `behind_tags` finds the commit, if any, that a tag of a tag leads to."""
    refs: dict[str, Ref] = {}
    for line in output.splitlines():
        full_name, alias_of, target, time_s, tagged, tagged_time_s = line.split(b" ")
        _, group, name = path_text(full_name).split("/", 2)
        if tagged_time_s:
            target, time_s = tagged, tagged_time_s
        elif tagged and (commit := behind_tags(full_name)):
            target, time_s = commit.id.encode(), b"%d" % commit.date.timestamp()
        if time_s and not alias_of:
            name = f"{group}/{name}" if name in refs else name
            refs[name] = Ref(name, target.decode(), group == "tags", int(time_s))
    return list(refs.values())


@reading("ls-tree")
def read_tree(output: bytes) -> list[TreeEntry]:
    """Each entry is `100644 blob ID`, a tab, the path and a NUL."""
    entries = []
    for line in output.split(b"\0")[:-1]:
        header, _, path = line.partition(b"\t")
        entries.append(TreeEntry(path_text(path), _KINDS.get(header[:6], "file"), header.split()[2].decode()))
    return entries


@reading("cat-file")
def read_objects(output: bytes, kind: bytes) -> dict[str, int]:
    """The sizes of the objects of one kind, in order. A line is `ID KIND SIZE`, `NAME missing` or `NAME ambiguous`."""
    replies = (line.split(b" ") for line in output.splitlines())
    return {reply[0].decode(): int(reply[2]) for reply in replies if reply[1] == kind}
