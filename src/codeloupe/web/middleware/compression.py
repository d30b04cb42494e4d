"""Compresses replies for the clients that ask for it."""

from starlette.middleware.gzip import DEFAULT_EXCLUDED_CONTENT_TYPES, GZipMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

# Higher levels take several times as long, for a fifth less.
_LEVEL = 2
_COMPRESSED_TYPES = (
    *DEFAULT_EXCLUDED_CONTENT_TYPES,
    *(f"application/{name}" for name in ("octet-stream", "pdf", "java-archive", "x-xz", "x-7z-compressed", "zstd")),
)


class Compression:
    """Other clients pass Starlette's middleware by, as it takes 0.05 ms to leave a reply as it is."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._compressing = GZipMiddleware(app, compresslevel=_LEVEL, exclude_content_types=_COMPRESSED_TYPES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_asked = any(name == b"accept-encoding" and b"gzip" in value for name, value in scope.get("headers", ()))
        await (self._compressing if is_asked else self._app)(scope, receive, send)
