"""Where a cluster is, and how to use it. No message from here repeats a value that may be a secret."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from codeloupe.errors import UsageError

if TYPE_CHECKING:
    from codeloupe.settings import Cluster

_ADDRESS = re.compile(r"(?i:(https?))://([^/]+)((?:/[\w.~%-]+)*?)/([^/]+)/?", re.ASCII)
_NODE = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?", re.ASCII)
# Dots are kept for our own suffixes.
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,199}")
_FORM = "Write http://HOST:PORT/NAME, or https://HOST:PORT,HOST:PORT/NAME for several nodes."


class Address(NamedTuple):
    scheme: str
    nodes: tuple[tuple[str, int], ...]
    prefix: str
    """The path under which a proxy serves the cluster."""
    name: str

    @classmethod
    def parse(cls, location: str) -> "Address":
        if "@" in location:
            raise UsageError(
                "the address of an index cannot hold credentials",
                hint="Set CODELOUPE_CLUSTER_USERNAME and CODELOUPE_CLUSTER_PASSWORD, or [cluster] in the settings.",
            )
        if not (found := _ADDRESS.fullmatch(location)):
            raise UsageError("the address of the index lacks a host or a name", hint=_FORM)
        scheme = found[1].lower()
        nodes = tuple(_node(text, 443 if scheme == "https" else 80) for text in found[2].split(","))
        if not _NAME.fullmatch(found[4]):
            raise UsageError("the name of an index on a cluster takes only a-z, 0-9, - and _", hint=_FORM)
        return cls(scheme, nodes, found[3], found[4])

    def __str__(self) -> str:
        nodes = ",".join(f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.nodes)
        return f"{self.scheme}://{nodes}{self.prefix}/{self.name}"


def _node(text: str, usual_port: int) -> tuple[str, int]:
    found = _NODE.fullmatch(text)
    if not found or not 0 < (port := int(found[3] or usual_port)) < 1 << 16:
        raise UsageError("the address of the index has a malformed host or port", hint=_FORM)
    return (found[1] or found[2]).lower(), port


@dataclass(frozen=True, kw_only=True)
class Options:
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    shards: int = 1
    replicas: int | None = None
    """`None` is one if there is a second node to hold it."""
    timeout_s: float = 60.0
    lease_s: float = 30.0
    max_request_mb: int = 100
    """The cluster's `http.max_content_length`."""

    @classmethod
    def read(cls, settings: "Cluster | None") -> "Options":
        """Each is `$CODELOUPE_CLUSTER_KEY`, else the settings' `KEY`, else the default."""
        values: dict[str, Any] = {}
        for key, (convert, wanted) in _READERS.items():
            variable = f"CODELOUPE_CLUSTER_{key.upper()}"
            if text := os.environ.get(variable):
                try:
                    values[key] = convert(text)
                except ValueError:
                    raise UsageError(f"{variable} must be {wanted}") from None
            elif settings and (value := settings.secret if key == "password" else getattr(settings, key)) is not None:
                values[key] = value.reveal() if key == "password" else value
        if ("username" in values) != ("password" in values):
            raise UsageError("the cluster needs both a username and a password, or neither")
        if "client_key" in values and "client_cert" not in values:
            raise UsageError("the cluster's client_key needs a client_cert")
        return cls(**values)


def _number(kind: Callable[[str], float], above: int) -> Callable[[str], float]:
    def convert(text: str) -> float:
        if not above < (number := kind(text)) < math.inf:
            raise ValueError
        return number

    return convert


_READERS: dict[str, tuple[Callable[[str], object], str]] = {
    **dict.fromkeys(("username", "password", "ca_file", "client_cert", "client_key"), (str, "text")),
    **dict.fromkeys(("shards", "max_request_mb"), (_number(int, 0), "a whole number from 1 up")),
    **dict.fromkeys(("timeout_s", "lease_s"), (_number(float, 0), "a number of seconds above 0")),
    "replicas": (_number(int, -1), "a whole number from 0 up"),
}
