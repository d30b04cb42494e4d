"""What requests share, and the one way from a request to the index. All that these calls give is the visitor's own."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from jinja2 import Environment
from starlette.requests import HTTPConnection

from codeloupe.engine.plan import Field, Plan
from codeloupe.engine.protocol import Hit, Hits, Order
from codeloupe.errors import CodeloupeError, NotFoundError, StorageError
from codeloupe.history.project import ProjectHistory
from codeloupe.indexing.status import Status, read_status
from codeloupe.search.completion import Completer
from codeloupe.settings import Limits, Settings
from codeloupe.store.handle import Handle
from codeloupe.store.reader import Reader
from codeloupe.web.access import Rules, Visitor, is_listed
from codeloupe.web.activity import Activity, SharedActivity
from codeloupe.web.banners import MAIN, Banner, Banners
from codeloupe.web.jobs import Jobs
from codeloupe.web.lanes import Lanes

SITE, VISITOR, _READER = "codeloupe.site", "codeloupe.visitor", "codeloupe.reader"
"""Keys of a request's scope."""

_VIEWS_KEPT = 256
_WARM_UP_POLL_S = 0.5
_UNTOLD = "[hidden]"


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


class _Views:
    """One commit as each visitor sees it. Those who may see the same projects share a reader, and so its caches."""

    def __init__(self, whole: Reader, rules: Rules) -> None:
        self.whole = whole
        self.restricted = restricted = {name for name, project in whole.projects.items() if project.is_restricted}
        limited = lru_cache(_VIEWS_KEPT)(whole.limited_to)

        def view(visitor: Visitor) -> Reader:
            names = (name for name in whole.projects if rules.may_see(visitor, name, is_restricted=name in restricted))
            return limited(frozenset(names))

        self.of = lru_cache(_VIEWS_KEPT)(view)


class Site:
    """Routes read through the functions below: what is here has not been filtered for anyone."""

    def __init__(
        self, handle: Handle, templates: Environment, settings: Settings, activity: Activity, jobs: Jobs | None
    ) -> None:
        self.templates = templates
        self.settings = settings
        self.rules = Rules(settings)
        self.shared_activity = SharedActivity(activity)
        self.shared_banners = Banners()
        self.jobs = jobs
        """`None` if nothing here writes to the index."""
        self.lanes = Lanes(settings.limits.concurrent_searches)
        self.other_requests = 0
        """Those that are no searches, and have or wait for a thread."""
        self.search_timeout_s = settings.limits.search_timeout_s
        """A search that takes longer gives what it has, and a cursor to go on from."""
        self.completer = Completer()
        self._handle = handle
        self._views = _Views(Reader(_NoCommit()), self.rules)

    def warm_up(self) -> None:
        """Once the first update has ended, does what the first keystrokes would have to wait for."""
        while self.shared_activity.get().is_starting:
            time.sleep(_WARM_UP_POLL_S)
        with suppress(CodeloupeError):  # A request will meet it too, and report it.
            self.completer.prepare(self._reader(Visitor()))

    def _reader(self, visitor: Visitor | None) -> Reader:
        try:
            whole = self._handle.reader()
        except NotFoundError:
            if self.shared_activity.get().has_failed:  # None will come, and to find nothing would be a wrong answer.
                raise StorageError("the index could not be built", hint="The server's terminal says why.") from None
            return Reader(_NoCommit())
        if visitor is None:
            return whole.limited_to(())
        views = self._views
        if views.whole is not whole:
            self._views = views = _Views(whole, self.rules)
        return views.of(visitor)


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.scope.get(SITE) or request.app.state.site
    return site


def visitor_of(request: HTTPConnection) -> Visitor:
    visitor: Visitor = request.scope.get(VISITOR) or Visitor()
    return visitor


def limits_of(request: HTTPConnection) -> Limits:
    return site_of(request).settings.limits


def reader_of(request: HTTPConnection) -> Reader:
    """All that this request may see, as of one commit. No route reaches the index in any other way.

    A request that the gate has not admitted sees nothing.
    """
    reader: Reader | None = request.scope.get(_READER)
    if reader is None:
        request.scope[_READER] = reader = site_of(request)._reader(request.scope.get(VISITOR))
    return reader


