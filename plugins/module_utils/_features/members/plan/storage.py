"""Plans a cluster's storage: classes checked, sizes raised by autoscaling, and the growth that follows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from ...._base.data import Json, condition, dig
from ...._base.quantity import from_bytes, to_bytes
from ...._model.kubernetes.claims import ONLINE_SECONDS, awaits_node, capacity, claims_by_pod, requested
from ...._model.kubernetes.classes import require_class
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import is_struggling
from ...._model.reports import Reports, all_of, current_primary
from ...._model.spec import CLAIM_TEMPLATE, Cluster, Group, Part, Storage
from ...._model.steps import Step
from ...volumes.plan.growth import AwaitCapacity, Volume, after, plan_unfinished, plan_volumes
from ...volumes.plan.unbound import is_replaceable


@dataclass(frozen=True)
class Growth:
    steps: list[Step]
    inputs: Json
    warnings: list[str]


def check_class(objects: Objects, owner: str, group: Group, storage: Storage) -> None:
    """Only where a volume is still to be made."""
    claims = claims_by_pod(objects, group.statefulset, CLAIM_TEMPLATE)
    if any(pod not in claims or is_replaceable(claims[pod], owner) for pod in group.pods):
        require_class(objects, storage.storage_class, f"{group.path}.storage.class")


def scaled(objects: Objects, group: Group, storage: Storage, reports: Reports) -> Storage:
    """With autoscaling, the inventory's size is a minimum."""
    templates = dig(objects.get("StatefulSet", group.statefulset), "spec", "volumeClaimTemplates")
    if not storage.autoscale or not templates:
        return storage
    autoscale, sizes = storage.autoscale, [to_bytes(storage.size), requested(templates[0])]
    for pod, claim in claims_by_pod(objects, group.statefulset, CLAIM_TEMPLATE).items():
        full = pod in reports and reports[pod].disk_used * 100 >= autoscale.threshold
        # A claim's own request carries a growth that a killed run began.
        wanted = max(requested(claim), capacity(claim) + to_bytes(autoscale.step) if full else 0)
        sizes.append(min(wanted, to_bytes(autoscale.max)))
    return storage if max(sizes) == sizes[0] else replace(storage, size=from_bytes(max(sizes)))


def plan_growth(objects: Objects, cluster: Cluster, reports: dict[str, Reports], now: datetime) -> Growth:
    """All claims of all shards grow side by side, ahead of everything that a full disk would block."""
    unfinished: list[Step] = [*plan_unfinished(objects, cluster.name, ())]
    objects, only = after(objects, unfinished), cluster.limits.only
    everyone = all_of(reports)
    volumes, entries, warnings = [], [], []
    for group in (
        group for component in cluster.replsets if only & {component.part, Part.STORAGE} for group in component.groups
    ):
        if group.storage:
            wanted = scaled(objects, group, group.storage, everyone)
            path = f"{group.path}.storage"
            volumes.append(Volume(group.statefulset, CLAIM_TEMPLATE, wanted.size, wanted.storage_class, path))
            entries.append(volume_entry(group, wanted))
            if wanted.autoscale and (down := [pod for pod in group.pods if is_struggling(objects.get("Pod", pod))]):
                warnings.append(f"Autoscaling cannot ask {', '.join(down)}. If a disk is full, raise {path}.size.")
    steps = plan_volumes(objects, cluster.name, volumes)
    waits = [step for step in steps if isinstance(step, AwaitCapacity)]
    stalled = [wait.pods[0] for wait in waits if _has_stalled(wait.claim, now)]
    primaries = {current_primary(found) for found in reports.values()}
    restarts = [
        Step(f"restart {pod}: its volume has grown", restarts=1, elections=int(pod in primaries)) for pod in stalled
    ]
    # A member that a full disk has put in back-off should not have to sit that out.
    failing = [wait.pods[0] for wait in waits if is_struggling(objects.get("Pod", wait.pods[0]))]
    inputs = {
        "volumes": entries,
        "failing": [] if Part.REPLSETS in only else failing,
        "may_restart": bool(stalled) or cluster.limits.plan_id is None,
    }
    return Growth([*unfinished, *steps, *restarts], inputs, warnings)


def _has_stalled(claim: Json, now: datetime) -> bool:
    """Only an earlier attempt shows that a driver needs a restart; a StorageClass does not say."""
    since = dig(condition(claim, "FileSystemResizePending"), "lastTransitionTime")
    return bool(since and awaits_node(claim) and (now - datetime.fromisoformat(since)).total_seconds() > ONLINE_SECONDS)


def volume_entry(group: Group, storage: Storage) -> Json:
    return {
        "statefulset": group.statefulset,
        "claim_template": CLAIM_TEMPLATE,
        "size": storage.size,
        "storage_class": storage.storage_class,
    }
