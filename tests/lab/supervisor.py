"""Runs the programs of the control plane, or of a node. When one ends by itself, so does the lab."""

import os
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path

from lab import paths
from lab.shell import LabError, wait_for


class Supervisor:
    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._services: dict[str, subprocess.Popen[bytes]] = {}
        self._commands: dict[str, list[str]] = {}

    def start(self, command: list[str], name: str = "", keep_open: tuple[int, ...] = ()) -> None:
        name = name or command[0]
        with (self._logs / f"{name}.log").open("ab") as log:
            self._services[name] = subprocess.Popen(command, stdout=log, stderr=log, pass_fds=keep_open)
        self._commands[name] = command

    def pid(self, name: str) -> int | None:
        return self._services[name].pid if name in self._services else None

    def stop(self, name: str, number: signal.Signals = signal.SIGKILL) -> None:
        process = self._services.pop(name)
        process.send_signal(number)
        process.wait()

    def restart(self, name: str) -> None:
        self.stop(name)
        self.start(self._commands[name], name)

    def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        def check() -> object:
            for name, process in self._services.items():
                if process.poll() is not None:
                    raise self._failure(name)
            return condition()

        wait_for(what, check)

    def supervise(self, serve: Callable[[], None] = lambda: None) -> None:
        """Reap orphans, and `serve` in between, until a service ends or someone deletes the lab's state."""
        signal.signal(signal.SIGCHLD, lambda _number, _frame: None)
        while paths.INIT_RECORD.exists():
            serve()
            names = {process.pid: name for name, process in self._services.items()}
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                if pid in names:
                    raise self._failure(names[pid])
            signal.sigtimedwait({signal.SIGCHLD}, 0.5)

    def _failure(self, name: str) -> LabError:
        lines = (self._logs / f"{name}.log").read_text(errors="replace").splitlines()
        return LabError("\n".join([f"{name} failed. Its log ends:", *lines[-10:]]))