def history_of(request: HTTPConnection, project: str) -> ProjectHistory:
    """The history of a project that this request may see."""
    return site_of(request)._handle.history(reader_of(request).project(project))


def status_of(request: HTTPConnection) -> Status:
    """Reads every manifest, so call it off the event loop."""
    reader = reader_of(request)
    status = read_status(site_of(request)._handle.engine, reader)
    if not _may_know_locations(request):
        projects = [
            replace(
                each,
                source=reader.project(each.name).url,
                error=each.error and without_locations(request, each.error),
                history_error=each.history_error and without_locations(request, each.history_error),
            )
            for each in status.projects
        ]
        status = replace(status, location="", projects=projects)
    return replace(status, size_bytes=index_bytes_of(request) or 0)


def without_locations(request: HTTPConnection, message: str) -> str:
    """A failure of the index or of a source, as this visitor may read it. It reads nothing from the index."""
    if _may_know_locations(request):
        return message
    engine, reader = site_of(request)._handle.engine, request.scope.get(_READER)
    projects = reader.projects.values() if reader else ()
    locations = {engine.location, engine.folder, *(project.source for project in projects)} - {"/"}
    for location in sorted(locations, key=len, reverse=True):
        message = message.replace(location, _UNTOLD)
    return message


def _may_know_locations(request: HTTPConnection) -> bool:
    """A cluster's address may be a way around the rules, and a folder's path may name a hidden project."""
    has_rules = site_of(request).settings.has_access_rules or _may_miss_projects(request)
    return not has_rules or visitor_of(request).is_admin


def index_bytes_of(request: HTTPConnection) -> int | None:
    """`None` where the size could tell of projects that are hidden."""
    return None if _may_miss_projects(request) else site_of(request)._handle.engine.size_bytes()


def _may_miss_projects(request: HTTPConnection) -> bool:
    """As of the last commit that was read."""
    site = site_of(request)
    return (site.settings.has_allow_lists or bool(site._views.restricted)) and not visitor_of(request).is_admin


def groups_of(request: HTTPConnection) -> dict[str, list[str]]:
    """Each group's projects. A group with none, or whose own list leaves the visitor out, does not exist."""
    return {
        name: projects
        for name, group in site_of(request).settings.groups.items()
        if (group.allow is None or is_listed(visitor_of(request), group.allow))
        and (projects := list(filter(group.holds, reader_of(request).projects)))
    }


def activity_of(request: HTTPConnection) -> Activity:
    site, visitor = site_of(request), request.scope.get(VISITOR)
    activity = site.shared_activity.get()
    if not activity.progress:
        return activity
    name = activity.progress.project  # It may have no commit yet, so the reader cannot decide.
    is_visible = visitor and site.rules.may_see(visitor, name, is_restricted=name in site._views.restricted)
    return activity if is_visible else replace(activity, progress=None)


def banners_of(request: HTTPConnection, tags: Collection[str] | None = None) -> list[Banner]:
    """The banners with any of `tags`, or all, oldest first. Each keeps only the tags that the visitor may know of."""
    site, visitor = site_of(request), request.scope.get(VISITOR)
    banners = site.shared_banners.current() if visitor else []
    known = {MAIN, *reader_of(request).projects, *groups_of(request)} if banners else set()
    if _may_miss_projects(request):
        banners = [replace(banner, tags=tuple(filter(known.__contains__, banner.tags))) for banner in banners]
    return [banner for banner in banners if any(tags is None or tag in tags for tag in banner.tags)]


def page_banners(request: HTTPConnection, projects: Iterable[str] = ()) -> list[Banner]:
    """What a page about these projects shows: the main banners, the projects' own, and their groups'."""
    banners, names = site_of(request).shared_banners.current(), set(projects)
    if not banners or not request.scope.get(VISITOR):
        return []
    if not names:  # An error page asks on the event loop, and perhaps because the index does not answer.
        return [replace(banner, tags=(MAIN,)) for banner in banners if MAIN in banner.tags]
    groups = [group for group, members in groups_of(request).items() if not names.isdisjoint(members)]
    return banners_of(request, {MAIN, *names, *groups})
