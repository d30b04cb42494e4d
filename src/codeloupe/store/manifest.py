"""A project's manifest: what the index holds for each path, and what it left out.

It is spread over `_SHARDS` records by a hash of each path's folder, so that a small update rewrites little. A
shard's one part is compressed JSON, `{PATH: ROW}`, with a row's fields as a list.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from zlib import crc32

from codeloupe.engine.plan import Keys
from codeloupe.engine.protocol import Record, Snapshot
from codeloupe.store.compression import compress, decompress
from codeloupe.store.terms import digest

_SHARDS = 64

LFS_POINTER = "a Git LFS pointer: only the pointer is indexed, and not the file that it stands for"
UNFOLLOWED_LINK = "a link out of the project, which is not followed (--follow-links-to names where links may lead)"


class Row(NamedTuple):
    key: str = ""
    """The key of the file's record. Empty if the file was left out, and `problem` says why."""
    stamp: str = ""
    """Changes whenever the file may have changed. Empty if the next update must read the file in any case."""
    reading: str = ""
    """The analyser's version and the settings that it was read with. If they change, it is read again."""
    content_id: str = ""
    """See `files.content_id`."""
    slot: int = 0
    """Its place in the order of paths; see `indexing.pipeline.ranks`."""
    size: int = 0
    mtime_ns: int = 0
    lines: int = 0
    language: str = ""
    form: str = ""
    encoding: str | None = None
    """Set for a text file that was not read as UTF-8."""
    problem: str | None = None

    @property
    def left_out(self) -> bool:
        """Whether it may have text that cannot be searched."""
        return not self.key or self.form == "oversize" or self.problem in (LFS_POINTER, UNFOLLOWED_LINK)


class Manifests:
    """A cache of parsed shards, since parsing one is slow and a commit changes few. Threads may share it."""

    def __init__(self) -> None:
        self._shards: dict[str, dict[bytes, dict[str, Row]]] = {}

    def read(self, snapshot: Snapshot, project: str) -> dict[str, Row]:
        """A new dictionary, which the caller may change."""
        known, shards, rows = self._shards.get(project, {}), {}, {}
        for hit in snapshot.find(Keys(tuple(_key(project, shard) for shard in range(_SHARDS)))).hits:
            (packed,) = hit.parts([0])
            shards[packed] = known.get(packed) or {
                path: Row(*fields) for path, fields in json.loads(decompress(packed)).items()
            }
            rows.update(shards[packed])
        self._shards[project] = shards
        return rows

    def keep_only(self, projects: Collection[str]) -> None:
        self._shards = {name: shards for name, shards in list(self._shards.items()) if name in projects}


def read_manifest(snapshot: Snapshot, project: str) -> dict[str, Row]:
    return Manifests().read(snapshot, project)


def manifest_records(project: str, rows: Mapping[str, Row], changed: Collection[str]) -> Iterator[Record]:
    """The shards that hold, or held, the `changed` paths."""
    shards: dict[int, dict[str, Row]] = {_shard(path): {} for path in changed}
    for path, row in rows.items() if shards else ():
        if (shard := shards.get(_shard(path))) is not None:
            shard[path] = row
    for number, shard in shards.items():
        yield Record(_key(project, number), project, {}, b"", [compress(json.dumps(shard).encode())])


def _shard(path: str) -> int:
    return crc32(path.rpartition("/")[0].encode()) % _SHARDS


def _key(project: str, shard: int) -> str:
    return f"manifest-{digest(project)}-{shard}"
