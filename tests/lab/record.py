"""Tells the lab's init process from any other that has its number later."""

import json
from pathlib import Path

from lab import paths
from lab.shell import LabError


def write() -> None:
    """Record this process. Call it while /proc is still the host's, which has the host's numbers."""
    pid = int(Path("/proc/self").readlink().name)
    draft = paths.INIT_RECORD.with_suffix(".new")
    draft.write_text(json.dumps({"pid": pid, "birth": _birth(pid)}))
    draft.replace(paths.INIT_RECORD)


def running_pid() -> int | None:
    try:
        recorded = json.loads(paths.INIT_RECORD.read_text())
    except (FileNotFoundError, json.JSONDecodeError):
        return None
    return int(recorded["pid"]) if _birth(recorded["pid"]) == recorded["birth"] else None


def require_running() -> int:
    pid = running_pid()
    if pid is None or not paths.READY_MARK.exists():
        raise LabError("the lab is not up; start it with `make lab-up`")
    return pid


def _birth(pid: int) -> str | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    state, started = fields[0], fields[19]
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if state == "Z" else f"{boot}/{started}"
