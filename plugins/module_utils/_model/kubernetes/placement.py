"""Where a group's pods go: its voters apart from each other, over nodes and over zones."""

from __future__ import annotations

from ..._base.data import Json, dig, merged
from ..cluster import Cluster
from ..component import Component, Group, Kind
from . import meta

NODE, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
# By kind, because a change of votes must restart no pod.
_SELDOM_VOTING = [str(Kind.HIDDEN), str(Kind.NONVOTING)]


def affinity(cluster: Cluster, component: Component, group: Group) -> Json:
    """Unless told otherwise it only prefers, so that a cluster also fits one node, or nodes with no zone."""
    given: Json = group.pod.get("affinity", {})
    strength = group.pod.get("anti_affinity", "preferred")
    if strength == "none":
        return given
    everyone: Json = {"matchLabels": meta.component_selector(cluster, component)}
    required = [_term(everyone, NODE)] if strength == "required" else []
    if cluster.generation(group) == 1:
        preferred = [] if required else [_preference(100, everyone, NODE)]
    else:
        voters = everyone | {
            "matchExpressions": [{"key": meta.COMPONENT, "operator": "NotIn", "values": _SELDOM_VOTING}]
        }
        weights = [(10, everyone)] if group.kind in _SELDOM_VOTING else [(100, voters), (10, everyone)]
        preferred = [_preference(weight, pods, key) for weight, pods in weights for key in (NODE, ZONE)]
    rules = {
        key: [*ours, *dig(given, "podAntiAffinity", key, default=[])]
        for key, ours in (
            ("requiredDuringSchedulingIgnoredDuringExecution", required),
            ("preferredDuringSchedulingIgnoredDuringExecution", preferred),
        )
        if ours
    }
    return merged(given, {"podAntiAffinity": rules})


def beside(cluster: Cluster, components: list[str]) -> Json:
    """On the node of one of these pods. A pod that is itself of their kind may go anywhere while there is none."""
    selector = meta.kinds_selector(cluster, *components)
    return {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_term(selector, NODE)]}}


def _term(selector: Json, key: str) -> Json:
    return {"labelSelector": selector, "topologyKey": key}


def _preference(weight: int, selector: Json, key: str) -> Json:
    return {"weight": weight, "podAffinityTerm": _term(selector, key)}
