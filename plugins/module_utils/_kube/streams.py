"""WebSockets to a pod, through the API server."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from urllib.parse import urlencode, urlsplit

import websocket

from .._data import Json
from .._errors import Failure, Transient
from .client import Kube

BROKEN = (OSError, websocket.WebSocketException)
_TIMEOUT = 5
_STATUS = 3


def execute(kube: Kube, pod: str, container: str, command: list[str]) -> None:
    """A command that ends within seconds. If it fails, that is taken to pass."""
    query = urlencode({"container": container, "command": command, "stdout": "true", "stderr": "true"}, doseq=True)
    output, status = b"", b""
    with explaining(kube, pod, "exec"), closing(open_websocket(kube, pod, f"exec?{query}")) as link:
        while not status and (frame := link.recv()) and isinstance(frame, bytes):
            output, status = (output, frame[1:]) if frame[0] == _STATUS else (output + frame[1:], b"")
    if not status or json.loads(status)["status"] != "Success":
        raise Transient(f"{pod}: {(output or status).decode(errors='replace').strip()}")


@contextmanager
def explaining(kube: Kube, pod: str, subresource: str) -> Iterator[None]:
    try:
        yield
    except websocket.WebSocketBadStatusException as error:
        if error.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise Failure(
                f"Kubernetes refused the {subresource} to {pod} ({error.status_code}). The account needs get and "
                f"create on pods/{subresource} in namespace {kube.namespace}."
            ) from error
        raise Transient(f"the {subresource} to {pod} was answered with status {error.status_code}") from error
    except BROKEN as error:
        raise Transient(f"no {subresource} to {pod}: {error}") from error


def open_websocket(kube: Kube, pod: str, request: str) -> websocket.WebSocket:
    access = kube.access
    tls: Json = {"context": access.tls} | (
        {"server_hostname": access.tls_server_name} if access.tls_server_name else {}
    )
    # With no proxy of ours, the library must not find one of its own in the environment.
    route: Json = {"http_no_proxy": ["*"]}
    if access.proxy:
        proxy = urlsplit(access.proxy)
        header = access.proxy_headers.get("proxy-authorization", "").removeprefix("Basic ")
        user, _colon, password = base64.b64decode(header).decode().partition(":")
        login = (user, password) if user else (proxy.username, proxy.password) if proxy.username else None
        route = {"http_proxy_host": proxy.hostname, "http_proxy_port": proxy.port or 80, "http_proxy_auth": login}
    return websocket.create_connection(
        f"ws{kube.url('Pod', pod).removeprefix('http')}/{request}",
        timeout=_TIMEOUT,
        header=[f"{name}: {value}" for name, value in access.headers()],
        subprotocols=["v4.channel.k8s.io"],
        sslopt=tls,
        **route,
    )
