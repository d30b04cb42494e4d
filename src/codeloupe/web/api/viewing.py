"""From a request to what its visitor may read."""

from functools import partial

from starlette.requests import HTTPConnection

from codeloupe.reading.view import View
from codeloupe.web.site import history_of, reader_of


def view_of(request: HTTPConnection, *, branch: str | None = None, revision: str | None = None) -> View:
    return View(reader_of(request), partial(history_of, request)).at(branch=branch, revision=revision)
