"""Puts the web application together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from codeloupe.store.handle import Handle
from codeloupe.web import api, browsing, failures, history, navigating, search_api, searching
from codeloupe.web.activity import Activity
from codeloupe.web.assets import Assets
from codeloupe.web.mounting import Mounting
from codeloupe.web.opengrok import rest
from codeloupe.web.rendering import make_templates
from codeloupe.web.site import Site

_ROUTERS: list[APIRouter] = [
    search_api.router,
    searching.router,
    browsing.router,
    navigating.router,
    history.router,
    api.router,
    rest.router,
]


def create_app(handle: Handle, *, activity: Activity | None = None, prefix: str = "") -> FastAPI:
    """`activity` is where the indexer reports. `prefix` is the path under which a reverse proxy shows the site."""
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(
        title="codeloupe",
        version=version("codeloupe"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    assets = Assets()
    app.state.site = Site(handle, make_templates(assets.version), activity or Activity())
    for router in _ROUTERS:
        app.include_router(router)
    app.mount("/static/{version}", assets)
    failures.install(app)
    app.add_middleware(Mounting, prefix=prefix)  # Added last, so that it runs first.
    return app
