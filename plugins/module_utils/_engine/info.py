"""The cluster_info module."""

from __future__ import annotations

from contextlib import closing, suppress

from .._errors import Transient
from .._mongo import inspect
from .._plan.reports import leader
from .._plan.state import describe, discover
from .._spec import values
from .._spec.model import Part
from .._task import Task
from .run import Run
from .servers import Servers


def cluster_info(task: Task) -> None:
    name = values.service_name(task.options["name"], "name")
    namespace = values.dns_label(task.options["namespace"], "namespace")
    run = Run(task, namespace, name)
    objects = run.look()
    cluster = discover(objects, name, namespace)
    task.result = {"changed": False, "name": name, "namespace": namespace, "exists": bool(cluster), "healthy": False}
    if cluster is None:
        return
    with closing(Servers(run.kube, cluster)) as servers:
        reports, sharding = servers.reports(objects, cluster.units, thorough=True), None
        if cluster.home.part is Part.CONFIG_SERVER and (primary := leader(reports[cluster.home.name])):
            with suppress(Transient):
                sharding = inspect.sharding(servers.member(cluster.home, primary))
        task.result |= describe(objects, cluster, reports, sharding)
