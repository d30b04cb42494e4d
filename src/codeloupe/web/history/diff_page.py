"""How one file differs between two revisions."""

import re
from urllib.parse import quote

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from codeloupe.errors import UsageError
from codeloupe.service.history import Difference
from codeloupe.store.reader import Place
from codeloupe.web.history.diff_view import FORMATS, format_of, view_of
from codeloupe.web.history.parameters import limited, locate, number, revision_of
from codeloupe.web.rendering import render
from codeloupe.web.site import service_of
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
    target = Place(place.project, new_path)
    if old is None and new is None:
        last = service_of(request, revision=revision_of(request)).history.log(target, limit=1)
        new = last.entries[0].commit.id
        if last.is_folder:
            return RedirectResponse(urls_of(request)("commit", place, r=new), 302)
    new = new or revision_of(request)
    if given.get("action") == "download":
        ids = [history.describe(target, each).id[:8] for each in ([old, new] if old else [new])]
        name = f"{new_path.rpartition('/')[2] or place.project}@{'-'.join(ids)}.diff"
        return _attachment(history.patch(target, old, new, old_path=old_path), name)

    is_full, format = given.get("full") == "1", format_of(request, "s")
    found = history.compare(target, old, new, old_path=old_path, context=None if is_full else 3)
    if not isinstance(found, Difference):
        raise UsageError(f"{target} is a folder")
    diff, before, after = found.diff, found.old, found.new
    newest = before if before and diff and not diff.new else after
    return render(
        request,
        "history/diff.html",
        place=place,
        shown=Place(place.project, newest.path),
        revision=newest.commit.id,
        top=found.top,
        sides=[before, after],
        diff=diff,
        view=diff and view_of(diff.hunks, format, number(request, "start", 0), PAGE_ROWS),
        problem=found.problem,
        formats=FORMATS,
        page_rows=PAGE_ROWS,
        own={
            "r1": before and f"/{place.project}/{before.path}@{before.commit.id}",
            "r2": f"/{place.project}/{after.path}@{after.commit.id}",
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
