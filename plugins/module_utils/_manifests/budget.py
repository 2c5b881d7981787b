"""The PodDisruptionBudget that lets a node drain take one voter, or one router, at a time."""

from __future__ import annotations

from .._data import Json
from .._spec.model import Cluster, Unit
from . import meta


def guarded_pods(unit: Unit) -> list[str]:
    return [pod for pod, seat in unit.seats.items() if seat.votes] if unit.is_replset else unit.groups[0].pods


def budget(cluster: Cluster, unit: Unit) -> Json:
    # By name, because voters are spread over StatefulSets and one StatefulSet may hold both kinds.
    pods = guarded_pods(unit)
    named = {"key": "statefulset.kubernetes.io/pod-name", "operator": "In", "values": pods}
    selector = meta.unit_selector(cluster, unit)
    spec = {"minAvailable": len(pods) - 1, "selector": {"matchLabels": selector, "matchExpressions": [named]}}
    return meta.resource("PodDisruptionBudget", unit.service, meta.cluster_labels(cluster) | selector, spec=spec)
