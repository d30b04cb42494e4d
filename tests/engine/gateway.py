"""A reverse proxy on loopback before the real cluster. It can ask for TLS and a password, and lose replies."""

import http.client
import threading
from base64 import b64encode
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def gateway(location, *, tls=None, credentials=None, loses=lambda method, path, body: False):
    """Gives the server, whose `location` leads to the same index, and whose `requests` are `(path, size)`."""
    cluster = urlsplit(location)
    expected = credentials and "Basic " + b64encode(credentials.encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            body = self.rfile.read(int(self.headers["content-length"] or 0))
            if self.headers["authorization"] != expected:
                return self.send_error(401)
            path = self.path.removeprefix("/behind")
            server.requests.append((path, len(body)))
            with closing(http.client.HTTPConnection(cluster.netloc, timeout=60)) as connection:
                connection.request(self.command, path, body, {"content-type": self.headers["content-type"]})
                reply = connection.getresponse()
                content = reply.read()
            if loses(self.command, path, body):
                self.close_connection = True
                return None
            self.send_response(reply.status)
            self.send_header("content-type", reply.headers["content-type"])
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            return self.wfile.write(content)

        do_POST = do_PUT = do_DELETE = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests = []
        server.location = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}/behind{cluster.path}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
