"""The files of a folder, and their bytes.

No link below the root is ever followed, and only regular files are opened: nothing here leaves the root or blocks.
"""

import errno
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from typing import BinaryIO, NamedTuple

from codeloupe.errors import SourceError
from codeloupe.sources.globs import Globs
from codeloupe.sources.vcs.git.command import Git, GitError
from codeloupe.sources.vcs.git.ignored import ignored_paths
from codeloupe.sources.vcs.git.layout import work_tree_around, work_tree_at
from codeloupe.text.paths import path_bytes, path_text

VERSION_CONTROL_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".bzr", ".bk", ".jj", ".pijul", ".repo", ".sl", "_darcs", "_MTN", "CVS", "RCS", "SCCS"}
)
_SPECIAL_FILES = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}


class Entry(NamedTuple):
    path: str
    """Relative to the root, with `/`, escaped by `path_text`."""
    size: int
    mtime_ns: int
    stamp: str
    """Changes whenever the content may have."""
    is_link: bool
    repository: str = ""
    """For a file that is not on disk, the `History.location` that holds it. Its `stamp` is then its content id."""


class LeftOut(NamedTuple):
    path: str
    reason: str
    unreadable: bool
    """What lies at and under `path` is unknown, rather than known to be absent."""


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    """The folders below the root where a work tree starts."""
    folders: list[str] = field(default_factory=list)
    """The folders that were entered, as absolute paths of the system."""


def scan_folder(
    root: str, *, excludes: Sequence[str] = (), skip: Collection[str] = (), only: Collection[str] | None = None
) -> Listing:
    """The files and links under `root` that are neither ignored nor excluded, sorted by path.

    `excludes` are gitignore-style globs and `skip` absolute folders. With `only`, the result is the part of the whole
    listing that lies at or under those relative paths.
    """
    scan = _Scan(os.path.realpath(root), excludes, skip)
    try:
        scan.walk(None if only is None else _tree_of(only))
    except OSError as error:
        hint = "Check the path, and that its disk is mounted."
        raise SourceError(f"cannot read the folder {root}: {error.strerror}", hint=hint) from None
    scan.listing.entries.sort(key=itemgetter(0))
    scan.listing.repositories.sort()
    scan.listing.left_out.sort()
    return scan.listing


# The names to visit in a folder, each with the names to visit in it; None stands for everything.
_Wanted = dict[str, "_Wanted"] | None


def _tree_of(paths: Collection[str]) -> _Wanted:
    top: dict[str, _Wanted] = {}
    for path in paths:
        names = [name for name in os.fsdecode(path_bytes(path)).split("/") if name not in ("", ".")]
        if not names:
            return None
        node: _Wanted = top
        for name in names[:-1]:
            node = None if node is None else node.setdefault(name, {})
        if node is not None:
            node[names[-1]] = None
    return top


# Where git cannot be asked: the `.gitignore` files in force, outermost first, each after its folder's path length.
_Rules = tuple[tuple[int, Globs], ...] | None


