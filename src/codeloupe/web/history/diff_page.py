"""How one file differs between two revisions."""

import re
from urllib.parse import quote

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.errors import UsageError
from codeloupe.history.diff import TooLargeError
from codeloupe.sources.vcs.protocol import Version
from codeloupe.store.reader import Place
from codeloupe.web.history.diff_view import FORMATS, format_of, view_of
from codeloupe.web.history.parameters import limited, locate, number, revision_of
from codeloupe.web.rendering import render
from codeloupe.web.urls import place_of, urls_of

PAGE_ROWS = 2000

router = APIRouter()


@router.get("/diff/{path:path}")
@limited
def diff_page(request: Request, path: str) -> Response:
    """Without `r1`, what commit `r2` did to the file. Without either, its last change."""
    (place, history), given = locate(request, path), request.query_params
    old_path, old = _side(place, given.get("r1", ""))
    new_path, new = _side(place, given.get("r2", ""))
    if old is None and new is None:
        last = history.log(new_path, revision_of(request), limit=1)
        new = last.entries[0].commit.id
        if last.is_folder:
            return RedirectResponse(urls_of(request)("commit", place, r=new), 302)
    after = Version(history.resolve(new_path, new or revision_of(request)), new_path)
    before = None if old is None else Version(history.resolve(old_path, old), old_path)
    sides = new_path, before and before.commit, after.commit
    if given.get("action") == "download":
        name = f"{new_path.rpartition('/')[2]}@{before.commit[:8] + '-' if before else ''}{after.commit[:8]}.diff"
        return _attachment(history.patch(*sides, old_path=old_path), name)

    is_full, format = given.get("full") == "1", format_of(request, "s")
    diff = view = problem = None
    try:
        diff = history.diff(*sides, old_path=old_path, context=None if is_full else 3)
        view = view_of(diff.hunks, format, number(request, "start", 0), PAGE_ROWS)
    except TooLargeError as error:
        problem = error.message
    before = before or (diff.old if diff else None)
    newest = (diff.new or diff.old or after) if diff else after
    return render(
        request,
        "history/diff.html",
        place=place,
        shown=Place(place.project, newest.path),
        revision=newest.commit,
        top=history.top(newest.path),
        sides=[side and (side, history.describe(side.path, side.commit)) for side in (before, after)],
        diff=diff,
        view=view,
        problem=problem,
        formats=FORMATS,
        page_rows=PAGE_ROWS,
        own={
            "r1": before and f"/{place.project}/{before.path}@{before.commit}",
            "r2": f"/{place.project}/{after.path}@{after.commit}",
            "format": format,
            "full": 1 if is_full else None,
        },
    )


def _side(place: Place, text: str) -> tuple[str, str | None]:
    """The path and revision in `/PROJECT/PATH@REVISION`, or in a lone `REVISION`. Either may hold an `@`."""
    if not text.startswith("/"):
        return place.path, text or None
    if text.startswith(own := f"/{place}@") and not re.search("@[0-9a-f]{4,}$", text[len(own) :]):
        return place.path, text[len(own) :] or None
    name, at, revision = text.rpartition("@")
    if not at or place_of(name).project != place.project:
        raise UsageError(f"cannot compare '{text}'", hint=f"Give a revision, or /{place.project}/PATH@REVISION.")
    return place_of(name).path, revision or None


def _attachment(content: bytes, name: str) -> Response:
    plain = re.sub(r"[^\w.@+-]", "_", name, flags=re.ASCII)
    disposition = f'attachment; filename="{plain}"' + (f"; filename*=UTF-8''{quote(name)}" if plain != name else "")
    return Response(content, headers={"content-type": "text/x-diff", "content-disposition": disposition})
