"""One cgroup in each hierarchy holds the whole lab. Each node has one inside it, which is all that it sees."""

import json
import secrets
from functools import partial
from pathlib import Path

from lab import kernel, paths
from lab.shell import LabError, wait_for

ROOT = Path("/sys/fs/cgroup")
NEEDED = {"cpu", "memory", "pids"}
UNIFIED = ""  # How /proc/self/cgroup names the v2 hierarchy.


def is_v2() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def parents() -> dict[str, Path]:
    """Where the lab's cgroups go, by the controllers of each hierarchy."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own = {controllers: group for _, controllers, group in (line.split(":", 2) for line in lines)}
    if is_v2():
        return {UNIFIED: _delegating_ancestor(ROOT / own[UNIFIED].lstrip("/"))}
    found = {}
    for controllers, group in own.items():
        hierarchy = _mount_point(controllers)
        if (hierarchy / "cgroup.procs").exists():
            # A container may have only its own part of the hierarchy mounted.
            nested = hierarchy / group.lstrip("/")
            found[controllers] = nested if nested.exists() else hierarchy
    if missing := NEEDED - {name for controllers in found for name in controllers.split(",")}:
        raise LabError(f"these cgroup controllers are not mounted: {', '.join(sorted(missing))}")
    return found


def create() -> None:
    name = f"mongodb-lab-{secrets.token_hex(4)}"
    groups = {controllers: parent / name for controllers, parent in parents().items()}
    paths.CGROUP_RECORD.write_text(json.dumps({key: str(group) for key, group in groups.items()}))
    _make(groups, weight=8)


def enter() -> None:
    _enter(_recorded())


def enter_node(name: str) -> None:
    """Call from inside the lab's cgroups."""
    groups = _node_groups(name)
    _make(groups, weight=3)
    _enter(groups)
    pods = (ROOT if is_v2() else ROOT / "cpu") / "k8s.io"
    pods.mkdir()
    _favour(pods, weight=8)


def remove() -> None:
    _remove(_recorded())


def remove_node(name: str) -> None:
    _remove(_node_groups(name))


def _node_groups(name: str) -> dict[str, Path]:
    return {controllers: (ROOT if is_v2() else _mount_point(controllers)) / name for controllers in _recorded()}


def _make(groups: dict[str, Path], weight: int) -> None:
    for controllers, group in groups.items():
        group.mkdir()
        _favour(group, weight)
        if "cpuset" in controllers.split(","):
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (group / setting).write_text((group.parent / setting).read_text())


def _enter(groups: dict[str, Path]) -> None:
    """Move this process into these cgroups, and mount a /sys that shows no others."""
    v2 = is_v2()
    for group in groups.values():
        (group / "cgroup.procs").write_text("0")
    kernel.unshare(kernel.NEW_CGROUPS)
    kernel.detach("/sys")  # The kubelet would take the cgroup mounts beneath the new ones for its own.
    kernel.mount("sysfs", "/sys", "sysfs")
    if v2:
        _mount_v2()
    else:
        _mount_v1(list(groups))


def _remove(groups: dict[str, Path]) -> None:
    for group in groups.values():
        wait_for(f"the processes in {group} to end", partial(_remove_tree, group), 60)


def _favour(group: Path, weight: int) -> None:
    """By default a whole cgroup weighs as much as one busy thread beside it, so tests would starve their pods."""
    for setting, default in (("cpu.shares", 1024), ("cpu.weight", 100)):
        if (group / setting).exists():
            (group / setting).write_text(str(weight * default))


def _recorded() -> dict[str, Path]:
    if not paths.CGROUP_RECORD.exists():
        return {}
    return {key: Path(group) for key, group in json.loads(paths.CGROUP_RECORD.read_text() or "{}").items()}


def _mount_point(controllers: str) -> Path:
    return ROOT / (controllers.removeprefix("name=") or "unified")


def _delegating_ancestor(own: Path) -> Path:
    # A v2 cgroup that holds processes, as the caller's does, cannot pass controllers to children.
    for group in (own, *own.parents):
        delegated = group / "cgroup.subtree_control"
        if delegated.exists() and NEEDED.issubset(delegated.read_text().split()):
            return group
    raise LabError(f"{ROOT}/cgroup.subtree_control does not enable all of {', '.join(sorted(NEEDED))}")


def _mount_v1(hierarchies: list[str]) -> None:
    kernel.mount("tmpfs", ROOT, "tmpfs", options="mode=755")
    for controllers in hierarchies:
        target = _mount_point(controllers)
        target.mkdir()
        if controllers == UNIFIED:
            kernel.mount("cgroup2", target, "cgroup2")
        elif controllers.startswith("name="):
            kernel.mount("cgroup", target, "cgroup", options=f"none,{controllers}")
        else:
            kernel.mount("cgroup", target, "cgroup", options=controllers)
        if "," in controllers:
            for name in controllers.split(","):
                (ROOT / name).symlink_to(target.name)


def _mount_v2() -> None:
    kernel.mount("cgroup2", ROOT, "cgroup2")
    (ROOT / "init").mkdir()
    (ROOT / "init/cgroup.procs").write_text("0")
    available = (ROOT / "cgroup.controllers").read_text().split()
    (ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in available))


def _remove_tree(group: Path) -> bool:
    try:
        for child in group.iterdir():
            if child.is_dir():
                _remove_tree(child)
        group.rmdir()
    except OSError:
        return not group.exists()
    return True
