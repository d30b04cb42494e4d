"""The walk that lists a project's folder."""

import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from codeloupe.errors import SourceError
from codeloupe.sources.folder import Folder, is_version_control, read_file
from codeloupe.sources.globs import Globs
from codeloupe.sources.secrets import holds_credentials
from codeloupe.sources.vcs.git.attributes import names_encodings, outer_attribute_files, stated_encodings
from codeloupe.sources.vcs.git.command import Git, GitError
from codeloupe.sources.vcs.git.ignored import ignored_paths
from codeloupe.sources.vcs.git.layout import REFUSED, is_refused, work_tree_around, work_tree_at
from codeloupe.text.paths import INDEX_MARK, lies_in, path_text, shown_path, system_path

_SPECIAL_FILES = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}
_PRIVATE = "it is the settings file, a secret that they name, or a copy of one"
_CREDENTIALS = "an untracked file of credentials (--credentials takes it in)"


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
    encoding: str | None = None
    """Its `working-tree-encoding` in git."""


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
    unfollowed: set[str] = field(default_factory=set)
    """The links among `entries` that lead out of the project, to a folder or file that is therefore not searched."""


def scan(folder: Folder, only: Collection[str] | None = None) -> Listing:
    """The files and links that are not left out, sorted by path. With `only`, those at or under these paths."""
    walk = _Walk(folder)
    try:
        walk.run(None if only is None else _tree_of(only))
    except OSError as error:
        hint = "Check the path, and that its disk is mounted."
        raise SourceError(f"cannot read the folder {folder.root}: {error.strerror}", hint=hint) from None
    walk.listing.entries.sort(key=itemgetter(0))
    walk.listing.repositories.sort()
    walk.listing.left_out.sort()
    return walk.listing


# The names to visit in a folder, each with the names to visit in it; None stands for everything.
_Wanted = dict[str, "_Wanted"] | None


def _tree_of(paths: Collection[str]) -> _Wanted:
    top: dict[str, _Wanted] = {}
    for path in paths:
        names = [name for name in system_path(path).split("/") if name not in ("", ".")]
        if not names:
            return None
        node: _Wanted = top
        for name in names[:-1]:
            node = None if node is None else node.setdefault(name, {})
        if node is not None:
            node[names[-1]] = None
    return top


class _WorkTree:
    """A work tree whose folder `below` is the walk's `folder`."""

    def __init__(self, git: Git, below: str, folder: str) -> None:
        self.git, self.below, self.folder = git, below, folder
        self.may_be_encoded: dict[str, int] = {}
        """The files that may have an encoding in git, by git's path, with their places in `Listing.entries`."""

    @cached_property
    def tracked(self) -> set[str]:
        """The tracked files and the folders above them. Few walks need this."""
        try:
            listed = os.fsdecode(self.git.run("ls-files", "-z", "--", self.below or "."))
        except GitError:
            return set()
        paths: set[str] = set()
        for path in (self.folder + name[len(self.below) :] for name in listed.split("\0") if name):
            while path and path not in paths:
                paths.add(path)
                path = path.rpartition("/")[0]
        return paths


class _Context(NamedTuple):
    """What holds in a folder and below it."""

    work_tree: _WorkTree | None = None
    ignores: tuple[tuple[int, Globs], ...] | None = None
    """Where git cannot say what is ignored: the `.gitignore` files, outermost first, each after its folder's length."""
    git_failure: str = ""
    is_version_control: bool = False
    """Only what git tracks here is source."""
    followed: tuple[str, ...] = ()
    """The real paths of the links that led here."""
    names_encodings: bool = False
    """An attributes file that counts here mentions `working-tree-encoding`."""

    def tracks(self, path: str) -> bool:
        return self.work_tree is not None and path in self.work_tree.tracked


