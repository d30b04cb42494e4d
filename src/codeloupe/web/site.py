"""What requests share, and the one way from a request to the service. All that these calls give is the caller's own."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from os import PathLike

from jinja2 import Environment
from starlette.requests import HTTPConnection

from codeloupe.errors import CodeloupeError
from codeloupe.history.project import ProjectHistory
from codeloupe.service import Caller, OpenIndex, Service, Version
from codeloupe.settings import Limits, Settings
from codeloupe.store.reader import Reader
from codeloupe.web.access import Rules
from codeloupe.web.activity import Activity, SharedActivity
from codeloupe.web.banners import MAIN, Banner, Banners
from codeloupe.web.jobs import Jobs
from codeloupe.web.lanes import Lanes

SITE, CALLER, IS_CANCELLED, _SERVICE = (f"codeloupe.{key}" for key in ("site", "caller", "is_cancelled", "service"))
"""Keys of a request's scope."""

_WARM_UP_POLL_S = 0.5


class Site:
    """Routes read through the functions below: what is here has not been filtered for anyone."""

    def __init__(
        self,
        location: str | PathLike[str] | None,
        templates: Environment,
        settings: Settings,
        activity: Activity,
        jobs: Jobs | None,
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
        self.index = OpenIndex(location, settings, has_build_failed=lambda: self.shared_activity.get().has_failed)

    def warm_up(self) -> None:
        """Once the first update has ended, does what the first keystrokes would have to wait for."""
        while self.shared_activity.get().is_starting:
            time.sleep(_WARM_UP_POLL_S)
        with suppress(CodeloupeError):  # A request will meet it too, and report it.
            Service(self.index, Caller(), fresh=False).suggest.warm_up()


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.scope.get(SITE) or request.app.state.site
    return site


def caller_of(request: HTTPConnection) -> Caller:
    caller: Caller = request.scope.get(CALLER) or Caller()
    return caller


def service_of(request: HTTPConnection, *, branch: str | None = None, revision: str | None = None) -> Service:
    """All that this request may see, as of one moment. A request that the gate has not admitted sees nothing."""
    scope, site = request.scope, site_of(request)
    if _SERVICE not in scope:
        scope[_SERVICE] = Service(
            site.index,
            scope.get(CALLER),
            fresh=site.jobs is not None,
            timeout_s=site.settings.limits.search_timeout_s,
            is_cancelled=lambda: IS_CANCELLED in scope and scope[IS_CANCELLED](),
        )
    service: Service = scope[_SERVICE]
    return service.at(Version(branch, revision))


def limits_of(request: HTTPConnection) -> Limits:
    return site_of(request).settings.limits


def reader_of(request: HTTPConnection) -> Reader:
    return service_of(request)._context.reader


def history_of(request: HTTPConnection, project: str) -> ProjectHistory:
    return service_of(request)._context.history(project)


def without_locations(request: HTTPConnection, message: str) -> str:
    return service_of(request).projects.redact(message)


def groups_of(request: HTTPConnection) -> dict[str, list[str]]:
    return service_of(request).projects.groups()


def activity_of(request: HTTPConnection) -> Activity:
    site, caller = site_of(request), request.scope.get(CALLER)
    activity = site.shared_activity.get()
    if not activity.progress:
        return activity
    return activity if site.index.may_see(caller, activity.progress.project) else replace(activity, progress=None)


def banners_of(request: HTTPConnection, tags: Collection[str] | None = None) -> list[Banner]:
    """The banners with any of `tags`, or all, oldest first. Each keeps only the tags that the caller may know of."""
    site, caller = site_of(request), request.scope.get(CALLER)
    banners = site.shared_banners.current() if caller else []
    known = {MAIN, *service_of(request).projects.all(), *groups_of(request)} if banners else set()
    if site.index.may_miss_projects(caller):
        banners = [replace(banner, tags=tuple(filter(known.__contains__, banner.tags))) for banner in banners]
    return [banner for banner in banners if any(tags is None or tag in tags for tag in banner.tags)]


def page_banners(request: HTTPConnection, projects: Iterable[str] = ()) -> list[Banner]:
    """What a page about these projects shows: the main banners, the projects' own, and their groups'."""
    banners, names = site_of(request).shared_banners.current(), set(projects)
    if not banners or not request.scope.get(CALLER):
        return []
    if not names:  # An error page asks on the event loop, and perhaps because the index does not answer.
        return [replace(banner, tags=(MAIN,)) for banner in banners if MAIN in banner.tags]
    groups = [group for group, members in groups_of(request).items() if not names.isdisjoint(members)]
    return banners_of(request, {MAIN, *names, *groups})
