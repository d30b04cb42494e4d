"""Which version of a file or folder is shown, and which others there are: what `history/controls.html` draws."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from starlette.requests import Request

from codeloupe.engine.plan import EVERYTHING
from codeloupe.sources.vcs.protocol import Commit
from codeloupe.store.reader import Place, Reader, within
from codeloupe.web.history.parameters import version_parameters
from codeloupe.web.site import history_of, reader_of

Likeness = Literal["same", "differs", "absent"]


class Choice(NamedTuple):
    branch: str | None
    """None for the work tree."""
    likeness: Likeness | None
    """How its file compares with the one shown, where that is known."""


@dataclass(frozen=True)
class Versions:
    place: Place
    is_folder: bool
    keep: dict[str, str]
    """The parameters that a link needs to stay on this version."""
    top: str
    """The folder above which `keep` no longer holds."""
    has_history: bool
    current_name: str
    commit: Commit | None
    """What `r` names."""
    choices: list[Choice]


def versions_of(request: Request, place: Place, *, is_folder: bool) -> Versions:
    """Starts git only if the address has a revision."""
    reader, history, keep = reader_of(request), history_of(request, place.project), version_parameters(request)
    project = reader.project(place.project)
    names = [None, *in_menu_order(project.branches)] if project.listed_branches or reader.branch else []
    keys = None if is_folder or not names else _record_keys(reader, place)
    shown = None if keys is None or "r" in keep else keys.get(keep.get("branch"))

    def likeness(name: str | None) -> Likeness | None:
        if keys is not None and name not in keys:
            return "absent"
        return None if keys is None or shown is None else "same" if keys[name] == shown else "differs"

    return Versions(
        place,
        is_folder,
        keep,
        history.top(place.path) if "r" in keep else "",
        history.is_versioned(place.path),
        "HEAD" if project.is_bare else "Work tree",
        history.describe(place.path, keep["r"]) if "r" in keep else None,
        [Choice(name, likeness(name)) for name in names],
    )


def in_menu_order(names: Sequence[str]) -> list[str]:
    """Names with no number in them first, then the others from the highest down: `main`, `v1.10`, `v1.9`."""

    def numerically(name: str) -> list[str]:
        return [part.zfill(20) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]

    numbered = {name for name in names if re.search("[0-9]", name)}
    return [name for name in names if name not in numbered] + sorted(
        numbered, key=lambda name: (numerically(name), name), reverse=True
    )


def _record_keys(reader: Reader, place: Place) -> dict[str | None, str] | None:
    """For each branch that has the file, its record. None if the path is a large folder on one of them."""
    total, files = reader.find(within(place), view=EVERYTHING)
    if total > len(reader.project(place.project).branches) + 1:
        return None
    keys: dict[str | None, str] = {}
    for file in files:
        keys |= dict.fromkeys(reader.branches_of(file.info), file.info.key)
        if reader.is_current(file.info):
            keys[None] = file.info.key
    return keys
