"""A loopback port that leads to a server through the API server.

The tunnel speaks TLS to the server itself. That way the certificate is verified against the member's real
name, which a client dialling 127.0.0.1 could not do.
"""

from __future__ import annotations

import selectors
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Literal, TypeVar

from .._base.errors import Failure
from .routes import Route
from .streams import BROKEN

_CHUNK = 256 * 1024
_T = TypeVar("_T")


class _Stream:
    """One forwarded connection. The library's own can stall on data held in a TLS buffer."""

    def __init__(self, route: Route, tls: ssl.SSLContext | None, hostname: str) -> None:
        self._link = route.open()
        self._inbound, self._outbound = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = tls and tls.wrap_bio(self._inbound, self._outbound, server_hostname=hostname)
        try:
            while self._tls and self._step(self._tls.do_handshake) is False:
                self._inbound.write(self._link.receive())
        except BaseException:
            self.close()
            raise

    def certificate(self) -> str:
        served = self._tls.getpeercert(binary_form=True) if self._tls else None
        return ssl.DER_cert_to_PEM_cert(served) if served else ""

    def relay(self, client: socket.socket) -> None:
        upstream = self._link.socket
        with closing(self), client, selectors.DefaultSelector() as selector, suppress(*BROKEN):
            if upstream is None:
                return
            selector.register(client, selectors.EVENT_READ)
            selector.register(upstream, selectors.EVENT_READ)
            while True:
                held = isinstance(upstream, ssl.SSLSocket) and upstream.pending()
                for source in [upstream] if held else [key.fileobj for key, _events in selector.select()]:
                    if source is upstream:
                        client.sendall(self._receive())
                    elif data := client.recv(_CHUNK):
                        self._send(data)
                    else:
                        return

    def close(self) -> None:
        self._link.close()

    def _send(self, data: bytes) -> None:
        if tls := self._tls:
            self._step(lambda: tls.write(data))
        else:
            self._link.send(data)

    def _receive(self) -> bytes:
        data, tls = self._link.receive(), self._tls
        if not tls:
            return data
        self._inbound.write(data)
        parts = []
        while part := self._step(lambda: tls.read(_CHUNK)):
            parts.append(part)
        return b"".join(parts)

    def _step(self, operation: Callable[[], _T]) -> _T | Literal[False]:
        """False if TLS needs to hear more first."""
        try:
            return operation()
        except ssl.SSLWantReadError:
            return False
        finally:
            if self._outbound.pending:
                self._link.send(self._outbound.read())


class Tunnel:
    def __init__(self, route: Route, tls: ssl.SSLContext | None, hostname: str) -> None:
        self._connect: Callable[[], _Stream] = lambda: _Stream(route, tls, hostname)
        self._spare: list[_Stream] = []
        # Opened here, where a failure can be told precisely, and handed to the first clients.
        with route.explaining():
            try:
                while len(self._spare) < route.spares:
                    self._spare.append(self._connect())
            except ssl.SSLCertVerificationError as error:
                raise Failure(
                    f"The certificate that {route.name} serves does not verify: {error.verify_message}"
                ) from error
        self.certificate = self._spare[0].certificate()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        with suppress(IndexError):
            while True:
                self._spare.pop().close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _address = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                spare = self._spare.pop() if self._spare else None
                threading.Thread(target=self._serve, args=(client, spare), daemon=True).start()

    def _serve(self, client: socket.socket, stream: _Stream | None) -> None:
        # A login that has failed is reported by the next request to Kubernetes.
        with client, suppress(Failure, *BROKEN):
            (stream or self._connect()).relay(client)
