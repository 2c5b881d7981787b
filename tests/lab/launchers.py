"""What a user's shell needs to work with the lab."""

import shlex
import sys

from lab import paths


def exports() -> str:
    folders = f"{paths.VENV / 'bin'}:{paths.USER_BIN}"
    return (
        f"export KUBECONFIG={shlex.quote(str(paths.KUBECONFIG))}\n"
        f"export ANSIBLE_COLLECTIONS_PATH={shlex.quote(str(paths.VENV / 'collections'))}\n"
        f'export PATH={shlex.quote(folders)}:"$PATH"'
    )


def write() -> None:
    paths.USER_BIN.mkdir(parents=True, exist_ok=True)
    kubectl = paths.USER_BIN / "kubectl"
    if not kubectl.is_symlink():
        kubectl.symlink_to("../node/bin/kubectl")
    # Not through PYTHONPATH, which `lab exec` would pass on to its command.
    tests = str(paths.CHECKOUT / "tests")
    program = f"import sys; sys.path.insert(0, {tests!r}); from lab.__main__ import main; main()"
    draft = paths.USER_BIN / ".lab"
    draft.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-c", program])} "$@"\n')
    draft.chmod(0o755)
    draft.replace(paths.USER_BIN / "lab")
