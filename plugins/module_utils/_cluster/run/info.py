"""The cluster_info module."""

from __future__ import annotations

from contextlib import closing, suppress

from ..._base import values
from ..._base.errors import Transient
from ..._base.task import Task
from ..._engine.executor import Bounds
from ..._engine.run import Run
from ..._features.status.plan.state import describe
from ..._model.component import Part
from ..._model.reports import current_primary
from ..._mongodb import inspect
from ..._mongodb.servers import Servers
from ..plan.live import live_cluster


def cluster_info(task: Task) -> None:
    name = values.service_name(task.options["name"], "name")
    namespace = values.dns_label(task.options["namespace"], "namespace")
    run = Run(task, namespace, Bounds(name))
    objects = run.look()
    cluster = live_cluster(objects, name, namespace)
    task.result = {"changed": False, "name": name, "namespace": namespace, "exists": bool(cluster), "healthy": False}
    if cluster is None:
        return
    with closing(Servers(run.kube, cluster)) as servers:
        reports, sharding = servers.reports(objects, cluster.components, thorough=True), None
        if cluster.home.part is Part.CONFIG_SERVER and (primary := current_primary(reports[cluster.home.name])):
            with suppress(Transient):
                sharding = inspect.sharding(servers.member(cluster.home, primary))
        task.result |= describe(objects, cluster, reports, sharding)
