"""The file systems that the control plane, or a node, sees in place of the host's."""

import os
from pathlib import Path

from lab import kernel, paths


def mount_own(home: Path) -> None:
    """`home` holds its /var/lib and /var/log, which outlast a loss of power. Its /run starts empty."""
    kernel.mount("proc", "/proc", "proc")
    checkout = os.open(paths.CHECKOUT, os.O_PATH)
    home = Path(f"/proc/self/fd/{checkout}") / home.relative_to(paths.CHECKOUT)
    # Kubernetes and containerd have fixed paths under these three.
    kernel.mount("tmpfs", "/run", "tmpfs", options="mode=755")
    for name in ("lib", "log"):
        (home / name).mkdir(parents=True, exist_ok=True)
        kernel.bind(home / name, f"/var/{name}")
    if not paths.HOME.exists():  # It lies under one of them, as on many CI servers.
        paths.CHECKOUT.mkdir(parents=True, exist_ok=True)
        kernel.bind(f"/proc/self/fd/{checkout}", paths.CHECKOUT)
    os.close(checkout)
    shown = {paths.NODE_TOOLS: paths.TOOLS, paths.NODE_CONFIG: paths.CONFIG, paths.NODE_SHARES: paths.SHARES}
    for target, source in shown.items():
        target.mkdir(parents=True)
        kernel.bind(source, target)
