"""Plans the restart of exporters whose password has changed."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from ...._base.data import Json, dig, name_of
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.secrets import settled_at
from ...._model.record import read_record
from ...._model.steps import Apply, Step
from ...._model.unfinished import ExporterRestart
from ...members.plan.requests import restarting
from ...members.plan.survey import Request
from ..manifests import EXPORTER_CONTAINER

_STALE = ExporterRestart("stale")


def noting_exporters(objects: Objects, cluster: Cluster, steps: list[Step]) -> list[Step]:
    """An exporter reads its password as it starts. The note comes first, so that no kill can lose it."""
    changed = any(
        isinstance(step, Apply)
        and name_of(step.wanted) == cluster.connection_secret("monitor")
        and dig(step.live, "data", "password") != step.wanted["data"]["password"]
        for step in steps
    )
    if not (changed and list(_exporting(objects, cluster))):
        return steps
    return read_record(objects, cluster).enter("note that the exporters must restart", _STALE) + steps


def plan_exporter_deadline(objects: Objects, cluster: Cluster, now: datetime) -> list[Step]:
    record, dated = read_record(objects, cluster), ExporterRestart(settled_at(now))
    return record.enter("note which exporters have the old password", dated) if _STALE in record.unfinished else []


def stale_since(objects: Objects, cluster: Cluster) -> datetime | None:
    restart = read_record(objects, cluster).find(ExporterRestart)
    return datetime.fromisoformat(restart.phase) if restart else None


def exporter_restarts(objects: Objects, cluster: Cluster) -> Request:
    if not (since := stale_since(objects, cluster)):
        return Request()
    reasons = {
        pod["metadata"]["uid"]: "its exporter has the old password"
        for pod in _exporting(objects, cluster)
        if datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) < since
    }
    return restarting(objects, cluster, reasons)


def plan_exporters_done(objects: Objects, cluster: Cluster) -> list[Step]:
    record = read_record(objects, cluster)
    return record.end("note that every exporter has the new password", record.find(ExporterRestart))


def _exporting(objects: Objects, cluster: Cluster) -> Iterable[Json]:
    for pod in objects.select("Pod", meta.owner_labels(cluster.name)) if cluster.monitoring else ():
        if any(item["name"] == EXPORTER_CONTAINER for item in pod["spec"]["containers"]):
            yield pod
