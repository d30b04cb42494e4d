"""Timed messages that an admin puts on pages. They last until they expire or the server stops."""

import time
from dataclasses import dataclass
from typing import Literal, TypeAlias

from codeloupe.errors import UsageError
from codeloupe.web.sharing import Shared

Level: TypeAlias = Literal["success", "info", "warning", "error"]

MAIN = "main"
"""The tag of a banner that is about no one project or group."""
MOST_BANNERS = 500


@dataclass(frozen=True, kw_only=True)
class Banner:
    text: str
    """Plain text, never markup."""
    level: Level = "info"
    tags: tuple[str, ...] = (MAIN,)
    """`main`, or names of projects and groups."""
    created_at: float
    expires_at: float
    """In seconds since the epoch."""


class Banners:
    def __init__(self) -> None:
        self._shared = Shared[list[Banner]]([])

    def current(self) -> list[Banner]:
        return _unexpired(self._shared.get())

    def add(self, banner: Banner) -> None:
        def added(banners: list[Banner]) -> list[Banner]:
            if len(banners := _unexpired(banners)) >= MOST_BANNERS:
                raise UsageError(f"there are already {MOST_BANNERS} messages", hint="Delete some first.")
            return [*banners, banner]

        self._shared.change(added)

    def remove(self, tag: str, text: str | None = None) -> None:
        """Removes those with this tag and, if one is given, this text."""
        self._shared.change(lambda banners: [b for b in banners if tag not in b.tags or text not in (None, b.text)])


def _unexpired(banners: list[Banner]) -> list[Banner]:
    return [banner for banner in banners if banner.expires_at > time.time()]
