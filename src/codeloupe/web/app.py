"""Puts the web application together."""

from importlib.metadata import version
from os import PathLike

from fastapi import APIRouter, Depends, FastAPI

from codeloupe.settings import Settings
from codeloupe.web import api, browsing, failures, history, navigating, operating, search_api, searching
from codeloupe.web.access_log import AccessLog
from codeloupe.web.activity import Activity
from codeloupe.web.api.describing import FAILURES
from codeloupe.web.assets import Assets
from codeloupe.web.gate import Gate
from codeloupe.web.jobs import Jobs
from codeloupe.web.metrics import RequestMetrics
from codeloupe.web.mounting import Mounting, read_prefix
from codeloupe.web.opengrok import admin, rest
from codeloupe.web.recording import Recording
from codeloupe.web.rendering import make_templates
from codeloupe.web.site import Site
from codeloupe.web.waiting import unless_crowded

_ROUTERS: list[APIRouter] = [
    searching.router,
    browsing.router,
    navigating.router,
    history.router,
    api.router,
    admin.router,
    rest.router,
]


def create_app(
    location: str | PathLike[str] | None,
    settings: Settings | None = None,
    *,
    activity: Activity | None = None,
    jobs: Jobs | None = None,
    prefix: str | None = None,
) -> FastAPI:
    """Reads nothing from the index and starts no thread, so the process may fork afterwards.

    `activity` is what the indexer is doing at first, and `jobs` is where admin calls reach it. `prefix`, the path under
    which a reverse proxy shows the site, overrides the one in `settings`.
    """
    settings = settings or Settings()
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(
        title="codeloupe",
        version=version("codeloupe"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=FAILURES,
    )
    assets = Assets()
    app.state.site = site = Site(location, make_templates(assets.version), settings, activity or Activity(), jobs)
    app.include_router(search_api.router)
    for router in _ROUTERS:
        app.include_router(router, dependencies=[Depends(unless_crowded, scope="function")])
    app.include_router(operating.router)
    app.mount("/static/{version}", assets)
    failures.install(app)
    app.state.metrics = metrics = RequestMetrics(app.routes, settings.server.processes or 1)
    log = AccessLog(settings.server.access_log, site.rules) if settings.server.access_log else None
    # What is added last runs first.
    app.add_middleware(Gate, site=site)
    app.add_middleware(Recording, metrics=metrics, log=log)
    prefix = read_prefix(settings.server.prefix if prefix is None else prefix)
    app.add_middleware(Mounting, prefix=prefix, is_private=settings.has_access_rules)
    return app
