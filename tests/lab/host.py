"""Says, before anything is downloaded, whether this machine can host the lab."""

import os
import platform
import shutil
import sys
from pathlib import Path

from lab.shell import LabError, run

NAMESPACES = ("--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child")
PROGRAMS = ("apt-get", "dpkg", "ldd", "unshare", "mount", "blkid", "blockdev")
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def check() -> None:
    try:
        _check()
    except LabError as error:
        raise LabError(
            f"this machine cannot host the lab: {error}.\n"
            "It takes root on Debian or Ubuntu, with namespaces, cgroups, loop devices and XFS.\n"
            "The tests can use your own cluster instead: make test TEST_KUBECONFIG=... TEST_IMAGE=..."
        ) from error


def _check() -> None:
    if sys.platform != "linux":
        raise LabError("it does not run Linux")
    from lab import cgroups, images, loops  # They need Linux to load.

    if platform.machine() not in images.ARCHITECTURES:
        raise LabError(f"there are no packages for {platform.machine()}")
    if os.geteuid() != 0:
        raise LabError("you are not root")
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=SYSTEM_PATH)]:
        raise LabError(f"it lacks {', '.join(missing)}")
    if not os.access(loops.CONTROL, os.W_OK):
        raise LabError("it has no loop devices")
    for file_system in ("xfs", "overlay"):
        if not _kernel_has(file_system):
            raise LabError(f"its kernel lacks the {file_system} file system")
    run("unshare", *NAMESPACES, "--cgroup", "true")
    if not all(os.access(parent, os.W_OK) for parent in cgroups.parents().values()):
        raise LabError("its cgroups are read-only")


def _kernel_has(file_system: str) -> bool:
    if file_system in Path("/proc/filesystems").read_text().split():
        return True
    return any(Path("/lib/modules", platform.release(), "kernel/fs").glob(f"*/{file_system}.ko*"))
