"""The namespace and mount system calls that Python 3.11 does not wrap."""

import ctypes
import os
from pathlib import Path

from lab.shell import LabError

NEW_MOUNTS = 0x00020000
NEW_CGROUPS = 0x02000000

BIND = 0x1000
RECURSIVE = 0x4000
SLAVE = 0x80000
SHARED = 0x100000
DETACH = 2

_libc = ctypes.CDLL(None, use_errno=True)


def unshare(namespaces: int) -> None:
    _check(_libc.unshare(namespaces), "make a namespace")


def join(namespace: Path) -> None:
    with namespace.open("rb") as handle:
        _check(_libc.setns(handle.fileno(), 0), f"join {namespace}")


def mount(source: str | Path, target: str | Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    result = _libc.mount(
        os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode()
    )
    _check(result, f"mount {source} on {target}")


def detach(target: str | Path) -> None:
    """With all that is mounted beneath it."""
    _check(_libc.umount2(os.fsencode(target), DETACH), f"unmount {target}")


def bind(source: str | Path, target: str | Path) -> None:
    mount(source, target, flags=BIND)


def _check(result: int, action: str) -> None:
    if result:
        raise LabError(f"cannot {action}: {os.strerror(ctypes.get_errno())}")
