"""A bare copy of a remote repository, kept up to date by fetching. Beside git's own files, its folder holds:

codeloupe-credentials   the URL and the credentials that came with it; only its owner can read it
codeloupe-submodules    why submodules could not be fetched, as JSON: `{COMMIT: REASON}`
modules/DIGEST/         a bare copy for each URL of a submodule, at any depth
"""

import fcntl
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote, unquote

from codeloupe.errors import CodeloupeError, SourceError
from codeloupe.sources.vcs.git.command import Git, GitError
from codeloupe.sources.vcs.git.layout import is_bare
from codeloupe.sources.vcs.git.remote import CONTACT_TIMEOUT_S, Login, Remote, anonymous_login, is_url
from codeloupe.sources.vcs.git.submodules import FAILURES_FILE, Submodule, commits_in, declared_submodules

# The first fetch of a repository the size of Linux can take most of an hour. One that stalls is dropped much sooner.
FETCH_TIMEOUT_S = 3600.0

_CREDENTIALS_FILE = "codeloupe-credentials"
_LOCK_POLL_S = 0.05
# What git leaves when it is killed. No ref's name ends in `.lock`, but one may look like anything under `objects`.
_LEFTOVER = re.compile(
    r"(modules/\w+/)?(.*\.lock|gc\.pid|[^/]*\.new|objects/(.*/)?(tmp_[^/]*|\.tmp-[^/]*|[^/]*\.keep))"
)
_REFUSED = re.compile("Authentication failed|returned error: 40[13]|could not read (Username|Password)")
_DETACHED_HEAD = "refs/remote-head"


def fetch(remote: Remote, folder: str, *, timeout_s: float = FETCH_TIMEOUT_S) -> None:
    """Creates or updates the mirror in `folder`. On a SourceError it holds what it held before.

    Credentials are remembered there, for later fetches that come without them. Only ones that work replace others, and
    remembered ones give way to the user's own helpers once the server refuses them.
    """
    known = _remembered(folder, remote.url)
    given = remote if remote.credentials else known
    with _writing(folder, given, timeout_s) as git:
        if remote.credentials and not known.credentials:
            _remember(folder, remote)  # If this first fetch fails, the next still has them.
        own = given.logins()
        fallback = remote.logins() if given != remote else []
        worked = _copy(git, remote.url, own + fallback, timeout_s)
        _remember(folder, given if worked in own else remote)


def fetch_submodules(url: str, folder: str, tips: Sequence[str], is_wanted: Callable[[str], bool]) -> None:
    """Gets the commits of the submodules that `tips` have at wanted paths, and records why any could not be had."""
    origin = _remembered(folder, url)
    failures: dict[str, str] = {}
    seen: set[Submodule] = set()
    with _writing(folder, origin, FETCH_TIMEOUT_S) as git:
        fetcher = _SubmoduleFetcher(git, origin)
        parents = [(git, origin, tip, "") for tip in dict.fromkeys(tips)]
        while parents:
            parent, remote, commit, prefix = parents.pop()
            for submodule in declared_submodules(parent, commit):
                path = prefix + submodule.path
                if submodule in seen or not is_wanted(path):
                    continue
                try:
                    parents.append((*fetcher.fetch(submodule, remote), submodule.commit, f"{path}/"))
                except CodeloupeError as error:
                    failures[submodule.commit] = origin.scrubbed(error.message)
                seen.add(submodule)
        _replace_file(folder, FAILURES_FILE, json.dumps(failures), 0o666)


class _SubmoduleFetcher:
    """Whoever can commit can write `.gitmodules`. So it cannot name a local path, or get credentials sent elsewhere."""

    def __init__(self, mirror: Git, origin: Remote) -> None:
        self._mirror = mirror
        self._origin = origin
        self._unreachable: dict[str, GitError] = {}

    def fetch(self, submodule: Submodule, parent: Remote) -> tuple[Git, Remote]:
        """The copy that holds the submodule's commit, and where it came from."""
        remote = self._remote(submodule, parent)
        folder = os.path.join(self._mirror.git_dir, "modules", sha256(os.fsencode(remote.url)).hexdigest()[:24])
        git, pin = Git(folder, lock=self._mirror.lock), f"refs/pinned/{submodule.commit}"
        if is_bare(folder) and commits_in(git, [pin]):
            return git, remote
        logins = self._logins(remote)
        try:
            if remote.url in self._unreachable:
                raise self._unreachable[remote.url]
            os.makedirs(folder, exist_ok=True)
            login = _copy(git, remote.url, logins, FETCH_TIMEOUT_S)
        except GitError as error:
            self._unreachable[remote.url] = error
            raise SourceError(f"cannot fetch {remote.url}: {remote.scrubbed(error.message)}") from None
        try:  # Most servers also give a commit that no branch leads to. The ref keeps it from git's collector.
            _fetch_refs(git, remote.url, login, [f"{submodule.commit}:{pin}"], FETCH_TIMEOUT_S)
        except GitError:
            raise SourceError(f"{remote.url} does not have it") from None
        return git, remote

    def _remote(self, submodule: Submodule, parent: Remote) -> Remote:
        if submodule.url.startswith(("./", "../")):
            remote = parent.joined(submodule.url)
        else:
            remote = Remote.parse(submodule.url if is_url(submodule.url) else "file://")
        if parent.scheme == "file" and not {"", ".", ".."} & set(submodule.name.split("/")):
            # A local origin that has checked the submodule out has a copy among its own files.
            for modules in (".git/modules", "modules"):
                own = Remote(f"{parent.url.rstrip('/')}/{modules}/{quote(submodule.name)}")
                if is_bare(unquote(own.url.removeprefix("file://"))):
                    return own
        if remote.scheme == "file":
            raise SourceError("its URL is a local path, and a mirror does not follow those")
        if remote.scheme == "ssh" and remote.host != self._origin.host:
            raise SourceError(f"{remote.url} is on another host, and a mirror does not sign in to those")
        return remote

    def _logins(self, remote: Remote) -> list[Login]:
        if remote.credentials:
            return remote.logins()[:1]
        if remote.site == self._origin.site:
            return self._origin.logins()
        # The host's own name is trusted over encrypted protocols, as when an origin over SSH names it by HTTPS.
        if remote.host == self._origin.host and remote.scheme in ("ssh", "https"):
            return remote.logins()
        return [anonymous_login()]


