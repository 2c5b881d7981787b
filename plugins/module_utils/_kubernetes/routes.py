"""The two ways to a server: a port-forward to its pod, or a relay in one of our pods to any address."""

from __future__ import annotations

import socket
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import ClassVar, TypeAlias
from urllib.parse import urlencode

import websocket

from .._base.errors import Transient
from .client import Kube
from .streams import BROKEN, explaining, open_websocket

_RELAY_SECONDS = 15
# It waits for its children, because the server is process 1 and reaps no orphan.
RELAY = r"""timeout 3 bash -c ': <>"/dev/tcp/$0/$1"' "$1" "$2" || { (($? != 124)) || echo 'no answer' >&2; exit 1; }
exec 3<>"/dev/tcp/$1/$2" || exit 1
printf +
cat <&3 &
cat <&0 >&3 &
wait -n
kill %1 %2 2>/dev/null
wait
"""


class Link(ABC):
    """One connection, as the frames of a WebSocket."""

    def __init__(self, frames: websocket.WebSocket) -> None:
        self._frames = frames

    @property
    def socket(self) -> socket.socket | None:
        return self._frames.sock

    def send(self, data: bytes) -> None:
        self._frames.send_binary(b"\0" + data)

    def receive(self) -> bytes:
        """It may be nothing."""
        opcode, frame = self._frames.recv_data(control_frame=True)
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            raise ConnectionError("the connection was closed")
        return self._data(frame[0], bytes(frame[1:])) if opcode == websocket.ABNF.OPCODE_BINARY and frame else b""

    def close(self) -> None:
        self._frames.shutdown()  # type: ignore[no-untyped-call]

    @abstractmethod
    def _data(self, channel: int, payload: bytes) -> bytes:
        """What a frame holds of the server's answer."""


class _Forwarded(Link):
    _ERROR = 1

    def __init__(self, frames: websocket.WebSocket) -> None:
        super().__init__(frames)
        self._greeted: set[int] = set()

    def _data(self, channel: int, payload: bytes) -> bytes:
        if channel not in self._greeted:  # Each channel opens with the port's number.
            self._greeted.add(channel)
            payload = payload[2:]
        if channel == self._ERROR and payload:
            reason = payload.decode(errors="replace")
            raise ConnectionError("nothing is listening" if "connection refused" in reason.lower() else reason)
        return payload


class _Relayed(Link):
    _STDOUT, _STDERR = 1, 2

    def _data(self, channel: int, payload: bytes) -> bytes:
        if channel == self._STDERR and payload:
            raise ConnectionError(payload.decode(errors="replace").splitlines()[0].rpartition(": ")[2])
        if channel != self._STDOUT and payload:
            raise ConnectionError("the connection was closed")
        return payload


@dataclass(frozen=True)
class PortForward:
    kube: Kube
    name: str  # The pod's.
    port: int
    spares: ClassVar[int] = 1

    def open(self) -> Link:
        return _Forwarded(open_websocket(self.kube, self.name, f"portforward?ports={self.port}"))

    def explaining(self) -> AbstractContextManager[None]:
        return explaining(self.kube, self.name, "portforward")


@dataclass(frozen=True)
class Relay:
    """It takes the way that our members take, and needs none from the control host."""

    kube: Kube
    pod: str
    container: str
    name: str  # HOST:PORT.
    spares: ClassVar[int] = 2  # A driver opens two, and would not wait long enough for an exec.

    @property
    def hostname(self) -> str:
        return self.name.rpartition(":")[0].strip("[]")

    def open(self) -> Link:
        command = ["bash", "-c", RELAY, "relay", self.hostname, self.name.rpartition(":")[2]]
        query = {"container": self.container, "command": command} | dict.fromkeys(("stdin", "stdout", "stderr"), "true")
        with explaining(self.kube, self.pod, "exec"):
            frames = open_websocket(self.kube, self.pod, f"exec?{urlencode(query, doseq=True)}")
        frames.settimeout(_RELAY_SECONDS)
        link = _Relayed(frames)
        try:
            while not link.receive():
                pass
        except BROKEN as error:
            link.close()
            raise Transient(f"{self.pod} cannot connect to it ({error})") from error
        return link

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except BROKEN as error:
            raise Transient(f"it takes connections, but none with TLS ({error})") from error


Route: TypeAlias = "PortForward | Relay"
