"""Plans the Prometheus operator's objects, and the restart of exporters whose password has changed."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime

from .._data import Json, dig, name_of
from .._errors import Refusal
from .._manifests import meta
from .._manifests.monitoring import EXPORTER_CONTAINER, monitoring_objects
from .._spec.model import Cluster, Part
from .._spec.monitoring import DEFAULT_EXPORTER_IMAGE
from .keyfile import SETTLING
from .objects import Objects, ensure, remove
from .pods import has_container
from .record import read_record
from .requests import restarting
from .steps import Apply, Step
from .survey import Request

MONITORING_KINDS = ("PodMonitor", "PrometheusRule")


def plan_monitoring(objects: Objects, cluster: Cluster) -> list[Step]:
    record = read_record(objects, cluster)
    if cluster.monitoring:
        default = record.data.get("default-exporter-image", DEFAULT_EXPORTER_IMAGE)
        steps = record.ensure("record that monitoring is on", {"monitoring": "on", "default-exporter-image": default})
        for wanted in monitoring_objects(cluster, cluster.monitoring):
            steps += ensure(objects, cluster.name, wanted) if objects.serves(wanted["kind"]) else []
        return steps
    gone = [step for live in live_objects(objects, cluster) for step in remove(live, "monitoring is off")]
    return [*gone, *record.ensure("record that monitoring is off", {"monitoring": None})]


def require_exporters(objects: Objects, cluster: Cluster, rolled: Collection[Part] = ()) -> None:
    """Without them, the alert for a missing primary would fire on a healthy cluster."""
    for unit in cluster.replsets if cluster.monitoring else ():
        if unit.part not in rolled and not has_container(objects.get("StatefulSet", unit.service), EXPORTER_CONTAINER):
            raise Refusal(f"The pods of {unit.service} have no exporter yet. Deploy every part.")


def live_objects(objects: Objects, cluster: Cluster) -> list[Json]:
    """By the record first, so that a cluster without monitoring needs no right to these kinds."""
    kinds = MONITORING_KINDS if "monitoring" in read_record(objects, cluster).data else ()
    found = (objects.get(kind, f"{cluster.name}-mongodb") for kind in kinds if objects.serves(kind))
    return [live for live in found if live and meta.is_owned(live, cluster.name)]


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
    noted = {"exporters": (now + SETTLING).replace(microsecond=0).isoformat()}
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
