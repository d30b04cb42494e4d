"""Finds where a project's folder differs from the index, without holding the index."""

import os
from collections.abc import Set

from codeloupe.errors import SourceError
from codeloupe.sources.folder import scan_folder
from codeloupe.store.reader import Reader
from codeloupe.text.paths import path_bytes, path_text


def survey(reader: Reader, name: str, index_folder: str, known_folders: Set[str]) -> set[str] | None:
    """The paths that an update must look at, new folders among them; None if it must look at everything."""
    project = reader.project(name)
    root = os.fsdecode(path_bytes(project.source))
    try:
        listing = scan_folder(root, excludes=project.excludes, skip=[index_folder])
    except SourceError:
        return None  # the update reports it
    if set(listing.repositories) != set(project.repositories):
        return None
    stamps = {path: row.stamp for path, row in reader.work_tree_manifest(name).items()}
    paths = {entry.path for entry in listing.entries if stamps.pop(entry.path, None) != entry.stamp}
    folders = (os.path.relpath(folder, root) for folder in listing.folders if folder not in known_folders)
    return paths.union(stamps, (item.path for item in listing.left_out), (path_text(os.fsencode(f)) for f in folders))
