"""The monitoring module, and the restart of exporters whose password has changed."""

from __future__ import annotations

from ..._engine.cluster_run import ClusterRun
from ..sharding.run.rollout import restart_after
from ..sharding.run.shards import resume_balancer
from .plan.exporters import exporter_restarts, plan_exporter_deadline, plan_exporters_done, stale_since
from .plan.prometheus import plan_monitoring, require_exporters


def keep_monitoring(run: ClusterRun) -> None:
    require_exporters(run.look(), run.cluster)
    run.converge(lambda objects: plan_monitoring(objects, run.cluster))


def restart_exporters(run: ClusterRun) -> None:
    cluster = run.cluster
    run.converge(lambda objects: plan_exporter_deadline(objects, cluster, run.now()))
    if not run.task.check_mode and (since := stale_since(run.look(), cluster)):
        restart_after(run, since, lambda: exporter_restarts(run.look(), cluster))
        resume_balancer(run)
        run.converge(lambda objects: plan_exporters_done(objects, cluster))
