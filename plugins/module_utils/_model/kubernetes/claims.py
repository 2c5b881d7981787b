"""Finds and reads the claims of StatefulSets."""

from __future__ import annotations

from ..._base.data import Json, condition, dig
from ..._base.quantity import to_bytes
from ..spec import Component
from .objects import Objects

# How long a woken kubelet takes, at most, to begin growing a file system that it can grow while mounted.
ONLINE_SECONDS = 15


def claims_by_pod(objects: Objects, statefulset: str, template: str) -> dict[str, Json]:
    """By name and not by label, as Kubernetes matches them. Those whose pod is gone count too."""
    found = objects.numbered("PersistentVolumeClaim", f"{template}-{statefulset}")
    return {name.removeprefix(f"{template}-"): claim for name, claim in found.items()}


def claims_of(objects: Objects, component: Component) -> dict[str, Json]:
    found = (
        claims_by_pod(objects, statefulset, component.layout.claim_template) for statefulset in component.statefulsets
    )
    return {pod: claim for claims in found for pod, claim in claims.items()}


def requested(claim: Json) -> int:
    return to_bytes(dig(claim, "spec", "resources", "requests", "storage"))


def capacity(claim: Json) -> int:
    return to_bytes(dig(claim, "status", "capacity", "storage"))


def class_of(claim: Json) -> str:
    return str(dig(claim, "spec", "storageClassName", default=""))


def awaits_node(claim: Json) -> bool:
    """The volume has grown, and no kubelet has begun on its file system."""
    begun = dig(claim, "status", "allocatedResourceStatuses", "storage") == "NodeResizeInProgress"
    return condition(claim, "FileSystemResizePending") is not None and not begun


def resize_error(claim: Json) -> str:
    """Of the present stage only: the resizer leaves an error in place after a later attempt has worked."""
    status = str(dig(claim, "status", "allocatedResourceStatuses", "storage", default=""))
    for stage in ("Controller", "Node"):
        if (not status or status.startswith(stage)) and (found := condition(claim, f"{stage}ResizeError")):
            return f"{stage}ResizeError: {found.get('message', '')}"
    return status if status.endswith(("Infeasible", "Failed")) else ""
