"""Finds and reads the claims of StatefulSets."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.data import Json, condition, dig, name_of
from ..._base.quantity import to_bytes
from ..component import Component
from ..layout import Layout
from ..member import Place
from .objects import Objects

# How long a woken kubelet takes, at most, to begin growing a file system that it can grow while mounted.
ONLINE_SECONDS = 15


def claims_by_pod(objects: Objects, statefulset: str, template: str) -> dict[str, Json]:
    """By name and not by label, as Kubernetes matches them. Those whose pod is gone count too."""
    found = objects.numbered("PersistentVolumeClaim", f"{template}-{statefulset}")
    return {name.removeprefix(f"{template}-"): claim for name, claim in found.items()}


def group_claims(objects: Objects, layout: Layout, statefulset: str) -> dict[str, Json]:
    named = {pod: claim for pod, claim in layout.claims.items() if Place.of(pod).statefulset == statefulset}
    found = {pod: live for pod, claim in named.items() if (live := objects.get("PersistentVolumeClaim", claim))}
    return claims_by_pod(objects, statefulset, layout.claim_template) | found


def claims_of(objects: Objects, component: Component) -> dict[str, Json]:
    found = (group_claims(objects, component.layout, statefulset) for statefulset in component.statefulsets)
    return {pod: claim for claims in found for pod, claim in claims.items()}


def mounted_claim(objects: Objects, statefulset: Json | None, volume: str | None) -> Json | None:
    """The one that the pod template names itself, where no claim template has that volume's name."""
    if volume is None or volume in map(name_of, dig(statefulset, "spec", "volumeClaimTemplates", default=[])):
        return None
    volumes = by_volume(dig(statefulset, "spec", "template"))
    name = dig(volumes.get(volume), "persistentVolumeClaim", "claimName")
    return objects.get("PersistentVolumeClaim", name) if name else None


def by_volume(template: Json | None) -> dict[str, Json]:
    """Of a pod too."""
    return {volume["name"]: volume for volume in dig(template, "spec", "volumes", default=[])}


def requested(claim: Json) -> int:
    return to_bytes(dig(claim, "spec", "resources", "requests", "storage"))


def capacity(claim: Json) -> int:
    return to_bytes(dig(claim, "status", "capacity", "storage"))


def class_of(claim: Json) -> str:
    return str(dig(claim, "spec", "storageClassName", default=""))


def other_classes(template: Json, claims: Collection[Json], wanted: str | None) -> str:
    """In words, or nothing. The claims tell only where the template names no class."""
    classes = {class_of(template)} if class_of(template) else set(map(class_of, claims))
    return (", ".join(sorted(others)) or "(none)") if wanted and (others := classes - {wanted}) else ""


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
