"""Who runs which playbook, and how."""

from __future__ import annotations

import getpass
import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ansible import context

from ..module_utils._base.data import Json, digest


def caller(task: Any, variables: Json, discreet: bool) -> Json:
    play = task.get_play()
    return {
        # Ansible's ID of a play begins with the host's hardware address, and has a random part.
        "run": digest(str(play._uuid)),
        "playbook": Path(play.get_path().rpartition(":")[0]).stem,
        "user": str(variables.get("awx_user_name") or os.environ.get("SUDO_USER") or _login()),
        "host": platform.node(),
        "job": str(variables.get("awx_job_id") or ""),
        "discreet": discreet,
    }


def own_tags(tags: Iterable[str]) -> list[str]:
    """In a playbook that imports ours, the same words may mean other things."""

    def is_ours(playbook: str) -> bool:
        ours = (Path(__file__).parents[2] / "playbooks").resolve()
        return bool(re.fullmatch(r"operatorless\.mongodb\.\w+", playbook)) or Path(playbook).resolve().parent == ours

    return list(tags) if all(map(is_ours, context.CLIARGS.get("args", ()))) else []


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user that has no name.
        return f"user {os.getuid()}"
