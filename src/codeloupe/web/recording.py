"""Counts and logs every request, refused ones too, and answers for a route that has crashed."""

from time import perf_counter

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from codeloupe.web.access_log import AccessLog
from codeloupe.web.metrics import RequestMetrics
from codeloupe.web.mounting import METHOD

_FAULT = "codeloupe has hit a fault of its own. The server's standard error has the details.\n"


class Recording:
    def __init__(self, app: ASGIApp, metrics: RequestMetrics, log: AccessLog | None) -> None:
        self._app = app
        self._metrics = metrics
        self._log = log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, size = perf_counter(), 0, 0

        async def send_and_note(message: Message) -> None:
            nonlocal status, size
            status = message.get("status", status)
            size += len(message.get("body", b""))
            await send(message)

        self._metrics.begin()
        try:
            await self._app(scope, receive, send_and_note)
        except Exception:
            if not status:
                await PlainTextResponse(_FAULT, 500, {"connection": "close"})(scope, receive, send_and_note)
            status = 500
            raise
        finally:
            took_s, status = perf_counter() - started, status or 500
            self._metrics.end(scope.get("route"), status, took_s)
            if self._log:
                self._log.write(scope, scope[METHOD], status, size, took_s)
