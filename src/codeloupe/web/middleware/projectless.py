"""Answers the links of an OpenGrok that had no projects, where a path starts at the source root.

That root is now the only project. A request whose path leads nowhere as `PROJECT/PATH` is tried once more with that
project's name in front, so no route needs to know of this, and ordinary requests pay nothing.
"""

import re
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from codeloupe.web.site import service_of
from codeloupe.web.urls import route_path

_PAGE = re.compile(r"/(?:xref|raw|download|more|history|diff|rss)(?=/|$)")
_REST_CALL = re.compile(r"/api/v1/(?:file/\w+|list|history|annotation|repositories/property/\w+)$")
# Where a path starts in the query. Those of a diff are `/PATH@REVISION`.
_IN_PAGE_QUERY = re.compile(rb"(?:^|&)r[12]=(?=/|%2[Ff])")
_IN_REST_QUERY = re.compile(rb"(?:^|&)(?:path|repository)=(?=[^&])")


class Projectless:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = route_path(Request(scope)) if scope["type"] == "http" and scope["method"] == "GET" else ""
        page = _PAGE.match(path)
        if not (page or _REST_CALL.match(path)):
            await self._app(scope, receive, send)
            return
        retry = dict(scope)
        # A diff refuses sides that seem to lie in other projects.
        refusal = await self._try(scope, receive, send, (404, 400) if path.startswith("/diff") else (404,))
        if not refusal:
            return
        projects = await run_in_threadpool(service_of(Request(scope)).projects.all)
        if len(projects) == 1:
            [name] = projects
            if page:
                retry["path"] = f"{scope['root_path']}{page[0]}/{name}{path[page.end() :]}"
            inserted = quote(f"/{name}" if page else f"/{name}/").encode()
            starts = _IN_PAGE_QUERY if page else _IN_REST_QUERY
            retry["query_string"] = starts.sub(lambda start: start[0] + inserted, scope["query_string"])
            if not await self._try(retry, receive, send, (404, refusal[0]["status"])):
                return
        for message in refusal:
            await send(message)

    async def _try(self, scope: Scope, receive: Receive, send: Send, refusals: tuple[int, ...]) -> list[Message]:
        """Sends the response on or, if it has one of these statuses, gives it back."""
        held: list[Message] = []

        async def send_unless_refused(message: Message) -> None:
            if held or message.get("status") in refusals:
                held.append(message)
            else:
                await send(message)

        await self._app(scope, receive, send_unless_refused)
        return held
