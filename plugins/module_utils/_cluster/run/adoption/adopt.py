"""The adopt module."""

from __future__ import annotations

from functools import partial

from ...._base import values
from ...._base.errors import InputError
from ...._base.task import Task
from ...._engine.cluster_run import ClusterRun
from ...._features.adoption.run.finish import finish
from ...._features.adoption.spec import FROM, Source, parse_source, parse_step
from ..cluster import on_cluster
from .back import back
from .take import take

_CONSEQUENCES = {
    "take": "this takes the database from its owner, and restarts its servers.",
    "back": "this hands the cluster back, and restarts its servers.",
    "finish": "this closes the way back for good.",
}


def adopt(task: Task) -> None:
    step = parse_step(task.options["step"])
    source = parse_source(task.options["source"]) if task.options["source"] or step == "take" else None
    on_cluster(task, partial(_adopt, step, source), "adopt")


def _adopt(step: str, source: Source | None, run: ClusterRun) -> None:
    task = run.task
    if not task.check_mode:
        values.require_confirmation(task.options["confirm"], run.cluster.name, _CONSEQUENCES[step])
    record = run.record()
    if record.format and record.layout.source != str(source or record.layout.source or "nothing"):
        origin = f"was adopted from {record.layout.source}" if record.layout.source else "was not adopted"
        advice = "Adopt under another mongodb_name."
        if not record.layout.source:
            advice += " If it was made by mistake and holds no data, destroy it with mongodb_destroy_volumes."
        raise InputError(
            FROM, f"the namespace has a cluster {run.cluster.name} of ours already, which {origin}. {advice}"
        )
    task.result["deploy"] = False
    if step == "take" and source:
        take(run, source)
    elif step == "back":
        back(run)
    else:
        finish(run)
