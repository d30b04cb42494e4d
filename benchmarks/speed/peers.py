"""The other indexed tools. Each takes part if its programs are on PATH."""

import json
import shutil
import time
from contextlib import contextmanager

from benchmarks.speed.processes import ENV, Client, background, build, server


class Tgrep:
    """microsoft/tgrep: trigrams alone, with no symbols or text. Only its server sees edits."""

    name = "tgrep"
    is_installed = bool(shutil.which("tgrep"))

    def __init__(self, work):
        self.index = work / "tgrep.index"
        self._options = ["--index-path", self.index, "--hidden", "--no-ignore"]

    def build(self, tree):
        shutil.rmtree(self.index, ignore_errors=True)
        return build(["tgrep", "index", *self._options, tree], self.index)

    @contextmanager
    def serving(self, tree):
        try:
            with background(["tgrep", "serve", *self._options, tree]):
                yield
        finally:
            (self.index / "serve.json").unlink(missing_ok=True)  # Or its searches go on trying that port.

    def grep(self, regex):
        return ["tgrep", *self._options, "-n", "--", regex, "."]


class Zoekt:
    name = "Zoekt"
    is_installed = bool(shutil.which("zoekt-index") and shutil.which("zoekt-webserver"))

    def __init__(self, work):
        self.index = work / "zoekt.index"

    def build(self, tree):
        """With symbols, and without the limits that would make it skip large files."""
        shutil.rmtree(self.index, ignore_errors=True)
        options = ["-require_ctags", "-file_limit", str(256 << 20), "-max_trigram_count", str(1 << 24)]
        env = {**ENV, "CTAGS_COMMAND": shutil.which("ctags") or ""}
        return build(["zoekt-index", "-index", self.index, "-parallelism", "2", *options, tree], self.index, env=env)

    @contextmanager
    def serving(self):
        command = ["zoekt-webserver", "-rpc", "-index", self.index, "-listen"]
        with server(lambda port: [*command, f"127.0.0.1:{port}"]) as running:
            client = Client(running.port)
            # Until all shards are loaded, it counts the missing ones as crashes.
            while json.loads(client.timed("/api/list", {"Q": ""})[1])["List"]["Crashes"]:
                time.sleep(0.2)
            yield running

    @staticmethod
    def first_page(query):
        """As many files and lines as our first page has, with its own default limits on work."""
        return "/api/search", {"Q": query, "Opts": {"MaxDocDisplayCount": 25, "MaxMatchDisplayCount": 250}}

    @staticmethod
    def files_in(reply):
        return len(json.loads(reply)["Result"]["Files"] or ())
