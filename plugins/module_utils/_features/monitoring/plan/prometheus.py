"""Plans the Prometheus operator's objects."""

from __future__ import annotations

from collections.abc import Collection

from ...._base.data import Json
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.component import Part
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, ensure, remove
from ...._model.kubernetes.pods import has_container
from ...._model.record import read_record
from ...._model.steps import Step
from ..manifests import EXPORTER_CONTAINER, monitoring_objects

MONITORING_KINDS = ("PodMonitor", "PrometheusRule")
_IMAGE = "mongodb_monitoring.image"


def plan_monitoring(objects: Objects, cluster: Cluster) -> list[Step]:
    record = read_record(objects, cluster)
    if cluster.monitoring:
        images = {_IMAGE: cluster.default_image(_IMAGE)} | record.images
        steps = record.note("record that monitoring is on", monitoring=True, images=images)
        for wanted in monitoring_objects(cluster, cluster.monitoring):
            steps += ensure(objects, cluster.name, wanted) if objects.serves(wanted["kind"]) else []
        return steps
    gone = [step for live in live_objects(objects, cluster) for step in remove(live, "monitoring is off")]
    return [*gone, *record.note("record that monitoring is off", monitoring=False)]


def require_exporters(objects: Objects, cluster: Cluster, rolled: Collection[Part] = ()) -> None:
    """Without them, the alert for a missing primary would fire on a healthy cluster."""
    for component in cluster.replsets if cluster.monitoring else ():
        if component.part not in rolled and not has_container(
            objects.get("StatefulSet", component.groups[0].statefulset), EXPORTER_CONTAINER
        ):
            raise Refusal(f"The pods of {component.service} have no exporter yet. Deploy every part.")


def live_objects(objects: Objects, cluster: Cluster) -> list[Json]:
    """By the record first, so that a cluster without monitoring needs no right to these kinds."""
    kinds = MONITORING_KINDS if read_record(objects, cluster).monitoring else ()
    found = (objects.get(kind, cluster.plain_name) for kind in kinds if objects.serves(kind))
    return [live for live in found if live and meta.is_owned(live, cluster.name)]
