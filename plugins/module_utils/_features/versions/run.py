"""The feature_compatibility module."""

from __future__ import annotations

from ..._engine.cluster_run import ClusterRun
from ..._model.kubernetes.objects import Objects
from ..._model.steps import Step
from ..._mongodb import replset
from .plan.compatibility import RaiseCompatibility, check_order, plan_compatibility, require_all_upgraded


def keep_compatibility(run: ClusterRun) -> None:
    cluster, servers = run.cluster, run.servers

    def plan(objects: Objects) -> list[Step]:
        home = servers.reports(objects, [cluster.home], thorough=True)[cluster.home.name]
        steps = plan_compatibility(cluster, home, bool(run.record(objects).set_id(cluster.home)))
        check_order(objects, cluster, rolled=(), raising=bool(steps))
        if steps and cluster.spans:
            require_all_upgraded(cluster, servers.reports(objects, cluster.replsets, thorough=True))
        return steps

    def perform(step: Step) -> None:
        if isinstance(step, RaiseCompatibility):
            replset.raise_compatibility(servers.entrance(run.look()), step.version, run.timeout)

    run.converge(plan, perform)
