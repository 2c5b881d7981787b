"""Starts the stand-in in the background and prints its port. It ends at POST /stand-in/stop, or after ten minutes."""

from __future__ import annotations

import os
import signal

from .server import StandIn

server = StandIn(looks=2)
print(server.server_port, flush=True)
if os.fork() == 0:
    os.setsid()
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    signal.alarm(600)
    server.serve_forever()
