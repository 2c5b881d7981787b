"""Carries connections from the host's loopback to the API servers in the lab's network.

A socket stays in the network namespace where it was made, so the inherited listener is the host's
while the connections opened here are the lab's. TLS passes through untouched.
"""

import contextlib
import socket
import sys
import threading
import time


def serve(listener: socket.socket) -> None:
    while True:
        try:
            client, _ = listener.accept()
        except OSError:  # Out of descriptors, or the client has gone already.
            time.sleep(0.1)
            continue
        threading.Thread(target=_connect, args=(client, listener.getsockname()), daemon=True).start()


def _connect(client: socket.socket, address: tuple[str, int]) -> None:
    with contextlib.suppress(OSError), client, socket.create_connection(address) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        requests = threading.Thread(target=_copy, args=(client, server), daemon=True)
        requests.start()
        _copy(server, client)
        requests.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    how = socket.SHUT_WR
    try:
        while data := source.recv(1 << 17):
            target.sendall(data)
    except OSError:
        how = socket.SHUT_RDWR  # Also wakes the thread that copies the other way.
    with contextlib.suppress(OSError):
        target.shutdown(how)


if __name__ == "__main__":
    for descriptor in sys.argv[1:]:
        threading.Thread(target=serve, args=(socket.socket(fileno=int(descriptor)),)).start()
