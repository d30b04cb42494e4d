"""The page of a place that this version lacks. Old links, renames and other branches lead here, so it leads on."""

import posixpath
from contextlib import suppress
from itertools import accumulate

from starlette.responses import Response

from codeloupe.engine.plan import EVERYTHING
from codeloupe.errors import CodeloupeError, NotFoundError
from codeloupe.store.reader import Place, within
from codeloupe.web.browsing.asked import Asked
from codeloupe.web.history.versions import in_menu_order
from codeloupe.web.rendering import render
from codeloupe.web.site import reader_of


def absent_page(asked: Asked, error: NotFoundError) -> Response:
    """Walks no log: crawlers ask for many such places, and git reads all of history to find that one never existed."""
    reader, place = reader_of(asked.request), asked.place
    folder = ""
    for deeper in accumulate(place.path.split("/")[:-1], posixpath.join):
        if not asked.reader.holds(Place(place.project, deeper)):
            break
        folder = deeper
    elsewhere = next(reader.find(within(place), view=EVERYTHING, expect=1).files, None)
    return render(
        asked.request,
        "browsing/absent.html",
        status=404,
        heading="Not Found",
        failure={"error": error.message, "hint": error.hint},
        absent=place,
        branch=asked.reader.branch,
        folder=Place(place.project, folder),
        is_current=reader.holds(place),
        branches=in_menu_order(reader.branches_of(elsewhere.info)) if elsewhere else [],
        has_history=asked.history().is_versioned(folder),
        before=_just_before(asked),
    )


def _just_before(asked: Asked) -> str | None:
    """If the commit asked for is the one that removed the place, its parent."""
    if asked.revision:
        with suppress(CodeloupeError):
            history, path = asked.history(), asked.place.path
            parent = history.resolve(path, f"{asked.revision}^")
            history.entry(path, parent)
            return parent
    return None
