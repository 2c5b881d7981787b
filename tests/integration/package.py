"""Builds and installs the collection as a user does."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command: str | Path, cwd: Path, collections: Path | None = None) -> str:
    """Sees no collection but those in `collections`."""
    env = os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(collections or cwd / "none")}
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def source_files() -> list[str]:
    """With edits that are not committed yet."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    return [name for name in listed if (ROOT / name).is_file()]


def copy_source(folder: Path) -> Path:
    for name in source_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def build(source: Path, folder: Path) -> Path:
    run("ansible-galaxy", "collection", "build", "--output-path", folder, cwd=source)
    [tarball] = folder.glob("*.tar.gz")
    return tarball


def install(folder: Path, *source: str | Path) -> Path:
    """Into an empty folder, which is returned."""
    run("ansible-galaxy", "collection", "install", "--offline", *source, cwd=folder, collections=folder)
    return folder
