"""`/mcp`. The SDK takes a second to import, so that waits for the first call."""

from collections.abc import Callable
from importlib import import_module

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from codeloupe.errors import CodeloupeError
from codeloupe.service import Service
from codeloupe.web.admission import run_search
from codeloupe.web.failures import message_of
from codeloupe.web.site import service_of

router = APIRouter(include_in_schema=False)


@router.post("/mcp")
async def model_context_protocol(request: Request) -> Response:
    await run_in_threadpool(import_module, "codeloupe.mcp.server")
    return _Exchange(request)


class _Exchange(Response):
    """Leaves both the request's body and the answer to the SDK."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request = request

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from codeloupe.mcp.server import serve_request

        await serve_request(self._run, scope, receive, send)

    async def _run(self, tool: Callable[[Service], str]) -> str:
        request = self._request
        try:
            return await run_search(request, lambda: tool(service_of(request)))
        except CodeloupeError as error:
            raise CodeloupeError(message_of(request, error), hint=error.hint) from None
