"""A bare copy of a remote repository, kept up to date by fetching.

Credentials in the URL live in one file that only its owner can read, and reach git through the environment of one
command. They are never in an argument, in git's configuration, in a `Remote`'s `url` or `repr`, or in an error.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import unquote

from codeloupe.errors import SourceError, UsageError
from codeloupe.sources.vcs.git.command import Git, GitError
from codeloupe.sources.vcs.git.layout import is_bare

# The first fetch of a repository the size of Linux can take most of an hour. One that stalls is dropped much sooner.
FETCH_TIMEOUT_S = 3600.0
_CONTACT_TIMEOUT_S = 60.0

_SCHEMES = ("https", "http", "ssh", "git", "file")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_SCP_STYLE = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^\0\n]+")
_HOST = re.compile(r"(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?(?=/|$)")
_CREDENTIALS_FILE = "codeloupe-credentials"
_LOCK_POLL_S = 0.05
# What git leaves when it is killed. No ref's name ends in `.lock`, but one may look like anything under `objects`.
_LEFTOVER = re.compile(r".*\.lock|gc\.pid|[^/]*\.new|objects/(?:.*/)?(?:tmp_[^/]*|\.tmp-[^/]*|[^/]*\.keep)")
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$CODELOUPE_GIT_USER" "$CODELOUPE_GIT_PASSWORD"; }; f"""


def is_url(source: str) -> bool:
    """Whether a SRC names a remote repository: `https://host/a.git` or `git@host:a.git`."""
    return bool(_URL.fullmatch(source) or _SCP_STYLE.fullmatch(source))


@dataclass(frozen=True)
class Remote:
    url: str
    """Safe to show and to store."""
    credentials: str = field(default="", repr=False)
    """`USER` or `USER:PASSWORD`, percent-encoded as in a URL. A user name alone is often a token."""

    @classmethod
    def parse(cls, source: str) -> "Remote":
        parts = _URL.fullmatch(source)
        if parts is None:
            return cls(source)
        scheme, rest = parts[1].lower(), parts[2]
        if scheme not in _SCHEMES:
            raise UsageError(f"cannot fetch from a {scheme}:// address", hint=f"Use one of {', '.join(_SCHEMES)}.")
        if scheme == "file":
            return cls(f"file://{rest}")
        # People paste passwords with a bare `/` or `@`, so all before the last `@` is secret unless a host comes first.
        credentials, _, place = ("", "", rest) if _HOST.match(rest) else rest.rpartition("@")
        if not _HOST.match(place) or re.search(r"[\0-\x1f]", unquote(rest)) or re.search("[?#]|[^/]@", place):
            hint = f"Write it as {scheme}://[USER:PASSWORD@]HOST/PATH, with %2F and %40 for any other / and @."
            raise UsageError("the git URL is malformed or ambiguous", hint=hint)
        if scheme == "ssh" and credentials:
            return cls(f"ssh://{credentials.partition(':')[0]}@{place}")
        return cls(f"{scheme}://{place}", credentials)

    @property
    def name(self) -> str:
        """The folder that `git clone` would make."""
        return re.split("[/:]", self.url.rstrip("/").removesuffix("/.git"))[-1].removesuffix(".git")


def fetch(remote: Remote, folder: str, *, timeout_s: float = FETCH_TIMEOUT_S) -> None:
    """Creates or updates the mirror in `folder`. On a SourceError it holds what it held before.

    Credentials are remembered there, for later fetches that come without them. Only ones that work replace others.
    """
    credentials = remote.credentials or _remembered(folder, remote.url)
    try:
        os.makedirs(folder, exist_ok=True)
        with _locked(folder, timeout_s) as lock:
            _remove_leftovers(folder)
            _fetch(Git(os.path.abspath(folder), lock=lock), remote, credentials, timeout_s)
    except GitError as error:
        hint = error.hint or "Check the address, the network and the credentials."
        raise SourceError(f"cannot fetch {remote.url}: {_scrubbed(error.message, credentials)}", hint=hint) from None
    except OSError as error:
        raise SourceError(f"cannot write the mirror of {remote.url} in {folder}: {error.strerror}") from None


def _fetch(git: Git, remote: Remote, credentials: str, timeout_s: float) -> None:
    folder, environment = git.git_dir, _environment(remote.url, credentials)
    if not is_bare(folder):
        git.run("init", "--bare", "--template=")
    if remote.credentials and not _remembered(folder, remote.url):
        _remember(folder, remote)  # if this first fetch fails, the next still has them
    contact_s = min(timeout_s, _CONTACT_TIMEOUT_S)
    head = git.run("ls-remote", "--symref", "--", remote.url, "HEAD", environment=environment, timeout_s=contact_s)
    git.run(
        *("fetch", "--quiet", "--prune", "--no-recurse-submodules", "--no-write-fetch-head", "--", remote.url),
        *("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", *(["+HEAD:refs/remote-head"] if head else [])),
        environment=environment,
        timeout_s=timeout_s,
    )
    if head:
        default = head.split()[1] if head.startswith(b"ref: refs/heads/") else b"refs/remote-head"
        git.run("symbolic-ref", "HEAD", default)
    if remote.credentials:
        _remember(folder, remote)
    git.run("-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet", timeout_s=timeout_s)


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
        fcntl.flock(file, fcntl.LOCK_UN)  # a daemon that git started, for credentials say, has it open too
        os.close(file)


def _remove_leftovers(folder: str) -> None:
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if _LEFTOVER.fullmatch(os.path.relpath(path, folder)):
                os.unlink(path)


def _environment(url: str, credentials: str) -> dict[str, str]:
    environment = {
        "GIT_ALLOW_PROTOCOL": ":".join(_SCHEMES),
        "GIT_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
    }
    settings = [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", f"{_CONTACT_TIMEOUT_S:.0f}")]
    if credentials:
        user, _, password = credentials.partition(":")
        environment |= {"CODELOUPE_GIT_USER": unquote(user), "CODELOUPE_GIT_PASSWORD": unquote(password)}
        # The empty helper drops the user's own, which would store the password. Ours answers for this host alone.
        site = "/".join(url.split("/")[:3])
        settings += [("credential.helper", ""), (f"credential.{site}.helper", _HELPER)]
    for number, (key, value) in enumerate(settings):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {"GIT_CONFIG_COUNT": str(len(settings))}


def _scrubbed(message: str, credentials: str) -> str:
    """A server's reply may quote what it was sent."""
    for secret in sorted(filter(None, credentials.split(":", 1)), key=len, reverse=True):
        message = message.replace(secret, "***").replace(unquote(secret), "***")
    return message


def _remember(folder: str, remote: Remote) -> None:
    path = os.path.join(folder, _CREDENTIALS_FILE)
    with open(f"{path}.new", "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(os.fsencode(f"{remote.url}\n{remote.credentials}"))
    os.replace(f"{path}.new", path)


def _remembered(folder: str, url: str) -> str:
    try:
        with open(os.path.join(folder, _CREDENTIALS_FILE), "rb") as file:
            known_url, _, credentials = os.fsdecode(file.read()).partition("\n")
    except OSError:
        return ""
    return credentials if known_url == url else ""
