"""Chooses the proxy as kubectl does, and takes requests and WebSockets through it alike."""

from __future__ import annotations

import http.client
import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit

import urllib3

from .._base.data import Json
from .._base.errors import Failure
from .login import basic

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True, repr=False)
class Proxy:
    scheme: str
    host: str
    port: int
    username: str | None
    password: str | None
    headers: dict[str, str]

    @property
    def address(self) -> str:
        return f"{_bracketed(self.host)}:{self.port}"

    def pool(self, settings: Json) -> urllib3.PoolManager:
        if not self.scheme.startswith("socks"):
            return urllib3.ProxyManager(f"{self.scheme}://{self.address}", proxy_headers=self.headers, **settings)
        from urllib3.contrib.socks import SOCKSProxyManager

        # As with kubectl, the proxy resolves the server's name under either scheme.
        return SOCKSProxyManager(f"socks5h://{self.address}", self.username, self.password, **settings)

    def connect(self, host: str, port: int, timeout: float) -> socket.socket:
        if self.scheme == "https":
            raise Failure(
                f"The proxy {self.address} is reached by https, which cannot carry this collection's port-forward "
                "or exec. Use an http:// or socks5:// proxy. The connection to Kubernetes is encrypted either way."
            )
        if self.scheme == "http":
            connection = http.client.HTTPConnection(self.host, self.port, timeout)
            connection.set_tunnel(_bracketed(host), port, self.headers)
            try:
                connection.connect()
            except http.client.HTTPException as error:
                connection.close()
                raise ConnectionError("it does not answer as an HTTP proxy does") from error
            tunnel: socket.socket = connection.sock
            return tunnel
        import socks

        return socks.create_connection(
            (host, port), timeout, None, socks.SOCKS5, self.host, self.port, True, self.username, self.password
        )


def choose(server: str, options: Json, from_kubeconfig: str) -> Proxy | None:
    host, port = endpoint(server)
    exempt = options.get("no_proxy") or _environment("NO_PROXY")
    if "proxy" in options:
        source, url = "the option proxy", options["proxy"]
    elif from_kubeconfig:
        source, url, exempt = "the kubeconfig's proxy-url", from_kubeconfig, options.get("no_proxy", "")
    else:
        source = f"{urlsplit(server).scheme.upper()}_PROXY"
        url, exempt = _environment(source), f"{exempt},localhost,127.0.0.0/8,::1"
    if not url or any(_covers(entry, host, port) for entry in exempt.lower().replace(",", " ").split()):
        return None
    return _parse(url.strip(), source, urllib3.make_headers(**options.get("proxy_headers", {})))


def endpoint(server: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(server)
        if parts.hostname and parts.scheme in ("http", "https"):
            return parts.hostname, parts.port or _PORTS[parts.scheme]
    raise Failure(f"The Kubernetes API's address, {server}, is not of the form https://HOST:PORT.")


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY, by Go's rules. Python's libraries each have others."""
    name = entry.removesuffix(f":{port}").strip("[]")
    if entry == "*":
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return host == name or host.endswith("." + name.removeprefix("*").removeprefix("."))
    with suppress(ValueError):
        return address in ip_network(name, strict=False)
    return False


def _parse(url: str, source: str, headers: dict[str, str]) -> Proxy:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        default_port = _PORTS[parts.scheme]
        host, port = parts.hostname, parts.port or default_port
    except (ValueError, KeyError):
        host = None
    # A password with a bare slash spills into the path, and its start would be shown as the address.
    if not host or "@" in parts.path + parts.query + parts.fragment:
        raise Failure(
            f"Cannot use {source}. It must be http://, https:// or socks5:// and then HOST:PORT, "
            "or USER:PASSWORD@HOST:PORT with special characters percent-encoded."
        )
    if parts.scheme.startswith("socks") and find_spec("socks") is None:
        raise Failure(f"Cannot use {source}: a SOCKS proxy needs the Python library PySocks. Install it with pip.")
    username, password = (part and unquote(part) for part in (parts.username, parts.password))
    login = {"proxy-authorization": basic(username, password or "")} if username else {}
    return Proxy(parts.scheme, host, port, username, password, login | headers)


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
