"""A webhook's receiver on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

SECRET = "whsec_YS1zZWNyZXQtZm9yLXRlc3Rz"


@contextmanager
def receiving():
    """Keeps its `calls`. It answers with the `statuses` that are queued, and then with 204."""
    receiver = SimpleNamespace(calls=[], statuses=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            receiver.calls.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            self.send_response(receiver.statuses.pop(0) if receiver.statuses else 204)
            self.send_header("Location", "/hooks/moved")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver.url = f"http://127.0.0.1:{server.server_port}/hooks/"
        receiver.settings = {"webhook_urls": receiver.url, "webhook_secret": SECRET}
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            server.shutdown()
