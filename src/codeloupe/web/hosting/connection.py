"""Uvicorn's HTTP connection, with the limits that it lacks: on a request's head, and on the time taken to send it."""

import asyncio
from collections.abc import Callable
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

MOST_ADDRESS_BYTES = 65_535
"""All that the parser can take."""
MOST_HEAD_BYTES = 128 * 1024
SENDING_S = 30.0

_LONG_ADDRESS = 414, f"The address is longer than {MOST_ADDRESS_BYTES:,} bytes, the limit.\n"
_LONG_HEAD = 431, f"The address and headers are longer than {MOST_HEAD_BYTES:,} bytes, the limit.\n"


class Connection(HttpToolsProtocol):
    def __init__(self, on_close: Callable[[], None], **options: Any) -> None:
        super().__init__(**options)
        self._on_close = on_close
        self._is_receiving = self._is_in_head = True
        self._received = 0
        self._refusal: tuple[int, str] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_the_sender()

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_receiving = False
        self._time_the_sender()
        self._on_close()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._is_receiving = True
        self._received += len(data)
        super().data_received(data)
        if self._is_in_head and self._received > MOST_HEAD_BYTES and not self.transport.is_closing():
            self._refuse(*_LONG_HEAD)
        self._time_the_sender()

    def on_url(self, url: bytes) -> None:
        super().on_url(url)
        if len(self.url) > MOST_ADDRESS_BYTES:
            self._stop_parser(_LONG_ADDRESS)

    def on_headers_complete(self) -> None:
        self._is_in_head = False
        # What has been received may be mostly body.
        if self._received > MOST_HEAD_BYTES and self._head_bytes() > MOST_HEAD_BYTES:
            self._stop_parser(_LONG_HEAD)
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._is_receiving, self._is_in_head, self._received = False, True, 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(*self._refusal or (400, f"{msg}\n"))

    def _head_bytes(self) -> int:
        return len(self.url) + sum(len(name) + len(value) for name, value in self.headers)

    def _stop_parser(self, refusal: tuple[int, str]) -> None:
        """Uvicorn answers any error of its parser with `send_400_response`."""
        self._refusal = refusal
        raise ValueError(refusal[1])

    def _refuse(self, status: int, reason: str) -> None:
        headers = f"content-type: text/plain\r\ncontent-length: {len(reason)}\r\nconnection: close\r\n\r\n"
        self.transport.write(STATUS_LINE[status] + (headers + reason).encode())
        self.transport.close()

    def _time_the_sender(self) -> None:
        if self._is_receiving:
            self._timer = self._timer or self.loop.call_later(SENDING_S, self.transport.close)
        elif self._timer:
            self._timer.cancel()
            self._timer = None
