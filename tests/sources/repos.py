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
    """Yields a server of `repo` with a `url`. Its `state` can be set to "down", "hung" or "stalled" (in mid-pack)."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            expected = credentials and "Basic " + base64.b64encode(credentials.encode()).decode()
            if server.state == "hung":
                released.wait()
            elif server.state == "down":
                self.send_error(503)
            elif self.headers["Authorization"] != expected:
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="git"')
                self.end_headers()
            else:
                self.upload_pack()

        do_POST = do_GET

        def upload_pack(self):
            opening = self.command == "GET"
            request = b"" if opening else self.rfile.read(int(self.headers["Content-Length"]))
            command = ["git", "upload-pack", "--stateless-rpc", *["--advertise-refs"] * opening, repo.path]
            reply = subprocess.run(command, input=request, capture_output=True).stdout
            self.send_response(200)
            self.send_header(
                "Content-Type", f"application/x-git-upload-pack-{'advertisement' if opening else 'result'}"
            )
            self.end_headers()
            if server.state == "stalled" and not opening:
                self.wfile.write(reply[: len(reply) // 2])
                released.wait()
            else:
                self.wfile.write(b"001e# service=git-upload-pack\n0000" * opening + reply)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.state = "up"
        server.url = f"http://127.0.0.1:{server.server_port}/team/widget.git"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            released.set()
            server.shutdown()
