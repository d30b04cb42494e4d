"""What requests share, and the one way from a request to the index."""

from dataclasses import dataclass

from jinja2 import Environment
from starlette.requests import HTTPConnection

from codeloupe.engine.plan import Field, Plan
from codeloupe.engine.protocol import Hit, Hits, Order
from codeloupe.errors import NotFoundError
from codeloupe.sources.project_history import ProjectHistory
from codeloupe.store.handle import Handle
from codeloupe.store.reader import Reader
from codeloupe.web.activity import Activity

_READER = "codeloupe.reader"


class _NoCommit:
    """The snapshot of an index whose first commit is still to come."""

    def find(self, plan: Plan, order: Order = "any", *, start: int = 0, expect: int | None = None) -> Hits:
        return Hits(0, iter(()))

    def count(self, plan: Plan) -> int:
        return 0

    def get(self, key: str) -> Hit | None:
        return None

    def terms(self, field: Field, prefix: str, within: Plan, limit: int) -> list[tuple[str, int]]:
        return []


@dataclass
class Site:
    _handle: Handle
    templates: Environment
    activity: Activity
    search_timeout_s: float = 10
    """A search that takes longer gives what it has, and a cursor to go on from."""


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.app.state.site
    return site


def reader_of(request: HTTPConnection) -> Reader:
    """All that this request may see, as of one commit. No route reaches the index in any other way."""
    reader: Reader | None = request.scope.get(_READER)
    if reader is None:
        try:
            reader = site_of(request)._handle.reader()
        except NotFoundError:
            reader = Reader(_NoCommit())
        request.scope[_READER] = reader
    return reader


def history_of(request: HTTPConnection, project: str) -> ProjectHistory:
    """The history of a project that this request may see."""
    return site_of(request)._handle.history(reader_of(request).project(project))
