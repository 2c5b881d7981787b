"""One Lease per cluster, so that two runs never change it at once."""

from __future__ import annotations

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from .._base import gate
from .._base.clock import uptime
from .._base.data import Json, dig
from .._base.errors import Failure, Transient
from .._model.kubernetes import meta
from .._model.kubernetes.leases import holder_of
from .._model.kubernetes.objects import require_owned
from . import writes
from .client import Kube

LEASE_SECONDS = 15
_RENEW_SECONDS = 3


class LockLost(Failure):
    def __init__(self, lease: str, cause: str = "") -> None:
        super().__init__(f"This run lost its lock, Lease {lease}, and has stopped writing. Run it again.{cause}")


class Lock:
    def __init__(self, kube: Kube, name: str, holder: str | None = None) -> None:
        self._kube, self.name = kube, name
        self.holder = holder or f"process {os.getppid()} on {socket.gethostname()}, run {secrets.token_hex(3)}"
        self._renewed = -float(LEASE_SECONDS)
        self.unbroken_since = 0.0  # When it was last renewed after a gap, as a stalled run leaves.
        self.is_gone = False  # Whether a renewal has found it taken or deleted.
        self._renewing = threading.Lock()
        self._stopped = threading.Event()

    def acquire(self, owner: str, timeout: float, say: Callable[[str], None]) -> None:
        started, announced = time.monotonic(), None
        while True:
            asked, live = uptime(), self._kube.get("Lease", self.name)
            if live:
                require_owned(live, owner)
            other = holder_of(live, self._kube.now())
            problem = (
                f"Another run is changing cluster {owner}: {other} holds Lease {self.name}. Run again when it "
                f"has finished. The lock of a killed run expires after {LEASE_SECONDS} s."
            )
            if other in ("", self.holder):
                try:
                    return self._write(live, asked, owner)
                except Transient as error:
                    problem = f"Cannot take the lock, Lease {self.name}: {error}"
            elif other != announced:
                say(f"wait for the lock, which is held by {other}")
                announced = other
            # A dead holder's lease is always waited out, however short the timeout.
            if time.monotonic() - started > max(timeout, LEASE_SECONDS + 2):
                raise Failure(problem)
            time.sleep(0.5)

    def keep(self) -> None:
        """Renews in the background until `stop`."""
        self.require()
        threading.Thread(target=self._renew_until_stopped, daemon=True).start()

    def require(self) -> None:
        """Raises unless the lock is still ours, and has been renewed in the last few seconds."""
        cause = ""
        with self._renewing:
            for _attempt in range(3):
                if uptime() - self._renewed < _RENEW_SECONDS:
                    return
                asked, live = uptime(), self._kube.get("Lease", self.name)
                if live is None or dig(live, "spec", "holderIdentity") != self.holder:
                    self.is_gone = True
                    raise LockLost(self.name)
                try:
                    self._write(live, asked)
                    cause = f" The Kubernetes API took {uptime() - asked:.0f} s to renew it, which is too slow."
                except Transient as error:
                    cause = f" It could not be renewed: {error}"
                if uptime() - self._renewed < LEASE_SECONDS / 2:  # The answer may have come after the lease's end.
                    return
        raise LockLost(self.name, cause)

    def stop(self) -> None:
        self._stopped.set()

    def release(self) -> None:
        self.stop()
        with self._renewing, suppress(Transient), _own_write():
            self._renewed = -float(LEASE_SECONDS)
            live = self._kube.get("Lease", self.name)
            if live and dig(live, "spec", "holderIdentity") == self.holder:
                writes.delete(self._kube, "Lease", self.name, {"resourceVersion": live["metadata"]["resourceVersion"]})

    def _renew_until_stopped(self) -> None:
        while not self._stopped.wait(1):
            with suppress(Failure):  # The next write finds out for itself.
                self.require()

    def _write(self, live: Json | None, asked: float, owner: str = "") -> None:
        """The lease counts from when `live` was asked for, since the API server's clock is known no better."""
        now = f"{self._kube.now():%Y-%m-%dT%H:%M:%S.%fZ}"
        spec = {"holderIdentity": self.holder, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now}
        with _own_write():
            if live is None:
                writes.create(self._kube, meta.resource("Lease", self.name, meta.owner_labels(owner), spec=spec))
            else:
                seen = {"resourceVersion": live["metadata"]["resourceVersion"]}
                writes.patch(self._kube, "Lease", self.name, {"metadata": seen, "spec": spec})
        if asked - self._renewed > LEASE_SECONDS:
            self.unbroken_since = asked
        self._renewed = asked


def _own_write() -> AbstractContextManager[None]:
    return gate.opened(lambda: None)
