"""Switches nodes on and off, from the control plane's side."""

import contextlib
import fcntl
import os
import struct
import sys
from datetime import UTC, datetime
from pathlib import Path

from lab import cgroups, network
from lab.api import Api
from lab.network import Node
from lab.supervisor import Supervisor

# From <xfs/xfs_fs.h>: shut the file system down, and flush neither its data nor its log.
GOING_DOWN, NO_FLUSH = 0x8004587D, struct.pack("=I", 2)


def switch_on(programs: Supervisor, node: Node) -> None:
    if programs.pid(node.name) is None:
        network.add_node(node)
        namespaces = ["--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child"]
        programs.start(["unshare", *namespaces, sys.executable, "-m", "lab.node", node.name], node.name)


def switch_off(programs: Supervisor, node: Node) -> None:
    """As a loss of power does: no connection is closed, and its volumes lose what was not synced."""
    if pid := programs.pid(node.name):
        network.unplug(node)
        _drop_unsynced_writes(pid)
        programs.stop(node.name)
        cgroups.remove_node(node.name)
        network.remove_node(node)


def accepts_pods(api: Api, node: Node, since: datetime) -> bool:
    """Kubernetes takes most of a minute to notice a lost node, so only what its kubelet said `since` counts."""
    live = api.get(f"/api/v1/nodes/{node.name}")
    ready = next((item for item in live.get("status", {}).get("conditions", []) if item["type"] == "Ready"), None)
    if ready is None or ready["status"] != "True":
        return False
    taints = [taint["key"] for taint in live["spec"].get("taints", [])]
    fresh = datetime.fromisoformat(ready["lastHeartbeatTime"]) >= since.astimezone(UTC).replace(microsecond=0)
    return fresh and not any(key.endswith(("/not-ready", "/unreachable")) for key in taints)


def _drop_unsynced_writes(pid: int) -> None:
    for line in Path(f"/proc/{pid}/mounts").read_text().splitlines():
        device, target, kind, *_options = line.split()
        if kind == "xfs" and device.startswith("/dev/loop") and target.startswith("/var/lib/kubelet/plugins/"):
            with contextlib.suppress(FileNotFoundError):  # The kubelet has just unmounted it.
                folder = os.open(f"/proc/{pid}/root{target}", os.O_RDONLY)
                try:
                    # Never the file system beneath the mount point, which is the host's.
                    if os.fstat(folder).st_dev == Path(device).stat().st_rdev:
                        fcntl.ioctl(folder, GOING_DOWN, NO_FLUSH)
                finally:
                    os.close(folder)