def _copy(git: Git, url: str, logins: Sequence[Login], timeout_s: float) -> Login:
    """Makes the branches, tags and HEAD of `git` those of `url`. Gives the login that worked."""
    login, listing = _sign_in(git, url, logins, min(timeout_s, CONTACT_TIMEOUT_S))
    # Each line is `ID NAME`, or `ref: TARGET NAME`.
    refs = [line.split() for line in listing.splitlines()]
    _initialize(git, {40: "sha1", 64: "sha256"}.get(len(refs[-1][0])) if refs else None)
    head = next((ref for ref in refs if ref[-1] == b"HEAD"), None)
    specs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", *([f"+HEAD:{_DETACHED_HEAD}"] if head else [])]
    # A shallow origin may have been deepened since the last fetch.
    deepen = ["--unshallow"] if os.path.exists(os.path.join(git.git_dir, "shallow")) else []
    _fetch_refs(git, url, login, specs, timeout_s, "--prune", *deepen)
    if head is None:
        git.run("update-ref", "-d", _DETACHED_HEAD)
    is_on_branch = head is not None and head[1].startswith(b"refs/heads/")
    git.run("symbolic-ref", "HEAD", head[1] if head and is_on_branch else _DETACHED_HEAD)
    git.run("-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet", timeout_s=timeout_s)
    return login


def _sign_in(git: Git, url: str, logins: Sequence[Login], timeout_s: float) -> tuple[Login, bytes]:
    """The first login that the server accepts, and the refs that it lists."""
    refusals = []
    for login in logins:
        try:
            command = [*login.options, "ls-remote", "--symref", "--", url]
            return login, git.run(*command, environment=login.environment, timeout_s=timeout_s)
        except GitError as error:
            if not _REFUSED.search(error.message):
                raise
            refusals.append(error)
    raise refusals[0]


def _initialize(git: Git, hash_name: str | None) -> None:
    """A repository can only hold objects of one hash. An empty origin does not tell which it will use."""
    if is_bare(git.git_dir):
        if hash_name in (None, git.run("rev-parse", "--show-object-format").decode().strip()):
            return
        for name in ("HEAD", "config", "packed-refs", "shallow"):
            Path(git.git_dir, name).unlink(missing_ok=True)
    for name in ("objects", "refs"):
        shutil.rmtree(os.path.join(git.git_dir, name), ignore_errors=True)
    git.run("init", "--bare", "--template=", f"--object-format={hash_name or 'sha1'}")


def _fetch_refs(git: Git, url: str, login: Login, specs: Sequence[str], timeout_s: float, *options: str) -> None:
    options += ("--quiet", "--update-shallow", "--no-recurse-submodules", "--no-write-fetch-head")
    git.run(*login.options, "fetch", *options, "--", url, *specs, environment=login.environment, timeout_s=timeout_s)


@contextmanager
def _writing(folder: str, remote: Remote, timeout_s: float) -> Iterator[Git]:
    try:
        os.makedirs(folder, exist_ok=True)
        with _locked(folder, timeout_s) as lock:
            _remove_leftovers(folder)
            yield Git(os.path.abspath(folder), lock=lock)
    except GitError as error:
        hint = error.hint or "Check the address, the network and the credentials."
        raise SourceError(f"cannot fetch {remote.url}: {remote.scrubbed(error.message)}", hint=hint) from None
    except OSError as error:
        raise SourceError(f"cannot write the mirror of {remote.url} in {folder}: {error.strerror}") from None


@contextmanager
def _locked(folder: str, timeout_s: float) -> Iterator[int]:
    """One fetch at a time. Git inherits the lock, so whoever gets it knows that no earlier git is still writing."""
    give_up = time.monotonic() + timeout_s
    file = os.open(folder, os.O_RDONLY)
    try:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > give_up:
                    raise GitError("another fetch is still running", hint="Try again when it has ended.") from None
                time.sleep(_LOCK_POLL_S)
        yield file
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)  # A daemon that git started, for credentials say, has it open too.
        os.close(file)


def _remove_leftovers(folder: str) -> None:
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if _LEFTOVER.fullmatch(os.path.relpath(path, folder)):
                os.unlink(path)


def _remember(folder: str, remote: Remote) -> None:
    _replace_file(folder, _CREDENTIALS_FILE, remote.credentials and f"{remote.url}\n{remote.credentials}", 0o600)


def _remembered(folder: str, url: str) -> Remote:
    with suppress(OSError):
        known_url, _, credentials = os.fsdecode(Path(folder, _CREDENTIALS_FILE).read_bytes()).partition("\n")
        if known_url == url:
            return Remote(url, credentials)
    return Remote(url)


def _replace_file(folder: str, name: str, text: str, mode: int) -> None:
    """Atomically. With no text, the file is removed."""
    path = Path(folder, name)
    if not text:
        path.unlink(missing_ok=True)
        return
    with open(f"{path}.new", "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(os.fsencode(text))
    os.replace(f"{path}.new", path)
