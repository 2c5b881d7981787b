"""Runs a command in the control plane's network, with the caller's own view of everything else."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, TypeVar

from lab import kernel, network, paths, record
from lab.shell import say

RESOLVER_FILES = ("resolv.conf", "nsswitch.conf")
_T = TypeVar("_T")


def write_resolver_files() -> None:
    domain = network.DOMAINS[0]
    (paths.CONFIG / "resolv.conf").write_text(
        f"nameserver {network.CONTROL_IP}\nsearch default.svc.{domain} svc.{domain} {domain}\noptions ndots:5\n"
    )
    # Sources such as systemd-resolved would answer from the host's network.
    switch = Path("/etc/nsswitch.conf")
    lines = switch.read_text().splitlines() if switch.exists() else []
    kept = [line for line in lines if not line.startswith("hosts:")]
    (paths.CONFIG / "nsswitch.conf").write_text("\n".join([*kept, "hosts: files dns", ""]))


def use_cluster_dns() -> None:
    """Call only in a mount namespace that does not propagate to the host's."""
    for name in RESOLVER_FILES:
        target = Path("/etc", name).resolve()
        if target.is_relative_to(paths.NODE_RUN.parent) and paths.NODE_RUN.exists():
            # A link into /run dangles in the lab, whose /run starts empty.
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch()
        if target.exists():
            kernel.bind(paths.CONFIG / name, target)


def execute(command: list[str]) -> NoReturn:
    kernel.join(Path(f"/proc/{record.require_running()}/ns/net"))
    kernel.unshare(kernel.NEW_MOUNTS)
    kernel.mount("none", "/", flags=kernel.SLAVE | kernel.RECURSIVE)
    use_cluster_dns()

    # Undo what Python did at its start: it ignores these signals, and may have set LC_CTYPE.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    environment = {name: value for name, _, value in entries if name}
    environment.setdefault(b"KUBECONFIG", bytes(paths.KUBECONFIG))
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        say(f"{command[0]}: {error.strerror}")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


@contextmanager
def background(command: Sequence[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a program there until the block ends, or its caller is killed."""
    words = ["setpriv", "--pdeathsig=KILL", str(paths.USER_BIN / "lab"), "exec", "--", *map(str, command)]
    # The caller's proxies and cloud credentials stay out.
    environment = {"PATH": os.environ["PATH"]}
    with (
        log.open("wb") as file,
        subprocess.Popen(words, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def call(function: Callable[[], _T]) -> _T:
    """Calls it in that network, but with the host's DNS. Only a thread of its own moves there."""

    def joined() -> _T:
        kernel.join(Path(f"/proc/{record.require_running()}/ns/net"))
        return function()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(joined).result()


def free_port() -> int:
    def find() -> int:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return int(listener.getsockname()[1])

    return call(find)
