"""Which branches hold which records.

A record stands for one version of one path, however many branches have it, and does not name them: a branch can come,
move and go without a record being rewritten. One table for each project says the rest. A *mask* has bit N set for the
Nth of `Project.branches`. Most files of the work tree are on every branch, so only the others are listed.

The table is one record with two parts of compressed JSON. Searches read only the first.

    0   [{MASK: [KEY]}, {MASK: [KEY]}]                      the work tree's unusual records; those of branches alone
    1   [[TIP], [[PATH, CONTENT_ID, MASK, IS_LINK, ROW]]]   each branch's tip; the versions of branches alone

A mask is written in hexadecimal. ROW is null for a version that has no record yet.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from codeloupe._core import compress, decompress
from codeloupe.engine.plan import Keys, Plan, every, some
from codeloupe.engine.protocol import Record, Snapshot
from codeloupe.store.manifest import Row
from codeloupe.store.projects import Project
from codeloupe.store.terms import CURRENT, digest, tag

FileVersion: TypeAlias = tuple[str, str]
"""A path and a content id."""


class BranchTable:
    """The table as searches read it."""

    def __init__(self, snapshot: Snapshot, project: Project) -> None:
        self.project = project
        hit = snapshot.get(table_key(project.name)) if project.branches else None
        groups: list[dict[str, list[str]]] = json.loads(decompress(hit.parts([0])[0])) if hit else [{}, {}]
        self._unusual, self._apart = (_by_key(group) for group in groups)

    def mask_of(self, key: str) -> int:
        return self._apart.get(key) or self._unusual.get(key, (1 << len(self.project.branches)) - 1)

    def is_current(self, key: str) -> bool:
        return key not in self._apart

    def branches_of(self, key: str) -> list[str]:
        mask = self.mask_of(key)
        return [name for bit, name in enumerate(self.project.branches) if mask >> bit & 1]

    def lacking(self, mask: int) -> list[str]:
        """The work tree's records that none of these branches has."""
        return [key for key, held in self._unusual.items() if not held & mask]

    def apart(self, mask: int) -> list[str]:
        """The records of these branches that the work tree lacks."""
        return [key for key, held in self._apart.items() if held & mask]


def plan_of(masks: Mapping[BranchTable, int]) -> Plan:
    """Exactly the files on the branches of these masks, none of which is 0. More projects add no clause to it."""
    lacking = tuple(key for table, mask in masks.items() for key in table.lacking(mask))
    apart = tuple(key for table, mask in masks.items() for key in table.apart(mask))
    projects = some(tag("project", table.project.name) for table in masks)
    shared = every([CURRENT, projects], [Keys(lacking)] if lacking else [])
    return some([shared, Keys(apart)]) if apart else shared


class BranchState(NamedTuple):
    """The table as an update needs it."""

    tips: list[str]
    masks: dict[FileVersion, int]
    apart: dict[FileVersion, Row]
    """The rows of versions that the work tree lacks."""
    links: set[FileVersion]


def read_state(snapshot: Snapshot | None, project: Project) -> BranchState:
    """The state of the versions that the work tree lacks."""
    hit = snapshot.get(table_key(project.name)) if snapshot and project.branches else None
    tips, versions = json.loads(decompress(hit.parts([1])[0])) if hit else ([], [])
    state = BranchState(tips, {}, {}, set())
    for path, content_id, mask, is_link, row in versions:
        state.masks[path, content_id] = int(mask, 16)
        if row:
            state.apart[path, content_id] = Row(*row)
        if is_link:
            state.links.add((path, content_id))
    return state


def read_whole_state(snapshot: Snapshot | None, project: Project, current: Mapping[str, Row]) -> BranchState:
    """With the versions of the work tree `current` too, as `table_record` takes it."""
    state = read_state(snapshot, project)
    if snapshot and project.branches:
        table = BranchTable(snapshot, project)
        for path, row in current.items():
            if row.key and (mask := table.mask_of(row.key)):
                state.masks[path, row.content_id] = mask
                if row.form == "link":
                    state.links.add((path, row.content_id))
    return state


def branch_manifest(snapshot: Snapshot, project: Project, branch: str, current: Mapping[str, Row]) -> dict[str, Row]:
    """Every path of one branch, given those of the work tree."""
    if branch not in project.branches:
        return {}
    bit = 1 << project.branches.index(branch)
    table, state = BranchTable(snapshot, project), read_state(snapshot, project)
    rows = {path: row for path, row in current.items() if row.key and table.mask_of(row.key) & bit}
    return rows | {version[0]: row for version, row in state.apart.items() if state.masks[version] & bit}


def table_record(project: str, state: BranchState, current: Mapping[str, Row]) -> Record:
    """Here `state.masks` covers every version on any branch, those of the work tree `current` too."""
    rest, usual = dict(state.masks), (1 << len(state.tips)) - 1
    unusual: dict[str, list[str]] = {}
    for path, row in current.items():
        if row.key and (mask := rest.pop((path, row.content_id), 0)) != usual:
            unusual.setdefault(f"{mask:x}", []).append(row.key)
    apart: dict[str, list[str]] = {}
    for version, row in state.apart.items():
        if row.key:
            apart.setdefault(f"{rest[version]:x}", []).append(row.key)
    versions = [[*each, f"{mask:x}", each in state.links, state.apart.get(each)] for each, mask in rest.items()]
    parts = [compress(json.dumps(part).encode()) for part in ([unusual, apart], [state.tips, versions])]
    return Record(table_key(project), project, {}, b"", parts)


def table_key(project: str) -> str:
    return f"branches-{digest(project)}"


def _by_key(groups: Mapping[str, list[str]]) -> dict[str, int]:
    masks: dict[str, int] = {}
    for mask, keys in groups.items():
        masks.update(dict.fromkeys(keys, int(mask, 16)))
    return masks
