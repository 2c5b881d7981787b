"""A loopback server that keeps one Lease as the API server does, and accepts whatever else is written."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from plugins.module_utils._base.data import dig, merged
from plugins.module_utils._kubernetes.access import resolve
from plugins.module_utils._kubernetes.client import Kube
from unit.loopback import serving


class _Leases(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.seen.append(self.command)
        with self.server.mutex:
            status = self.server.failures.pop(0) if self.server.failures else self.store(body)
            text = json.dumps(self.server.lease or {}).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def store(self, body):
        held = self.server.lease
        version = dig(held, "metadata", "resourceVersion", default="0")
        expected = dig(body, "metadata", "resourceVersion") or dig(body, "preconditions", "resourceVersion")
        if "/leases" not in self.path:
            return 200
        if self.command != "POST" and held is None:
            return 404
        if (self.command == "POST" and held) or expected not in (None, version):
            return 409
        if self.command != "GET":
            stored = merged(held or {}, body, {"metadata": {"resourceVersion": str(int(version) + 1)}})
            self.server.lease = None if self.command == "DELETE" else stored
        return 200

    def log_message(self, *_arguments):
        pass


@contextmanager
def lease_server():
    """Its `failures` are statuses to answer the next requests with."""
    with serving(_Leases) as server:
        server.lease, server.failures, server.mutex = None, [], threading.Lock()
        yield server, Kube(resolve({"host": f"http://127.0.0.1:{server.port}", "api_key": "token"}), "default")