class _Scan:
    """One walk. Paths are relative to the root, as the system spells them; a folder's is empty or ends in `/`."""

    def __init__(self, root: str, excludes: Sequence[str], skip: Collection[str]) -> None:
        self.listing = Listing()
        self._root = os.path.join(root, "")
        self._excludes = Globs(excludes) if excludes else None
        self._skip = {os.path.realpath(folder) for folder in skip}
        self._ignored: set[str] = set()
        self._git_failure = ""

    def walk(self, wanted: _Wanted) -> None:
        pending: list[tuple[str, _Wanted, _Rules]] = [("", wanted, None)]
        while pending:
            folder, wanted, rules = pending.pop()
            try:
                with os.scandir(self._root + folder) as found:
                    children = {child.name: child for child in found}
            except OSError as error:
                if not folder:
                    raise
                self._unreadable(folder[:-1], error)
                continue
            self.listing.folders.append((self._root + folder)[:-1] or os.sep)
            if not folder and (around := work_tree_around(os.path.dirname(self._root))):
                rules = self._ask_git(*around, folder, wanted)
            elif ".git" in children and (git := work_tree_at(self._root + folder)):
                rules = self._ask_git(git, "", folder, wanted)
                self.listing.repositories.append(_text(folder[:-1]))
            if rules is not None and ".gitignore" in children:
                rules += self._read_rules(folder)
            if wanted is not None:
                children = {name: children[name] for name in wanted if name in children}
            for name in self._visit(folder, children, rules):
                pending.append((f"{folder}{name}/", None if wanted is None else wanted[name], rules))

    def _visit(self, folder: str, children: dict[str, os.DirEntry[str]], rules: _Rules) -> Iterator[str]:
        """Lists the files among `children`, and yields the names of the folders to enter."""
        for name, child in children.items():
            path = folder + name
            if name == ".git" or path in self._ignored:
                continue
            try:
                is_folder = child.is_dir(follow_symlinks=False)
                if (self._excludes or rules) and self._ruled_out(path, is_folder, rules):
                    continue
                if is_folder:
                    if name not in VERSION_CONTROL_FOLDERS and child.path not in self._skip:
                        yield name
                    continue
                status = child.stat(follow_symlinks=False)
            except OSError as error:
                self._unreadable(path, error)
                continue
            if not path.isascii() or "\\" in path:
                path = _text(path)
            kind, size, mtime_ns = stat.S_IFMT(status.st_mode), status.st_size, status.st_mtime_ns
            if kind in (stat.S_IFREG, stat.S_IFLNK):
                stamp = f"{size}:{mtime_ns}:{status.st_ctime_ns}"
                self.listing.entries.append(Entry(path, size, mtime_ns, stamp, kind == stat.S_IFLNK))
            else:
                self.listing.left_out.append(LeftOut(path, _SPECIAL_FILES.get(kind, "a device"), False))

    def _ask_git(self, git: Git, below: str, folder: str, wanted: _Wanted) -> _Rules:
        try:
            self._ignored.update(folder + path for path in ignored_paths(git, below, wanted))
        except GitError as error:
            self._git_failure = error.message
            return ()
        return None

    def _read_rules(self, folder: str) -> tuple[tuple[int, Globs], ...]:
        try:
            raw = read_file(self._root, _text(folder + ".gitignore"))
        except OSError:
            return ()  # git passes over an unreadable or linked .gitignore too
        lines = raw.removeprefix(b"\xef\xbb\xbf").splitlines()
        return ((len(folder), Globs(map(path_text, lines))),)

    def _ruled_out(self, path: str, is_folder: bool, rules: _Rules) -> bool:
        if self._excludes and self._excludes.verdict(os.fsencode(path), is_folder=is_folder):
            return True
        for start, globs in reversed(rules or ()):
            verdict = globs.verdict(os.fsencode(path[start:]), is_folder=is_folder)
            if verdict:
                reason = f"matches .gitignore, and whether it is tracked is unknown: {self._git_failure}"
                self.listing.left_out.append(LeftOut(_text(path), reason, False))
            if verdict is not None:
                return verdict
        return False

    def _unreadable(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):  # those went away during the walk
            self.listing.left_out.append(LeftOut(_text(path), f"cannot be read: {error.strerror}", True))


def _text(path: str) -> str:
    return path_text(os.fsencode(path))


def read_file(root: str, path: str, *, max_bytes: int | None = None) -> bytes:
    """The bytes of a regular file under `root`, or the first `max_bytes` of them. Raises OSError."""
    with open_file(root, path) as file:
        # Asking for `max_bytes` outright would allocate that much.
        if max_bytes is None:
            return file.read()
        expected = min(os.fstat(file.fileno()).st_size + 1, max_bytes)
        head = file.read(expected)
        return head + file.read(max_bytes - expected) if len(head) == expected else head


def open_file(root: str, path: str) -> BinaryIO:
    """Opens a regular file under `root`. Raises OSError for anything else, and for a path through a link."""
    flags = os.O_RDONLY
    for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_NOCTTY", "O_BINARY"):
        flags |= getattr(os, flag, 0)
    with _parent_of(root, path) as (parent, name):
        # Checked before, since merely opening a device can act on it, and after, since the name may have been reused.
        _require_regular(os.stat(name, dir_fd=parent, follow_symlinks=False), path)
        descriptor = os.open(name, flags, dir_fd=parent)
    try:
        _require_regular(os.fstat(descriptor), path)
    except OSError:
        os.close(descriptor)
        raise
    return open(descriptor, "rb")


def read_link(root: str, path: str) -> str:
    """Where a symbolic link under `root` points, escaped like a path. Raises OSError."""
    with _parent_of(root, path) as (parent, name):
        return _text(os.readlink(name, dir_fd=parent))


def _require_regular(status: os.stat_result, path: str) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EISDIR if stat.S_ISDIR(status.st_mode) else errno.EINVAL, "Not a regular file", path)


@contextmanager
def _parent_of(root: str, path: str) -> Iterator[tuple[int | None, str]]:
    """The open folder that holds `path` and the name in it, reached one name at a time so that no link is followed."""
    *folders, name = names = os.fsdecode(path_bytes(path)).split("/")
    if any(part in ("", ".", "..") or "\0" in part or os.path.basename(part) != part for part in names):
        raise OSError(errno.EINVAL, "Not a path inside the project", path)
    if os.open not in os.supports_dir_fd:
        folder = os.path.join(os.path.realpath(root), *folders)
        if os.path.normcase(os.path.realpath(folder)) != os.path.normcase(folder):
            raise OSError(errno.ELOOP, "The path goes through a link", path)
        yield None, os.path.join(folder, name)
        return
    flags = os.O_DIRECTORY | getattr(os, "O_PATH", os.O_RDONLY)
    parent = os.open(root, flags)
    try:
        for folder in folders:
            above, parent = parent, os.open(folder, flags | os.O_NOFOLLOW, dir_fd=parent)
            os.close(above)
        yield parent, name
    finally:
        os.close(parent)
