"""Recognises a project's folder under a new name, so that it keeps its restriction and its excludes."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from codeloupe.engine.protocol import Snapshot
from codeloupe.indexing.catalog import Catalog, Fingerprint
from codeloupe.sources.folder import Folder, identity
from codeloupe.store.files import content_id
from codeloupe.store.manifest import read_manifest
from codeloupe.store.projects import Project

_SAMPLED_FILES = 20
_MOST_SAMPLED_BYTES = 1 << 20


class Moves:
    def __init__(self, known: Mapping[str, Project], snapshot: Snapshot | None, catalog: Catalog) -> None:
        self._known = known
        self._snapshot = snapshot
        self._catalog = catalog

    def with_earlier_rules(self, project: Project) -> Project:
        """`project` with the rules of any other whose folder it now has."""
        if project.url or _is_same_folder(project, project):
            return project
        for earlier, sample in self._departed:
            if earlier is self._known.get(project.name):
                continue
            equal = _compare(sample, project)
            # A new folder can get the inode of one that was deleted, so that alone proves nothing.
            is_renamed = _is_same_folder(earlier, project) and (equal or not sample)
            if is_renamed or earlier.source == project.source or 2 * sum(equal) >= len(sample) > 0:
                project = project.with_rules_of(earlier.moved_to(project.source))
        return project

    def note_deletion(self, project: Project) -> None:
        """Its folder may turn up again."""
        if _has_rules(project):
            self._catalog.retire(self._fingerprint(project))

    @cached_property
    def _departed(self) -> list[Fingerprint]:
        """The projects with rules that were deleted, or whose folder no longer holds their files."""
        ruled = (each for each in self._known.values() if _has_rules(each) and each.files and not each.url)
        changed = (self._fingerprint(each) for each in ruled if not _is_same_folder(each, each))
        gone = [each for each in changed if 2 * sum(_compare(each.sample, each.project)) <= len(each.sample)]
        return [*self._catalog.retired(), *gone]

    def _fingerprint(self, project: Project) -> Fingerprint:
        rows = read_manifest(self._snapshot, project.name) if self._snapshot else {}
        paths = sorted(path for path, row in rows.items() if row.form == "text" and 0 < row.size < _MOST_SAMPLED_BYTES)
        return Fingerprint(
            project, {path: rows[path].content_id for path in paths[:: len(paths) // _SAMPLED_FILES + 1]}
        )


def _has_rules(project: Project) -> bool:
    return bool(project.is_restricted or project.excludes or project.private_files)


def _is_same_folder(indexed: Project, now: Project) -> bool:
    """Whether the folder of `now` is the one that `indexed` was last read from."""
    try:
        return identity(now.root) == indexed.root_identity
    except OSError:
        return False


def _compare(sample: Mapping[str, str], project: Project) -> list[bool]:
    """For each sampled file that the project's folder has, whether it is unchanged."""
    folder, equal = Folder(project.root), []
    for path, known in sample.items():
        with suppress(OSError):
            equal.append(content_id(folder.read(path, max_bytes=_MOST_SAMPLED_BYTES)) == known)
    return equal
