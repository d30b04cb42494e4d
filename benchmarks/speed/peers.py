"""The other indexed tools. Each takes part if its programs are on PATH."""

import json
import shutil
import time
from contextlib import contextmanager

from benchmarks.speed.processes import ENV, Client, build, server


class Codesearch:
    name = "codesearch"
    is_installed = bool(shutil.which("cindex") and shutil.which("csearch"))

    def __init__(self, work):
        self._index = work / "codesearch.index"
        self.env = {**ENV, "CSEARCHINDEX": str(self._index)}

    def build(self, tree):
        return build(["cindex", "-reset", tree], self._index, env=self.env)


class Zoekt:
    name = "Zoekt"
    is_installed = bool(shutil.which("zoekt-index") and shutil.which("zoekt-webserver"))

    def __init__(self, work):
        self._index = work / "zoekt.index"

    def build(self, tree):
        """With symbols, and without the limits that would make it skip large files."""
        shutil.rmtree(self._index, ignore_errors=True)
        options = ["-require_ctags", "-file_limit", str(256 << 20), "-max_trigram_count", str(1 << 24)]
        env = {**ENV, "CTAGS_COMMAND": shutil.which("ctags") or ""}
        return build(["zoekt-index", "-index", self._index, "-parallelism", "2", *options, tree], self._index, env=env)

    @contextmanager
    def serving(self):
        command = ["zoekt-webserver", "-rpc", "-index", self._index, "-listen"]
        with server(lambda port: [*command, f"127.0.0.1:{port}"]) as port:
            client = Client(port)
            # Until all shards are loaded, it counts the missing ones as crashes.
            while json.loads(client.timed("/api/list", {"Q": ""})[1])["List"]["Crashes"]:
                time.sleep(0.2)
            yield client

    @staticmethod
    def first_page(query):
        """As many files and lines as our first page has, with its own default limits on work."""
        return "/api/search", {"Q": query, "Opts": {"MaxDocDisplayCount": 25, "MaxMatchDisplayCount": 250}}
