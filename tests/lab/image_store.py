"""Unpacks the images once, and gives each node's containerd a copy made of hard links."""

import os
import shutil
import signal
from pathlib import Path

from lab import components, paths
from lab.shell import run
from lab.supervisor import Supervisor

# Among the images, so that it goes when they are built anew.
STORE = paths.IMAGES / "store"


def fill(programs: Supervisor) -> None:
    if STORE.exists():
        return
    draft = STORE.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    programs.start([*components.containerd(), f"--root={draft}"])
    programs.wait_for("containerd", components.CONTAINERD_SOCKET.exists)
    for archive in sorted(paths.IMAGES.glob("*.tar")):
        run("ctr", "--namespace=k8s.io", "images", "import", archive, timeout=300)
    programs.stop("containerd", signal.SIGTERM)
    draft.rename(STORE)


def copy_to(root: Path) -> None:
    def link(source: str, target: str) -> None:
        # Its databases are the only files that containerd changes.
        (shutil.copy2 if source.endswith(".db") else os.link)(source, target)

    shutil.copytree(STORE, root, symlinks=True, copy_function=link)
