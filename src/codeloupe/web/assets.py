"""Serves `static/` at an address that changes with its content, so that browsers may keep the files for ever."""

import os
from hashlib import blake2b
from pathlib import Path

from starlette.responses import Response
from starlette.staticfiles import PathLike, StaticFiles
from starlette.types import Scope


class Assets(StaticFiles):
    def __init__(self) -> None:
        folder = Path(__file__).with_name("static")
        super().__init__(directory=folder)
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        self.version = blake2b(b"\0".join(path.read_bytes() for path in files), digest_size=5).hexdigest()

    def file_response(
        self, full_path: PathLike, stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        is_current = scope["path_params"]["version"] == self.version
        response.headers["cache-control"] = "max-age=31536000, immutable" if is_current else "no-cache"
        return response
