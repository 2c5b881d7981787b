"""Plans the restart of exporters whose password has changed."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from ...._base.data import Json, dig, name_of
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.secrets import settled_at
from ...._model.record import read_record
from ...._model.spec import Cluster
from ...._model.steps import Apply, Step
from ...members.plan.requests import restarting
from ...members.plan.survey import Request
from ..manifests import EXPORTER_CONTAINER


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
    return [
        *read_record(objects, cluster).ensure("note that the exporters must restart", {"exporters": "stale"}),
        *steps,
    ]


def plan_exporter_deadline(objects: Objects, cluster: Cluster, now: datetime) -> list[Step]:
    record = read_record(objects, cluster)
    noted = {"exporters": settled_at(now)}
    return (
        [record.change("note which exporters have the old password", noted)]
        if record.data.get("exporters") == "stale"
        else []
    )


def exporter_restarts(objects: Objects, cluster: Cluster) -> Request:
    since = read_record(objects, cluster).data.get("exporters")
    reasons = {
        pod["metadata"]["uid"]: "its exporter has the old password"
        for pod in _exporting(objects, cluster)
        if since and datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) < datetime.fromisoformat(since)
    }
    return restarting(objects, cluster, reasons) if since else Request()


def plan_exporters_done(objects: Objects, cluster: Cluster) -> list[Step]:
    return read_record(objects, cluster).ensure("note that every exporter has the new password", {"exporters": None})


def _exporting(objects: Objects, cluster: Cluster) -> Iterable[Json]:
    for pod in objects.select("Pod", meta.owner_labels(cluster.name)) if cluster.monitoring else ():
        if any(item["name"] == EXPORTER_CONTAINER for item in pod["spec"]["containers"]):
            yield pod
