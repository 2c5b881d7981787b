"""Starts and removes the lab, from the host's side."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator

from lab import cgroups, credentials, host, images, launchers, loops, network, paths, record, tools
from lab.shell import LabError, say, wait_for

LOG = paths.LOGS / "lab.log"


def up() -> None:
    with _exclusive():
        if record.running_pid() and paths.READY_MARK.exists():
            say("already up")
            return
        _remove()
        os.umask(0o022)  # The lab inherits it, and pods that are not root must read what it unpacks.
        tools.install()
        images.build()
        launchers.write()
        started = time.monotonic()
        try:
            _start()
        except BaseException:
            _stop()  # The logs stay, until the next `up` or `down`.
            raise
        say(f"up after {time.monotonic() - started:.0f} s")


def down() -> None:
    with _exclusive():
        _remove()


@contextlib.contextmanager
def _exclusive() -> Iterator[None]:
    paths.HOME.mkdir(exist_ok=True)
    with paths.LOCK.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _listener() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0), backlog=1024)


def _start() -> None:
    paths.STATE.mkdir(mode=0o700)
    for folder in (paths.CONFIG, paths.LOGS, paths.VOLUMES, paths.SHARES, paths.ORDERS):
        folder.mkdir()
    cgroups.create()
    with _listener() as first, _listener() as second, LOG.open("wb") as log:
        credentials.write(network.FIRST, first.getsockname()[1])
        credentials.write(network.SECOND, second.getsockname()[1])
        arguments = [os.environ.get("LAB_DNS_SECONDS") or "30", str(first.fileno()), str(second.fileno())]
        init = subprocess.Popen(
            ["unshare", *host.NAMESPACES, sys.executable, "-m", "lab.control_plane", *arguments],
            cwd="/",
            env=tools.node_environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[first.fileno(), second.fileno()],
            start_new_session=True,
        )

    def is_ready() -> bool:
        if init.poll() is not None:
            raise LabError(f"the lab did not start: {LOG.read_text().strip()}\nLogs: {paths.LOGS}")
        return paths.READY_MARK.exists()

    try:
        wait_for(f"the lab (logs: {paths.LOGS})", is_ready, timeout=400)
    except BaseException:
        init.kill()  # It may not have recorded itself yet.
        raise


def _stop() -> None:
    if pid := record.running_pid():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        wait_for("the lab to end", lambda: not record.running_pid())
    cgroups.remove()
    wait_for("the kernel to release the lab's loop devices", lambda: not loops.any_attached())
    loops.remove_added()


def _remove() -> None:
    _stop()
    if paths.STATE.exists():
        shutil.rmtree(paths.STATE)
