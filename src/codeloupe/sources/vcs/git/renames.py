"""Which of the files that a commit added were moved from those that it deleted?

The aim is to follow what `git blame` follows. Like blame, and unlike `git log --follow`, this never takes a file that
still exists for a source, and lets several files come from one. Where content cannot tell (empty files, files with the
same content, content that a partial clone lacks), a file has moved if its folder has.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from posixpath import basename

from codeloupe.sources.vcs.git.blobs import present_objects
from codeloupe.sources.vcs.git.command import Git, reading
from codeloupe.sources.vcs.protocol import Delta
from codeloupe.text.paths import path_bytes, path_text

_EMPTY = {hashlib.new(name, b"blob 0\0").hexdigest() for name in ("sha1", "sha256")}
# Two such lists of paths fit on one command line.
_PATHS_PER_COMMAND = 2000


def find_renames(git: Git, old: str, new: str, deltas: Sequence[Delta]) -> dict[str, str]:
    """The old path of each file that was moved between the commits `old` and `new`."""
    added = {path: after for path, before, after in deltas if after and not before}
    deleted = {path: before for path, before, after in deltas if before and not after}
    if not added or not deleted:
        return {}
    by_content: dict[str, list[str]] = {}
    for path, entry in deleted.items():
        by_content.setdefault(entry.id, []).append(path)
    twins = {path: by_content[entry.id] for path, entry in added.items() if entry.id in by_content}
    renames = {path: olds[0] for path, olds in twins.items() if len(olds) == 1 and added[path].id not in _EMPTY}

    lacking = set[str]()
    if edited := [entry for entry in added.values() if entry.path not in twins]:
        contents = {entry.id for entry in (*edited, *deleted.values()) if entry.kind != "submodule"}
        lacking = contents - present_objects(git, contents)
        sources, targets = (
            [each.path for each in side if each.kind == "file" and each.id not in lacking and each.id not in _EMPTY]
            for side in (deleted.values(), edited)
        )
        renames |= _similar(git, old, new, sources, targets)

    folders = _folder_moves(renames)
    for path in added.keys() - renames.keys():
        for source in _moved_with_folder(path, folders):
            if source in deleted and (source in twins.get(path, ()) or {added[path].id, deleted[source].id} & lacking):
                renames[path] = source
                break

    # Where content is lacking, a name that only one added and one deleted file have is evidence too.
    olds = _unique_names(deleted.keys() - renames.values()) if lacking else {}
    for name, path in _unique_names(added.keys() - renames.keys()).items():
        if name in olds and {added[path].id, deleted[olds[name]].id} & lacking:
            renames[path] = olds[name]

    # Two empty files have nothing in common, unless the commit adds and deletes nothing else.
    is_only_pair = len(added.keys() - renames.keys()) == len(deleted.keys() - renames.values()) == 1
    by_ending = {(entry.id, ending): path for path, entry in reversed(deleted.items()) for ending in _endings(path)}
    for path in twins.keys() - renames.keys():
        if (content := added[path].id) not in _EMPTY or is_only_pair:
            renames[path] = next(by_ending[content, end] for end in _endings(path) if (content, end) in by_ending)
    return renames


def _unique_names(paths: Collection[str]) -> dict[str, str]:
    counts = Counter(map(basename, paths))
    return {basename(path): path for path in paths if counts[basename(path)] == 1}


def _similar(git: Git, old: str, new: str, sources: list[str], targets: list[str]) -> dict[str, str]:
    """For each target that has half of its content from a source, the most similar one."""
    scored = []
    for some_sources, some_targets in product(_batches(sources), _batches(targets)):
        paths = map(path_bytes, some_sources + some_targets)
        fields = git.fields("diff-tree", "-r", "-z", "--name-status", "-C", "-l0", old, new, "--", *paths)
        with reading("diff-tree"):
            for status in fields:  # `R086` and `C086` are followed by two paths, `A` and `D` by one.
                path = path_text(next(fields))
                if status[1:]:
                    scored.append((int(status[1:]), path_text(next(fields)), path))
    return {target: source for _, target, source in sorted(scored)}


def _batches(paths: list[str]) -> list[list[str]]:
    return [paths[at : at + _PATHS_PER_COMMAND] for at in range(0, len(paths), _PATHS_PER_COMMAND)]


def _folder_moves(renames: Mapping[str, str]) -> dict[str, dict[str, None]]:
    """For each new folder, its old ones. From `a/x/f` to `b/x/f`, `a/x/` has become `b/x/` and `a/` has become `b/`."""
    folders: dict[str, dict[str, None]] = {}
    for path, source in sorted(renames.items()):
        for ending in set(_endings(path)) & set(_endings(source)) - {""}:
            if (folder := path.removesuffix(ending)) != (old_folder := source.removesuffix(ending)):
                folders.setdefault(folder, {})[old_folder] = None
    return folders


def _moved_with_folder(path: str, folders: Mapping[str, Mapping[str, None]]) -> Iterator[str]:
    """Where the file was if it moved with one of its folders, the innermost first."""
    for ending in reversed(_endings(path)[:-1]):
        yield from (old_folder + ending for old_folder in folders.get(path.removesuffix(ending), ()))


def _endings(path: str) -> list[str]:
    """`a/b` gives `a/b`, `b` and the empty text."""
    names = path.split("/")
    return ["/".join(names[at:]) for at in range(len(names) + 1)]
