"""Detects damaged files. Tantivy ends each file with a checksum, but does not verify it when reading.

Verifying every file takes a second for each gigabyte, which is too slow for a search. But a commit's files never
change, so a file that is newer than the commit has been overwritten or copied, and only such files are verified before
use. Damage that keeps a file's time is found by `codeloupe check` or, in stored text, by its own checksum.
"""

import json
import os
import struct
import zlib

_SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")
OWN_FILES = ("common", "data")
"""The endings of the files that the kernel adds to a segment. One of format 1 has none."""
_TRAILER = struct.Struct("<II")  # The length of the footer, a JSON object; and a magic number.
_BLOCK_BYTES = 1 << 20
# Checking this much costs a millisecond, so a small index is always checked whole.
_SMALL_INDEX_BYTES = 2 << 20


def committed_files(commit_file: str) -> list[str]:
    """The names of the files that a commit's segments consist of."""
    with open(commit_file, "rb") as file:
        commit = json.load(file)
    # Only an index that began in format 1 has a field that tantivy stores.
    is_mixed, folder = any(field["options"]["stored"] for field in commit["schema"]), os.path.dirname(commit_file)
    names = []
    for segment in commit["segments"]:
        stem = segment["segment_id"].replace("-", "")
        names += [f"{stem}.{ending}" for ending in _SEGMENT_FILES]
        own = [f"{stem}.{ending}" for ending in OWN_FILES]
        if not is_mixed or any(os.path.exists(os.path.join(folder, name)) for name in own):
            names += own
        if segment["deletes"]:
            names.append(f"{stem}.{segment['deletes']['opstamp']}.del")
    return names


class Verifier:
    def __init__(self, commit_file: str) -> None:
        self._commit_file = commit_file
        self._verified: set[tuple[str, int, int]] = set()

    def damage(self, *, thorough: bool) -> list[str]:
        """What is wrong with the latest commit's files. A writer may replace them meanwhile: see `commit_stamp`."""
        folder = os.path.dirname(self._commit_file)
        try:
            names = committed_files(self._commit_file)
            committed_ns = os.stat(self._commit_file).st_mtime_ns
        except (ValueError, KeyError, TypeError, AttributeError, FileNotFoundError):
            return ["engine/meta.json cannot be read"]
        statuses, problems = {}, []
        for name in names:
            try:
                statuses[name] = os.stat(os.path.join(folder, name))
            except FileNotFoundError:
                problems.append(f"engine/{name} is missing")
        is_small = sum(status.st_size for status in statuses.values()) <= _SMALL_INDEX_BYTES
        for name, status in statuses.items():
            version = name, status.st_ctime_ns, status.st_size
            if thorough or ((is_small or status.st_mtime_ns > committed_ns) and version not in self._verified):
                if _fits_checksum(os.path.join(folder, name), status.st_size):
                    self._verified.add(version)
                else:
                    problems.append(f"engine/{name} does not fit its checksum")
        self._verified = {version for version in self._verified if version[0] in statuses}
        return problems


def _fits_checksum(path: str, size: int) -> bool:
    try:
        with open(path, "rb") as file:
            footer_length, _ = _TRAILER.unpack(os.pread(file.fileno(), _TRAILER.size, max(0, size - _TRAILER.size)))
            left = size - _TRAILER.size - footer_length
            if left < 0:
                return False
            expected, checksum = json.loads(os.pread(file.fileno(), footer_length, left))["crc"], 0
            while left and (block := file.read(min(left, _BLOCK_BYTES))):
                checksum, left = zlib.crc32(block, checksum), left - len(block)
            return bool(checksum == expected)
    except (ValueError, KeyError, TypeError, struct.error, FileNotFoundError):
        return False
