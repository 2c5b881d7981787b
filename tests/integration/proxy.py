"""A loopback relay to the API server that can stall or cut its connections."""

import os
import select
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import yaml

from integration.harness import kubectl


class Relay:
    def __init__(self, upstream):
        self._upstream, self._open, self._stalled = upstream, [], set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def stall(self):
        """The connections that are open now go silent for good, with no error. Returns how many."""
        self._stalled |= set(self._open)
        return len(self._open)

    def cut(self):
        victims = list(self._open)
        for client in victims:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        return len(victims)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self.listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        self._open.append(client)
        with client, socket.create_connection(self._upstream) as server, suppress(OSError):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                if client not in self._stalled:
                    (server if source is client else client).sendall(data)
        self._open.remove(client)


def current_kubeconfig():
    return yaml.safe_load(kubectl("config", "view", "--raw", "--minify", "--flatten"))


@contextmanager
def relayed(folder):
    """Yields the relay, and an environment whose kubeconfig goes through it."""
    config = current_kubeconfig()
    cluster = config["clusters"][0]["cluster"]
    server = urlsplit(cluster["server"])
    relay = Relay((server.hostname, server.port))
    cluster["server"] = f"https://127.0.0.1:{relay.listener.getsockname()[1]}"
    path = folder / "relayed-kubeconfig"
    path.write_text(yaml.safe_dump(config))
    with relay.listener:
        yield relay, {"KUBECONFIG": os.fspath(path)}
