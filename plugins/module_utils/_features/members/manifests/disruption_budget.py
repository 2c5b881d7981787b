"""The PodDisruptionBudget that lets a node drain take one voter, or one router, at a time."""

from __future__ import annotations

from ...._base.data import Json
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes import meta


def guarded_pods(component: Component) -> list[str]:
    return (
        [pod for pod, config in component.configs.items() if config.votes]
        if component.is_replset
        else component.groups[0].pods
    )


def disruption_budget(cluster: Cluster, component: Component) -> Json:
    # By name, because voters are spread over StatefulSets and one StatefulSet may hold both kinds.
    pods = guarded_pods(component) or component.groups[0].pods  # All the votes may be elsewhere.
    named = {"key": "statefulset.kubernetes.io/pod-name", "operator": "In", "values": pods}
    selector = meta.component_selector(cluster, component)
    spec = {"minAvailable": len(pods) - 1, "selector": {"matchLabels": selector, "matchExpressions": [named]}}
    return meta.resource("PodDisruptionBudget", component.service, meta.cluster_labels(cluster) | selector, spec=spec)
