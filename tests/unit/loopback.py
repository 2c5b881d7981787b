"""Servers on loopback that note what reaches them: an API server and two kinds of proxy."""

import base64
import hashlib
import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler

from plugins.module_utils._base import gate
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.tls.manifests.certificates import new_ca, new_server_pair
from plugins.module_utils._kubernetes.access import resolve
from plugins.module_utils._kubernetes.client import Kube
from plugins.module_utils._kubernetes.streams import execute

_SPEC, _NOW = parse_cluster({"name": "api"}), datetime.now(UTC)
AUTHORITY = new_ca(_SPEC, _NOW)
_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def new_pair():
    return new_server_pair(_SPEC, AUTHORITY, _NOW)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@contextmanager
def serving(handler, tls=None):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.seen, server.port = True, [], server.server_address[1]
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        certificate = self.connection.getpeercert(binary_form=True)
        self.headers.certificate = certificate and ssl.DER_cert_to_PEM_cert(certificate)
        self.server.seen.append(self.headers)
        if self.server.refused & {self.headers["Authorization"], self.headers.certificate}:
            self.answer(401, {"Content-Length": 2}, b"{}")
        elif key := self.headers["Sec-WebSocket-Key"]:
            proof = base64.b64encode(hashlib.sha1((key + _WEBSOCKET_GUID).encode()).digest()).decode()
            headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": proof}
            said = (b"\x02bash: warning: setlocale\n", b"\x01/data", b"\x01/db", b'\x03{"status": "Success"}')
            frames = b"".join(bytes([0x82, len(part)]) + part for part in said) + b"\x88\x00"
            self.answer(101, headers | {"Sec-WebSocket-Protocol": "v4.channel.k8s.io"}, frames)
            self.connection.recv(64)
            self.close_connection = True
        else:
            self.answer(200, {"Content-Length": 2}, b"{}")

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_arguments):
        pass


@contextmanager
def api_server(folder):
    """It answers 401 to the Authorization headers and the certificates in its `refused`."""
    pair, tls = new_pair(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (pem := folder / "api.pem").write_text(pair.key + pair.certificate)
    tls.load_cert_chain(pem)
    tls.load_verify_locations(cadata=AUTHORITY.certificate)
    tls.verify_mode = ssl.CERT_OPTIONAL
    with serving(_Api, tls) as server:
        server.refused, server.url = set(), f"https://localhost:{server.port}"
        yield server


class _Proxy(socketserver.StreamRequestHandler):
    def relay(self, host, port, login, greeting):
        self.server.seen.append((host, login))
        with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
            self.wfile.write(greeting)
            while data := (source := select.select([self.connection, upstream], [], [])[0][0]).recv(65536):
                (self.connection if source is upstream else upstream).sendall(data)


class HttpProxy(_Proxy):
    def handle(self):
        host, port = self.rfile.readline().decode().split()[1].split(":")
        login = parse_headers(self.rfile).get("Proxy-Authorization", "").removeprefix("Basic ")
        self.relay(host, int(port), base64.b64decode(login).decode(), b"HTTP/1.1 200 OK\r\n\r\n")


class SocksProxy(_Proxy):
    def handle(self):
        self.rfile.read(1)
        login, has_login = "", 2 in self.field()
        self.wfile.write(b"\x05\x02" if has_login else b"\x05\x00")
        if has_login:
            self.rfile.read(1)
            login = f"{self.field().decode()}:{self.field().decode()}"
            self.wfile.write(b"\x01\x00")
        host = self.field().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        self.relay(host, int.from_bytes(self.rfile.read(2)), login, b"\x05\x00\x00\x01" + bytes(6))

    def field(self):
        return self.rfile.read(self.rfile.read(1)[0])


def kubeconfig(server, user, **cluster):
    cluster |= {"server": server, "certificate-authority-data": encoded(AUTHORITY.certificate)}
    return {
        "current-context": "here",
        "contexts": [{"name": "here", "context": {"cluster": "api", "user": "me"}}],
        "clusters": [{"name": "api", "cluster": cluster}],
        "users": [{"name": "me", "user": user}],
    }


def connect(config, **options):
    return Kube(resolve({"kubeconfig": config, **options}), "default")


def request(kube):
    kube.get("Pod", "db-0")


def websocket(kube):
    with gate.opened(lambda: None):
        execute(kube, "db-0", "mongod", ["true"])
