"""A loopback proxy that reads each request to the API server, to count it or to spoil it."""

import json
import select
import socket
import socketserver
import ssl
import threading
from base64 import b64decode
from contextlib import contextmanager, suppress
from http.client import parse_headers
from urllib.parse import urlsplit

import yaml

from integration.proxy import current_kubeconfig


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, ValueError):
            method, path, version = self.rfile.readline().decode().split()
            headers = parse_headers(self.rfile)
            body = self.rfile.read(int(headers.get("Content-Length", 0)))
            status, carried_out = self.server.judge(method, path)
            if carried_out:
                if "Upgrade" not in headers:
                    del headers["Connection"]
                    headers["Connection"] = "close"
                head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                self.forward(f"{method} {path} {version}\r\n{head}\r\n".encode() + body, answer=status is None)
            if status:
                text = json.dumps({"kind": "Status", "code": status, "message": f"injected {status}"})
                reply = f"HTTP/1.1 {status} Injected\r\nConnection: close\r\nContent-Length: {len(text)}\r\n\r\n{text}"
                self.wfile.write(reply.encode())

    def forward(self, request, answer):
        client, address = self.connection, self.server.upstream
        with self.server.tls.wrap_socket(socket.create_connection(address), server_hostname=address[0]) as upstream:
            upstream.sendall(request)
            if not answer:
                upstream.recv(1)
                return
            upstream.settimeout(0.05)  # A TLS record need not hold data.
            self.server.open.add(client)
            try:
                while True:
                    source = upstream if upstream.pending() else select.select([client, upstream], [], [])[0][0]
                    with suppress(TimeoutError):
                        if not (data := source.recv(65536)):
                            return
                        (upstream if source is client else client).sendall(data)
            finally:
                self.server.open.discard(client)


class ApiProxy(socketserver.ThreadingTCPServer):
    """`judge(method, path)` gives a status to answer with (0 for silence, None for the real one), and whether the
    request reaches the API server all the same."""

    daemon_threads, request_queue_size = True, 64

    def __init__(self, cluster, judge):
        super().__init__(("127.0.0.1", 0), Handler)
        server = urlsplit(cluster["server"])
        self.upstream, self.judge, self.open = (server.hostname, server.port), judge, set()
        self.tls = ssl.create_default_context(cadata=b64decode(cluster["certificate-authority-data"]).decode())

    def cut(self):
        """Every open connection, the port-forwards among them."""
        for client in list(self.open):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxied(folder, judge):
    """Yields the proxy, and an environment whose kubeconfig goes through it. The lab's user has a token."""
    config = current_kubeconfig()
    with ApiProxy(config["clusters"][0]["cluster"], judge) as proxy:
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{proxy.server_address[1]}"}
        (path := folder / "proxied-kubeconfig").write_text(yaml.safe_dump(config))
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy, {"KUBECONFIG": str(path)}
        finally:
            proxy.shutdown()
