"""The HTTP side: logins, injected faults, a log, and the contract where it is at hand."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import secrets
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from . import contract
from .api import Api
from .state import Json, Refused, require

PUBLIC_KEY, PRIVATE_KEY = "stand-in-public-key", "stand-in-private-key"
CLIENT_ID, CLIENT_SECRET = "stand-in-client-id", "stand-in-client-secret"
TOKEN_PREFIX = "stand-in-token-"
_REALM = "Stand-in"

Reply = tuple[int, Json | None, dict[str, str]]


@dataclass
class Fault:
    """Answers requests that match `METHOD path`. Status 0 hangs up. With `too_late`, the request takes effect."""

    pattern: str
    status: int
    code: str = "UNEXPECTED_ERROR"
    times: int = 1
    headers: dict[str, str] = field(default_factory=dict)
    too_late: bool = False


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: Json | None
    at: float


class StandIn(ThreadingHTTPServer):
    def __init__(self, looks: int = 1) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api, self.guard = Api(looks), threading.Lock()
        self.faults: list[Fault] = []
        self.log: list[Request] = []
        self.violations: list[str] = []
        self.nonce, self.token_seconds = secrets.token_hex(8), 3600.0
        self.tokens: dict[str, float] = {}
        self.rejections = 0

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.log if request.method != "GET"]


class _Handler(BaseHTTPRequestHandler):
    server: StandIn
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        """The server's own log has it."""

    def _serve(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.guard:
            status, body, headers = self._reply(raw)
            data = b"" if body is None else json.dumps(body).encode()
        if status == 0:
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": str(len(data))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
        if self.path == "/stand-in/stop":
            self.server.shutdown()

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def _reply(self, raw: bytes) -> Reply:
        server, parts = self.server, urlsplit(self.path)
        if parts.path.startswith("/stand-in/"):
            clusters = {name: cluster.described for name, cluster in server.api.clusters.items()}
            return 200, {"clusters": clusters, "writes": len(server.writes), "violations": server.violations}, {}
        if parts.path == "/api/oauth/token":
            return self._token(raw)
        if not self._logged_in():
            server.rejections += 1
            challenge = f'Digest realm="{_REALM}", nonce="{server.nonce}", algorithm=MD5, qop="auth"'
            return 401, Refused(401, "UNAUTHORIZED").body, {"WWW-Authenticate": challenge}
        path, body = unquote(parts.path), json.loads(raw) if raw else None
        server.log.append(Request(self.command, path, body, time.monotonic()))
        line = f"{self.command} {path}"
        fault = next((item for item in server.faults if item.times and re.search(item.pattern, line)), None)
        if fault is None:
            return self._answer(path, dict(parse_qsl(parts.query)), body)
        fault.times -= 1
        if fault.too_late:
            self._answer(path, dict(parse_qsl(parts.query)), body)
        return fault.status, Refused(fault.status, fault.code).body, fault.headers

    def _answer(self, path: str, query: Json, body: Json | None) -> Reply:
        media, document = self.headers.get("Accept", ""), contract.load()
        if not re.fullmatch(r"application/vnd\.atlas\.[-0-9]{10}\+json", media):
            return 406, Refused(406, "INVALID_VERSION_DATE").body, {}
        sent_as = self.headers.get("Content-Type", media)
        problems = document.check_request(self.command, path, query, sent_as, body) if document else []
        try:
            require(not problems, "; ".join(problems))
            status, answer = self.server.api.handle(self.command, path, query, body or {})
        except Refused as refused:
            status, answer = refused.status, refused.body
        problems += document.check_reply(self.command, path, media, status, answer) if document else []
        self.server.violations += problems
        return status, answer, {"Content-Type": media} if status < 400 else {}

    def _token(self, raw: bytes) -> Reply:
        basic = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if self.headers.get("Authorization") != f"Basic {basic}":
            return 401, {"error": "invalid_client"}, {}
        if (self.command, raw) != ("POST", b"grant_type=client_credentials"):
            return 400, {"error": "unsupported_grant_type"}, {}
        token = TOKEN_PREFIX + secrets.token_hex(8)
        self.server.tokens[token] = time.monotonic() + self.server.token_seconds
        return 200, {"access_token": token, "token_type": "Bearer", "expires_in": self.server.token_seconds}, {}

    def _logged_in(self) -> bool:
        scheme, _space, rest = self.headers.get("Authorization", "").partition(" ")
        if scheme != "Digest":
            return scheme == "Bearer" and self.server.tokens.get(rest, 0) > time.monotonic()
        given = parse_keqv_list(parse_http_list(rest))
        login, target = _md5(PUBLIC_KEY, _REALM, PRIVATE_KEY), _md5(self.command, self.path)
        return given["response"] == _md5(login, self.server.nonce, given["nc"], given["cnonce"], "auth", target)


def _md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode(), usedforsecurity=False).hexdigest()
