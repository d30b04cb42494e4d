"""Makes git repositories for tests, and serves them over HTTP on the loopback address."""

import base64
import contextlib
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

needs_git = pytest.mark.skipif(shutil.which("git") is None, reason="git is not installed")


def write(root, files):
    """Writes text or bytes under `root`; None deletes."""
    for name, content in files.items():
        path = Path(root, name)
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


class Repo:
    def __init__(self, path, *init_options, exists=False):
        self.path = Path(path)
        self.clock = 1_600_000_000
        if not exists:
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "--template=", "-b", "main", *init_options)

    def git(self, *arguments, stdin=None, author="Author One"):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file"}
        for role in ("AUTHOR", "COMMITTER"):
            environment[f"GIT_{role}_NAME"] = author
            environment[f"GIT_{role}_EMAIL"] = f"{author.split()[-1].lower()}@example.com"
            environment[f"GIT_{role}_DATE"] = f"{self.clock} +0130"
        done = subprocess.run(["git", *arguments], cwd=self.path, env=environment, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).removesuffix("\n")

    def commit(self, files, message="Change", *, author="Author One"):
        write(self.path, files)
        self.clock += 60
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, author=author)
        return self.git("rev-parse", "HEAD")

    def clone(self, path, *options):
        self.git("clone", "-q", "--template=", *options, self.path.as_uri(), str(path))
        return Repo(path, exists=True)


@contextlib.contextmanager
def serving(repo, credentials=None):
    """Yields a server of `repo` with a `url`, and of the repositories beside it.

    Its `state` can be set to "down", "hung" or "stalled" (in mid-pack). `logins` are the credentials it was sent.
    """
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
            server.logins.update([login] if login else [])
            if server.state == "hung":
                released.wait()
            elif server.state == "down":
                self.send_error(503)
            elif credentials and login != credentials:
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="git"')
                self.end_headers()
            else:
                self.run_backend()

        do_POST = do_GET

        def run_backend(self):
            path, _, query = self.path.removeprefix("/team").replace("widget.git", repo.path.name).partition("?")
            request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            environment = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(repo.path.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                "HTTP_GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            }
            reply = subprocess.run(["git", "http-backend"], input=request, env=environment, capture_output=True).stdout
            stalls = server.state == "stalled" and b"PACK" in reply
            self.send_response(404 if reply.startswith(b"Status: 404") else 200)
            self.flush_headers()
            self.wfile.write(reply[: len(reply) // 2] if stalls else reply)
            if stalls:
                released.wait()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.state, server.logins = "up", set()
        server.url = f"http://127.0.0.1:{server.server_port}/team/widget.git"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            released.set()
            server.shutdown()
