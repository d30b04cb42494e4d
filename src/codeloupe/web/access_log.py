"""One line of JSON for each request. It is ASCII throughout, so no user's text can end a line or steer a terminal."""

import json
import os
import re
import sys
import weakref
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote, unquote_plus

from starlette.types import Scope

from codeloupe.errors import UsageError
from codeloupe.web.access import Rules
from codeloupe.web.gate import HEADERS
from codeloupe.web.site import CALLER

_MOST_CHARACTERS = 1000
_SECRET_PARAMETER = re.compile(r"(?i)((?:token|password|secret|api_?key)=)[^&]*")
_HIDDEN = "***"


class AccessLog:
    def __init__(self, path: str, rules: Rules) -> None:
        """`-` is standard output."""
        self._rules = rules
        try:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            self._file = os.dup(sys.stdout.fileno()) if path == "-" else os.open(path, flags, 0o640)
        except OSError as error:
            raise UsageError(f"cannot open the access log {path}: {error.strerror}") from None
        weakref.finalize(self, os.close, self._file)

    def write(self, scope: Scope, method: str, status: int, size: int, took_s: float) -> None:
        visitor = scope.get(CALLER)
        query = _SECRET_PARAMETER.sub(rf"\1{_HIDDEN}", scope["query_string"].decode(errors="replace"))
        entry = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "client": self._fit(self._client(scope)),
            "user": self._fit(visitor.name) if visitor and visitor.name else None,
            "method": method,
            "path": self._fit(scope["path"]),
            # A + in a secret may have been sent as it is, or escaped.
            "query": self._fit(unquote_plus(query) if not self._has_secret(unquote(query)) else unquote(query)),
            "status": status,
            "bytes": size,
            "ms": round(1000 * took_s, 1),
        }
        with suppress(OSError):  # A full disk must not stop searches.
            os.write(self._file, json.dumps(entry).encode() + b"\n")  # One write, so that processes do not mix lines.

    def _client(self, scope: Scope) -> str:
        """The nearest address that is not a trusted proxy's."""
        address: str = (scope.get("client") or ("",))[0]
        hops = scope.get(HEADERS, {}).get(b"x-forwarded-for", b"").decode("latin-1").replace(",", " ").split()
        while hops and self._rules.is_trusted_proxy(address):
            address = hops.pop()
        return address

    def _has_secret(self, text: str) -> bool:
        return any(secret in text for secret in self._rules.secrets)

    def _fit(self, text: str) -> str:
        for secret in self._rules.secrets:
            text = text.replace(secret, _HIDDEN)
        return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."
