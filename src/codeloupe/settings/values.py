"""The kinds of value that a setting can have. No message repeats a value, since any might hold a secret."""

import ipaddress
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from codeloupe.errors import UsageError

Network: TypeAlias = ipaddress.IPv4Network | ipaddress.IPv6Network

_SIZE = re.compile(r"([0-9]{1,15}) ?(?:([KMG])I?)?B?")
_HOST = re.compile(r"\*|(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_HEADER = re.compile(r"[a-z0-9_-]+")
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|[^/]+@[^/]+:")


class Spot(NamedTuple):
    """Where a value stands."""

    key: str
    folder: str
    """Of the settings file. Relative paths start there."""

    def below(self, name: str) -> "Spot":
        name = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else f'"{name}"'
        return self._replace(key=f"{self.key}.{name}" if self.key else name)

    def must_be(self, wanted: str) -> UsageError:
        return UsageError(f"{self.key} must be {wanted}")


Kind: TypeAlias = Callable[[Any, Spot], Any]


def text(value: Any, spot: Spot) -> str:
    if not isinstance(value, str) or not value.strip():
        raise spot.must_be("text in quotes, and not empty")
    if re.search(r"[\0-\x1f]", value):
        raise spot.must_be("free of control characters; put text with backslashes in 'single quotes'")
    return value


def flag(value: Any, spot: Spot) -> bool:
    if not isinstance(value, bool):
        raise spot.must_be("true or false, without quotes")
    return value


def whole(least: int, most: int) -> Kind:
    def read(value: Any, spot: Spot) -> int:
        if type(value) is not int or not least <= value <= most:
            raise spot.must_be(f"a whole number from {least} to {most}, without quotes")
        return value

    return read


def seconds(value: Any, spot: Spot) -> float:
    if type(value) not in (int, float) or not 0 < value < 1e9:
        raise spot.must_be("a number of seconds above 0, without quotes")
    return float(value)


def size_bytes(given: str) -> int | None:
    """Reads `500K`, `20 MB` or `1GiB`."""
    found = _SIZE.fullmatch(given.upper())
    return int(found[1]) << {None: 0, "K": 10, "M": 20, "G": 30}[found[2]] if found else None


def size(value: Any, spot: Spot) -> int:
    if not (count := size_bytes(str(value))):
        raise spot.must_be('a size above 0, such as "500K", "20M" or "1G"')
    return count


def path(value: Any, spot: Spot) -> str:
    return os.path.normpath(os.path.join(spot.folder, os.path.expanduser(text(value, spot))))


def path_or_url(value: Any, spot: Spot) -> str:
    return str(value) if _ADDRESS.match(text(value, spot)) else path(value, spot)


def path_or_dash(value: Any, spot: Spot) -> str:
    return "-" if value == "-" else path(value, spot)


def encoding(value: Any, spot: Spot) -> str:
    try:
        b"a".decode(text(value, spot), "replace")
    except (LookupError, ValueError):
        raise spot.must_be("the name of an encoding, such as shift_jis, gb18030 or koi8-r") from None
    return str(value)


def host_name(value: Any, spot: Spot) -> str:
    if not _HOST.fullmatch(name := text(value, spot).lower().removesuffix(".")):
        raise spot.must_be("a host name with no scheme or port, such as code.example.com or *.example.com")
    return name


def header_name(value: Any, spot: Spot) -> str:
    if not _HEADER.fullmatch(name := text(value, spot).lower()):
        raise spot.must_be("the name of a header, such as X-Forwarded-User")
    return name


def network(value: Any, spot: Spot) -> Network:
    try:
        return ipaddress.ip_network(text(value, spot))
    except ValueError:
        raise spot.must_be("an IP address or network, such as 127.0.0.1 or 10.1.0.0/16") from None


def list_of(kind: Kind) -> Kind:
    def read(value: Any, spot: Spot) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise spot.must_be("a list, in [square brackets]")
        return tuple(kind(item, spot._replace(key=f"{spot.key}[{n}]")) for n, item in enumerate(value, 1))

    return read
