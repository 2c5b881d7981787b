"""WebSockets to a pod, through the API server."""

from __future__ import annotations

import json
import socket
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from urllib.parse import urlencode

import websocket

from .._base import gate
from .._base.errors import Failure, Transient
from .access import Access
from .client import Kube
from .login import Credential
from .proxies import endpoint

BROKEN = (OSError, websocket.WebSocketException)
_TIMEOUT = 5
_STDOUT, _STDERR, _STATUS = 1, 2, 3


def execute(kube: Kube, pod: str, container: str, command: list[str]) -> str:
    """The standard output of a command that ends within seconds. Raises Transient if it fails."""
    gate.before_write()
    return read_in(kube, pod, container, command)


def read_in(kube: Kube, pod: str, container: str, command: list[str]) -> str:
    """The same, for a command that changes nothing."""
    query = urlencode({"container": container, "command": command, "stdout": "true", "stderr": "true"}, doseq=True)
    said = defaultdict[int, bytes](bytes)
    with explaining(kube, pod, "exec"), closing(open_websocket(kube, pod, f"exec?{query}")) as link:
        while not said[_STATUS] and (frame := link.recv()) and isinstance(frame, bytes):
            said[frame[0]] += frame[1:]
    if not (status := said[_STATUS]) or json.loads(status)["status"] != "Success":
        raise Transient(f"{pod}: {(said[_STDOUT] + said[_STDERR] or status).decode(errors='replace').strip()}")
    return said[_STDOUT].decode(errors="replace")


@contextmanager
def explaining(kube: Kube, pod: str, subresource: str) -> Iterator[None]:
    try:
        yield
    except websocket.WebSocketBadStatusException as error:
        if error.status_code == HTTPStatus.UNAUTHORIZED:
            raise Failure(
                f"Kubernetes refused the credentials for the {subresource} to {pod} (401 Unauthorized). "
                "The token or client certificate is wrong or has expired."
            ) from error
        if error.status_code == HTTPStatus.FORBIDDEN:
            raise Failure(
                f"Kubernetes refused the {subresource} to {pod} ({error.status_code}). The account needs get and "
                f"create on pods/{subresource} in namespace {kube.namespace}."
            ) from error
        raise Transient(f"the {subresource} to {pod} was answered with status {error.status_code}") from error
    except BROKEN as error:
        raise Transient(f"no {subresource} to {pod}{kube.access.route}: {error}") from error


def open_websocket(kube: Kube, pod: str, request: str) -> websocket.WebSocket:
    url, login = f"ws{kube.url('Pod', pod).removeprefix('http')}/{request}", kube.access.login
    credential = login.credential()
    try:
        return _open(kube.access, url, credential)
    except websocket.WebSocketBadStatusException as error:
        if error.status_code != HTTPStatus.UNAUTHORIZED or not login.discard(credential):
            raise
    return _open(kube.access, url, login.credential())


def _open(access: Access, url: str, credential: Credential) -> websocket.WebSocket:
    """On a socket of ours, because the library would choose a proxy by rules of its own."""
    host, port = endpoint(access.server)
    proxy = access.proxy
    link = proxy.connect(host, port, _TIMEOUT) if proxy else socket.create_connection((host, port), _TIMEOUT)
    try:
        for option in websocket.DEFAULT_SOCKET_OPTION:
            link.setsockopt(*option)
        if url.startswith("wss:"):
            link = credential.tls.wrap_socket(link, server_hostname=access.tls_server_name or host)
        return websocket.create_connection(
            url,
            socket=link,
            timeout=_TIMEOUT,
            header=[f"{name}: {value}" for name, value in access.headers(credential)],
            subprotocols=["v4.channel.k8s.io"],
            redirect_limit=0,
        )
    except BaseException:
        link.close()
        raise
