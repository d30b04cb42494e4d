"""The `History` of one git repository."""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Generator, Iterable, Sequence

from codeloupe.sources.cache import Cache
from codeloupe.sources.folder import read_file
from codeloupe.sources.vcs.git.blame import blame, listed_revisions
from codeloupe.sources.vcs.git.blobs import BlobReader
from codeloupe.sources.vcs.git.command import Git, GitError
from codeloupe.sources.vcs.git.ignored import ignored_among
from codeloupe.sources.vcs.git.listings import REF_FORMAT, read_objects, read_refs, read_tree
from codeloupe.sources.vcs.git.log import read_log
from codeloupe.sources.vcs.protocol import BlameRun, Commit, CommitDelta, Ref, TreeEntry, Version
from codeloupe.text.paths import path_bytes, path_text

# A name or id, then steps to ancestors. Left out: options, ranges, `REV:PATH`, `:/TEXT`, reflogs and `^{TYPE}`.
_REVISION = re.compile(r"(?!-)(?!.*(?:\.\.|@\{))[^\x00-\x20\x7f~^:?*\[]{1,1000}(?:[~^][0-9]{0,9}){0,20}")
_ABSOLUTE = re.compile(r"(?:HEAD|[0-9a-f]{40}|[0-9a-f]{64})(?:[~^].*)?")
# A run takes about 500 bytes, so this is some 25 MB: a few hundred typical files.
_CACHED_BLAME_RUNS = 50_000


class GitHistory:
    def __init__(self, git: Git) -> None:
        self.location = git.git_dir
        self._git = git
        self._blobs = BlobReader(git)
        self._blames: Cache[list[BlameRun]] = Cache(_CACHED_BLAME_RUNS)

    def resolve(self, revision: str | None) -> str | None:
        if revision is None:
            return self._commit_named(b"HEAD")
        if not _REVISION.fullmatch(revision):
            return None
        name = path_bytes(revision)
        # Git prefers a tag to a branch of the same name. `refs` gives that name to the branch, and so must this.
        places = (b"",) if _ABSOLUTE.fullmatch(revision) else (b"refs/heads/", b"refs/remotes/", b"")
        return self._commit_named(*(place + name for place in places))

    def _commit_named(self, *names: bytes) -> str | None:
        """The commit that the first of `names` to mean one means."""
        asked = b"".join(name + b"^{commit}\n" for name in names)
        found = read_objects(self._git.run("cat-file", "--batch-check", stdin=asked), b"commit")
        return next(iter(found), None)

    def branch(self) -> str | None:
        name = self._git.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).removesuffix(b"\n")
        return path_text(name.removeprefix(b"refs/heads/")) if name.startswith(b"refs/heads/") else None

    def refs(self) -> list[Ref]:
        listed = self._git.run("for-each-ref", f"--format={REF_FORMAT}", "refs/heads", "refs/remotes", "refs/tags")
        return read_refs(listed, self._behind_tags)

    def _behind_tags(self, name: bytes) -> Commit | None:
        found = self._commit_named(name)
        return self.commits([found])[0] if found else None

    def log(self, version: Version, *, follow: bool) -> Generator[Version, None, None]:
        options = ("--follow", "--raw") if follow else ()
        pathspec = [path_bytes(version.path)] if version.path else []
        with contextlib.closing(read_log(self._git, *options, version.commit, "--", *pathspec)) as commits:
            for commit in commits:
                yield Version(commit.id, commit.changes[0].path if commit.changes else version.path)

    def commits(self, ids: Sequence[str], *, changes: bool = False) -> list[Commit]:
        if not ids:
            return []
        options = ("--raw", "--find-renames", "--diff-merges=first-parent") if changes else ()
        return list(read_log(self._git, "--no-walk=unsorted", "--stdin", *options, stdin=_lines(ids)))

    def commits_since(self, marker: str | None, tips: Sequence[str], folder: str) -> CommitDelta:
        """A marker is a digest of what colours every commit, then the tips that were read."""
        digest = self._context_digest()
        old_digest, *old_tips = (marker or "").split(" ")
        tips = sorted(set(tips))
        new_marker = " ".join([digest, *tips])
        if new_marker == marker:
            return CommitDelta(new_marker, False, (), ())
        restart, removed = old_digest != digest, []
        if not restart and old_tips:
            try:
                removed = self.commits_between(old_tips, tips)
            except GitError:
                restart = True  # history was rewritten, and the old commits are gone
        added: Iterable[Commit] = ()
        if tips:
            within = ("--full-history", "--", path_bytes(folder)) if folder else ()
            wanted = _range(tips, () if restart else old_tips)
            added = read_log(self._git, "--stdin", "--raw", "--no-renames", *within, stdin=wanted)
        return CommitDelta(new_marker, restart, removed, added)

    def commits_between(self, tips: Sequence[str], without: Sequence[str]) -> list[str]:
        return self._git.run("rev-list", "--stdin", stdin=_range(tips, without)).decode().split() if tips else []

    def _context_digest(self) -> str:
        """`.mailmap` changes old commits' authors; deepening a shallow clone changes its oldest commits' files."""
        digest = hashlib.sha256(self._top_file(".mailmap"))
        with contextlib.suppress(OSError), open(self._git.own_file("shallow"), "rb") as shallow:
            digest.update(shallow.read())
        return digest.hexdigest()[:16]

    def _top_file(self, name: str) -> bytes:
        """A settings file of the work tree or, with no work tree, of the current commit. Empty if there is none."""
        if self._git.work_tree:
            try:
                return read_file(self._git.work_tree, name)
            except OSError:
                return b""
        head = self.resolve(None)
        entry = self.entry(Version(head, name)) if head else None
        return self.read(entry.id) if entry and entry.kind == "file" else b""

    def entry(self, version: Version) -> TreeEntry | None:
        if not version.path:
            return TreeEntry("", "folder", version.commit)
        return next(iter(self._tree(version.commit, "--", path_bytes(version.path))), None)

    def entries(self, folder: Version, *, recursive: bool) -> list[TreeEntry]:
        inside = [path_bytes(folder.path) + b"/"] if folder.path else []
        return self._tree(*(["-r"] if recursive else []), folder.commit, "--", *inside)

    def _tree(self, *arguments: str | bytes) -> list[TreeEntry]:
        return read_tree(self._git.run("ls-tree", "-z", "--full-tree", *arguments))

    def sizes(self, content_ids: Collection[str]) -> dict[str, int]:
        if not content_ids:
            return {}
        return read_objects(self._git.run("cat-file", "--batch-check", "--buffer", stdin=_lines(content_ids)), b"blob")

    def read(self, content_id: str, *, max_bytes: int | None = None) -> bytes:
        return self._blobs.read(content_id, max_bytes=max_bytes)[0]

    def blame(self, version: Version, raw: bytes) -> Sequence[BlameRun]:
        passed_over = listed_revisions(self._top_file(".git-blame-ignore-revs"))
        key = version, hash(passed_over), self._context_digest()
        runs = self._blames.get(key)
        if runs is None:
            runs = blame(self._git, version, raw, passed_over)
            self._blames.put(key, runs, len(runs))
        return runs

    def ignored(self, paths: Collection[str]) -> set[str]:
        if not self._git.work_tree or not paths:
            return set()
        spelled = {os.fsdecode(path_bytes(path)): path for path in paths}
        return {spelled[path] for path in ignored_among(self._git, spelled)}

    def close(self) -> None:
        self._blobs.close()


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _range(tips: Iterable[str], without: Iterable[str]) -> bytes:
    return _lines(tips) + _lines(f"^{tip}" for tip in without)
