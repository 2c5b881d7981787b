"""The fleet_report module."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path

from ..._base.errors import InputError
from ..._base.task import Task
from .plan.health import unknown
from .report.page import page
from .report.text import headline, table


def fleet_report(task: Task) -> None:
    clusters = task.result["clusters"] = {
        host: result.get("status")
        or unknown(host, "", "unreachable" if result.get("unreachable") else "invalid", result.get("msg", ""))
        for host, result in task.options["results"].items()
    }
    task.say("\n\n".join([*map(table, clusters.values()), headline(list(clusters.values()))]))
    if path := task.options["path"]:
        task.result["changed"] = True
        try:
            if not task.check_mode:
                Path(path).write_text(page(list(clusters.values()), datetime.now(UTC)), encoding="utf-8")
        except OSError as error:
            raise InputError("mongodb_report", f"cannot write {path}: {error.strerror}.") from error