class _Walk:
    """Paths are relative to the root, as the system spells them; a folder's is empty or ends in `/`."""

    def __init__(self, folder: Folder) -> None:
        self.listing = Listing()
        self._folder = folder
        self._root = os.path.join(folder.root, "")
        self._ignored = set(map(system_path, folder.restricted_paths))
        self._work_trees: list[_WorkTree] = []

    def run(self, wanted: _Wanted) -> None:
        pending = [("", wanted, _Context())]
        while pending:
            folder, wanted, context = pending.pop()
            try:
                with os.scandir(self._root + folder) as found:
                    children = {child.name: child for child in found}
            except OSError as error:
                if not folder:
                    raise
                self._unreadable(folder[:-1], error)
                continue
            if folder and INDEX_MARK in children:  # An index holds other projects' text, and credentials.
                continue
            self.listing.folders.append((self._root + folder)[:-1] or os.sep)
            if not folder and (around := work_tree_around(self._folder.root)):
                context = self._ask_git(_WorkTree(*around, folder), wanted, context)
            elif ".git" in children and (git := work_tree_at(self._root + folder)):
                context = self._ask_git(_WorkTree(git, "", folder), wanted, context)
                if not context.followed:
                    self.listing.repositories.append(shown_path(folder[:-1]))
            if context.ignores is not None and ".gitignore" in children:
                context = context._replace(ignores=context.ignores + self._read_ignores(folder, children, context))
            if ".gitattributes" in children and names_encodings(children[".gitattributes"].path):
                context = context._replace(names_encodings=True)
            for name, below in self._visit(folder, children, wanted, context):
                pending.append((f"{folder}{name}/", None if wanted is None else wanted[name], below))
        entries = self.listing.entries
        for work_tree in self._work_trees:
            for path, encoding in stated_encodings(work_tree.git, work_tree.may_be_encoded).items():
                at = work_tree.may_be_encoded[path]
                entries[at] = entries[at]._replace(stamp=f"{entries[at].stamp}:{encoding}", encoding=encoding)

    def _visit(
        self, folder: str, children: dict[str, os.DirEntry[str]], wanted: _Wanted, context: _Context
    ) -> Iterator[tuple[str, _Context]]:
        """Lists the files among `children`, and yields the folders to enter."""
        for name in children if wanted is None else children.keys() & wanted:
            path, child = folder + name, children[name]
            if name == ".git" and folder and is_refused(self._root + folder):
                reason = f"this folder's own history is not read: {REFUSED}"
                self.listing.left_out.append(LeftOut(shown_path(path), reason, False))
            if name == ".git" or path in self._ignored or (context.is_version_control and not context.tracks(path)):
                continue
            try:
                target = self._outside_target(child, context) if child.is_symlink() else None
                follows = target is not None and self._folder.may_follow(target)
                is_folder = child.is_dir(follow_symlinks=follows)
                if (self._folder.excludes or context.ignores) and self._ruled_out(path, is_folder, context):
                    continue
                if not is_folder:
                    self._list_file(path, child, child.stat(follow_symlinks=follows), children, context)
                    if target and not follows:
                        self.listing.unfollowed.add(shown_path(path))
                elif target:
                    yield name, _Context(followed=(*context.followed, target))
                elif not is_version_control(child.path, name):
                    yield name, context
                elif context.tracks(path):
                    yield name, context._replace(is_version_control=True)
            except OSError as error:
                self._unreadable(path, error)

    def _list_file(
        self, path: str, child: os.DirEntry[str], status: os.stat_result, siblings: Collection[str], context: _Context
    ) -> None:
        shown = path if path.isascii() and "\\" not in path else shown_path(path)
        kind, size, problem = stat.S_IFMT(status.st_mode), status.st_size, None
        if self._folder.is_private(shown) or self._folder.private_files.includes(child.path, size):
            problem = _PRIVATE
        elif kind == stat.S_IFREG:
            is_suspect = not self._folder.rules.credentials and holds_credentials(
                child.path, child.name, status, siblings
            )
            problem = _CREDENTIALS if is_suspect and not context.tracks(path) else None
        elif kind != stat.S_IFLNK:
            problem = _SPECIAL_FILES.get(kind, "a device")
        if problem:
            self.listing.left_out.append(LeftOut(shown, problem, False))
        else:
            if context.names_encodings and (tree := context.work_tree):
                tree.may_be_encoded[tree.below + path[len(tree.folder) :]] = len(self.listing.entries)
            stamp = f"{size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            self.listing.entries.append(Entry(shown, size, status.st_mtime_ns, stamp, kind == stat.S_IFLNK))

    def _outside_target(self, link: os.DirEntry[str], context: _Context) -> str | None:
        """Where a link leads, unless that is nowhere, somewhere that is walked anyway, or round in a loop."""
        target = os.path.realpath(link.path)
        walked = (self._folder.root, *context.followed)
        is_walked = any(lies_in(target, each) or lies_in(each, target) for each in walked)
        return None if is_walked or not os.path.exists(target) else target

    def _ask_git(self, work_tree: _WorkTree, wanted: _Wanted, context: _Context) -> _Context:
        try:
            ignored = ignored_paths(work_tree.git, work_tree.below, wanted)
            is_encoded = any(map(names_encodings, outer_attribute_files(work_tree.git, work_tree.below)))
        except GitError as error:
            return _Context(None, (), error.message, followed=context.followed)
        if ignored is None:
            return _Context(ignores=())
        self._ignored.update(work_tree.folder + path for path in ignored)
        self._work_trees.append(work_tree)
        return _Context(work_tree, followed=context.followed, names_encodings=is_encoded)

    def _read_ignores(
        self, folder: str, children: dict[str, os.DirEntry[str]], context: _Context
    ) -> tuple[tuple[int, Globs], ...]:
        try:
            raw = read_file(self._root + folder, ".gitignore")
        except OSError:
            return ()  # git passes over an unreadable or linked .gitignore too
        globs = Globs(map(path_text, raw.removeprefix(b"\xef\xbb\xbf").splitlines()))
        others = (child for name, child in children.items() if not name.startswith("."))
        verdicts = [globs.verdict(os.fsencode(child.name), is_folder=child.is_dir()) for child in others]
        # Whoever names a folder that ignores all of itself, as Debian's Linux source does, wants it searched.
        is_overruled = not folder and not context.git_failure and globs.verdict(b"\x01", is_folder=False)
        return () if is_overruled and all(verdicts) else ((len(folder), globs),)

    def _ruled_out(self, path: str, is_folder: bool, context: _Context) -> bool:
        if (excludes := self._folder.excludes) and excludes.verdict(os.fsencode(path), is_folder=is_folder):
            return True
        for start, globs in reversed(context.ignores or ()):
            verdict = globs.verdict(os.fsencode(path[start:]), is_folder=is_folder)
            if verdict and context.git_failure:
                reason = f"matches .gitignore, and whether it is tracked is unknown: {context.git_failure}"
                self.listing.left_out.append(LeftOut(shown_path(path), reason, False))
            if verdict is not None:
                return verdict
        return False

    def _unreadable(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):  # those went away during the walk
            self.listing.left_out.append(LeftOut(shown_path(path), f"cannot be read: {error.strerror}", True))
