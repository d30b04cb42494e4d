"""The settings file, key for key. docs/server.md says what each means, and a test holds it to this module."""

# ruff: noqa: RUF009

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from codeloupe.settings import values
from codeloupe.settings.secret import Secret
from codeloupe.settings.tables import named_sections, secret, section, setting, table
from codeloupe.settings.values import Network, list_of
from codeloupe.text.decoding import compose

MOST_PROCESSES = 64

_texts = list_of(values.text)


@dataclass(frozen=True, kw_only=True, repr=False)  # A URL may hold credentials.
class ProjectSettings:
    source: str | None = setting(values.path_or_url, None)
    branches: tuple[str, ...] | None = setting(_texts, None)
    encoding: str | None = setting(values.encoding, None)
    excludes: tuple[str, ...] | None = setting(_texts, None)
    max_file_size: int | None = setting(values.size, None)
    allow: tuple[str, ...] | None = setting(_texts, None)
    public: bool = setting(values.flag, False)


@dataclass(frozen=True, kw_only=True)
class Group:
    projects: tuple[str, ...] = setting(_texts)
    allow: tuple[str, ...] | None = setting(_texts, None)

    def holds(self, project: str) -> bool:
        name = compose(project)
        return any(name == glob or fnmatchcase(name, glob) for glob in self.projects)


@dataclass(frozen=True, kw_only=True)
class Server:
    host: str = setting(values.text, "127.0.0.1")
    port: int = setting(values.whole(0, 65535), 8080)
    prefix: str = setting(values.text, "")
    allowed_hosts: tuple[str, ...] = setting(list_of(values.host_name), ())
    processes: int | None = setting(values.whole(1, MOST_PROCESSES), None)
    access_log: str | None = setting(values.path_or_dash, None)
    fetch_interval_s: float = setting(values.seconds, 300)


@dataclass(frozen=True, kw_only=True)
class Token:
    name: str = setting(values.text)
    secret: Secret = secret()
    admin: bool = setting(values.flag, False)


@dataclass(frozen=True, kw_only=True)
class Access:
    tokens: tuple[Token, ...] = setting(list_of(table(Token)), ())
    user_header: str | None = setting(values.header_name, None)
    trusted_proxies: tuple[Network, ...] = setting(list_of(values.network), ())
    anonymous: bool | None = setting(values.flag, None)

    @property
    def has_reader_tokens(self) -> bool:
        return any(not token.admin for token in self.tokens)

    @property
    def admits_anonymous(self) -> bool:
        return not (self.user_header or self.has_reader_tokens) if self.anonymous is None else self.anonymous


@dataclass(frozen=True, kw_only=True)
class Limits:
    search_timeout_s: float = setting(values.seconds, 10)
    concurrent_searches: int = setting(values.whole(1, 1000), 32)
    request_size: int = setting(values.size, 1 << 20)


@dataclass(frozen=True, kw_only=True)
class Cluster:
    username: str | None = setting(values.text, None)
    password: Secret | None = secret(None)
    ca_file: str | None = setting(values.path, None)
    client_cert: str | None = setting(values.path, None)
    client_key: str | None = setting(values.path, None)
    shards: int | None = setting(values.whole(1, 1024), None)
    replicas: int | None = setting(values.whole(0, 64), None)
    timeout_s: float | None = setting(values.seconds, None)
    lease_s: float | None = setting(values.seconds, None)
    max_request_mb: int | None = setting(values.whole(1, 2047), None)


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings:
    index: str | None = setting(values.path_or_url, None)
    source_roots: tuple[str, ...] = setting(list_of(values.path), ())
    excludes: tuple[str, ...] | None = setting(_texts, None)
    projects: Mapping[str, ProjectSettings] = named_sections(ProjectSettings)
    groups: Mapping[str, Group] = named_sections(Group)
    server: Server = section(Server)
    access: Access = section(Access)
    limits: Limits = section(Limits)
    cluster: Cluster = section(Cluster)

    def project(self, name: str) -> ProjectSettings:
        return self.projects.get(compose(name)) or ProjectSettings()

    def allowed(self, project: str, *, was_restricted: bool = False) -> tuple[str, ...] | None:
        """The users who may see a project, or `None` for all who are let in.

        Its own settings decide, or else its groups' lists together. One that has lost its list is closed, not opened.
        """
        own = self.project(project)
        if own.public or own.allow is not None:
            return own.allow
        lists = [group.allow for group in self.groups.values() if group.allow is not None and group.holds(project)]
        return tuple(user for users in lists for user in users) if lists or was_restricted else None

    @property
    def has_allow_lists(self) -> bool:
        return any(each.allow is not None for kind in (self.projects, self.groups) for each in kind.values())

    @property
    def has_access_rules(self) -> bool:
        return self.has_allow_lists or not self.access.admits_anonymous
