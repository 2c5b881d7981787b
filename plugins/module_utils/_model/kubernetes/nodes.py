"""Reads what has become of a pod's node, with or without the right to read nodes."""

from __future__ import annotations

import re

from ..._base.data import Json, annotation, condition, dig, label, name_of
from ..._base.errors import Refusal
from ..member import Member, resync_advice
from . import meta, pods
from .objects import Objects
from .placement import ZONE

_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
# The scheduler's words, which changed in Kubernetes 1.33.
_VOLUME_ELSEWHERE = re.compile("volume node affinity conflict|PersistentVolume's node affinity")


def zone(objects: Objects, pod: Json | None) -> str | None:
    """Kubernetes copies it to the pod from 1.35 on. Before, it takes the right to read nodes."""
    node = dig(pod, "spec", "nodeName")
    return label(pod, ZONE) or (label(objects.get_if_allowed("Node", node), ZONE) if node else "") or None


def lost_node(objects: Objects, pod: Json | None) -> str:
    """The pod's node, if it has stopped reporting. It may be off, or only cut off with the pod still running."""
    node = str(dig(pod, "spec", "nodeName", default=""))
    if not node or pods.is_ready(pod):
        return ""
    if objects.may_read("Node", node):
        return "" if condition(objects.get("Node", node), "Ready") else node
    # A kubelet gives a reason when it calls a pod unready. The node controller gives none.
    found = dig(pod, "status", "conditions", default=[])
    marked = any(item["type"] == "Ready" and item["status"] != "True" and not item.get("reason") for item in found)
    # A pod that was unready already keeps its reason, and shows the loss only when it is evicted.
    evicted = dig(condition(pod, "DisruptionTarget"), "reason") == "DeletionByTaintManager"
    return node if marked or evicted else ""


def node_trouble(objects: Objects, member: Member, refillable: bool) -> str:
    """Why its node keeps a pod from serving, and the way out. A member is `refillable` while its set has a primary."""
    pod, claim = objects.get("Pod", member.pod), objects.get("PersistentVolumeClaim", member.claim)
    way_out = resync_advice(label(pod, meta.INSTANCE), [member.pod]) if refillable else "see the recover playbook"
    if node := lost_node(objects, pod):
        then = f" Then, if the pod stays Pending, {way_out}." if claim else ""
        return (
            f"its node {node} does not report to Kubernetes. If the node comes back, nothing needs doing. "
            f"If it is gone for good, make sure that it is powered off, and run: kubectl delete node {node}.{then}"
        )
    if _VOLUME_ELSEWHERE.search(unscheduled := pods.situation(pod)):
        node = annotation(claim, "volume.kubernetes.io/selected-node")
        return (
            f"its volume is tied to {f'node {node} or its zone' if node else 'a node or a zone'}, and {unscheduled} "
            f"Uncordon or mend the node. If it is gone for good, {way_out}."
        )
    return ""


def require_stoppable(objects: Objects, pod: Json | None) -> None:
    """Only a person can know that a silent node is off, and Kubernetes has two ways for them to say so."""
    if not (pod and (node := dig(pod, "spec", "nodeName"))):
        return
    doubtful = not pods.is_ready(pod) and not objects.may_read("Node", node)
    if not (lost_node(objects, pod) or (doubtful and not objects.kubelet_answers(pod))):
        return
    live = objects.get_if_allowed("Node", node)
    deleted = live is None and objects.may_read("Node", node)
    if not (deleted or any(taint["key"] == _OUT_OF_SERVICE for taint in dig(live, "spec", "taints", default=[]))):
        raise Refusal(
            f"{name_of(pod)} is on node {node}, which does not report to Kubernetes. The node may only be cut off, "
            "with the member still running. If it is gone for good, make sure that it is powered off, and run: "
            f"kubectl delete node {node}. Run this again once the pod is Pending, which takes about a minute."
        )
