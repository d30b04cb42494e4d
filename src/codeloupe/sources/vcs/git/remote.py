"""A remote repository's address, and how git signs in to it.

Credentials from a URL reach git through the environment of one command. They are never in an argument, in git's
configuration, in a `Remote`'s `url` or `repr`, or in an error.
"""

import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from codeloupe.errors import UsageError

CONTACT_TIMEOUT_S = 60

_SCHEMES = ("https", "http", "ssh", "git", "file")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_SCP_STYLE = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^\0\n]+")
_HOST = re.compile(r"(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?(?=/|$)")
_SITE = re.compile(r"[a-z]+://[^/]*/?|[^:]*:")
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$CODELOUPE_GIT_USER" "$CODELOUPE_GIT_PASSWORD"; }; f"""
# Inside a hook, these point at another repository. All other variables are the user's, and helpers may read them.
_OF_A_REPOSITORY = re.compile(
    "GIT_(DIR|COMMON_DIR|.*WORK_TREE|.*OBJECT_DIRECTOR.*|(INDEX|GRAFT|SHALLOW)_FILE|NAMESPACE|QUARANTINE_PATH|CONFIG)"
)


def is_url(source: str) -> bool:
    """Whether a SRC names a remote repository: `https://host/a.git` or `git@host:a.git`."""
    return bool(_URL.fullmatch(source) or _SCP_STYLE.fullmatch(source))


class Login(NamedTuple):
    """One way to sign in: options that go before git's command, and its environment."""

    options: list[str]
    environment: dict[str, str]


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

    @property
    def scheme(self) -> str:
        return parts[1] if (parts := _URL.fullmatch(self.url)) else "ssh"

    @property
    def site(self) -> str:
        """The URL up to its path: `https://host:8443/` or `git@host:`."""
        return site[0] if (site := _SITE.match(self.url)) else ""

    @property
    def host(self) -> str:
        return re.sub(r"^(\w+://)?(.*@)?|(:[0-9]*)?/?$", "", self.site).lower()

    def joined(self, relative: str) -> "Remote":
        """The repository at `./name` or `../name` from this one. It cannot be on another site."""
        path = self.url.removeprefix(self.site)
        joined = os.path.normpath(f"/{path.lstrip('/')}/{relative}")
        return Remote.parse(self.site + (joined if path.startswith("/") else joined[1:]))

    def logins(self) -> list[Login]:
        """The ways to try, in order. As in git, a user name alone is a token, or else asks the user's own helpers."""
        if not self.credentials:
            return [_login([], {})]
        user, has_password, password = self.credentials.partition(":")
        secrets = {"CODELOUPE_GIT_USER": unquote(user), "CODELOUPE_GIT_PASSWORD": unquote(password)}
        section = f"credential.{self.site.rstrip('/')}"
        # The empty helper drops the user's own, which would store the password. Ours answers for this site alone.
        own = ["-c", "credential.helper=", "-c", f"{section}.helper={_HELPER}"]
        logins = [_login(own, secrets | {"GIT_ASKPASS": ""})]
        if not has_password:
            logins.append(_login([f"--config-env={section}.username=CODELOUPE_GIT_USER"], secrets))
        return logins

    def scrubbed(self, message: str) -> str:
        """A server's reply may quote what it was sent."""
        for secret in sorted(filter(None, self.credentials.split(":", 1)), key=len, reverse=True):
            message = re.sub(rf"(?<!\w)({re.escape(secret)}|{re.escape(unquote(secret))})(?!\w)", "***", message)
        return message


def anonymous_login() -> Login:
    """Offers none of the user's secrets. A helper or an askpass program may give the same answer for every host."""
    return _login(["-c", "credential.helper=", "-c", "http.extraHeader="], {"GIT_ASKPASS": ""})


def _login(options: list[str], environment: dict[str, str]) -> Login:
    no_dialogs = {"SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
    users = {name: value for name, value in os.environ.items() if not _OF_A_REPOSITORY.fullmatch(name)}
    fixed = {"GIT_ALLOW_PROTOCOL": ":".join(_SCHEMES), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    patience = ["-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={CONTACT_TIMEOUT_S}"]
    return Login([*patience, *options], no_dialogs | users | fixed | environment)
