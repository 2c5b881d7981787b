"""Restarts of the pods that started before a credential changed."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import datetime

from ...._engine.cluster_run import ClusterRun
from ...._model.record import read_record
from ...._model.spec import WORKLOAD_PARTS
from ...members.plan.survey import Request
from ...members.run.supervisor import Supervisor
from ...monitoring.plan.exporters import exporter_restarts, plan_exporter_deadline, plan_exporters_done
from .shards import set_balancer


def restart_after(run: ClusterRun, since: datetime, request: Callable[[], Request]) -> None:
    """It leaves the balancer paused."""
    set_balancer(run, paused=True)
    time.sleep(max(0, (since - run.now()).total_seconds() + 1))
    for part in WORKLOAD_PARTS:
        Supervisor(run, run.cluster.components_of(part), request()).supervise()


def restart_exporters(run: ClusterRun) -> None:
    cluster = run.cluster
    run.converge(lambda objects: plan_exporter_deadline(objects, cluster, run.now()))
    if (since := read_record(run.look(), cluster).data.get("exporters")) and not run.task.check_mode:
        restart_after(run, datetime.fromisoformat(since), lambda: exporter_restarts(run.look(), cluster))
        set_balancer(run, paused=False)
        run.converge(lambda objects: plan_exporters_done(objects, cluster))
