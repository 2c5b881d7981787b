"""Plans a cluster's storage: classes checked, sizes raised by autoscaling, and the growth that follows."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from datetime import datetime

from ...._base.data import Json, condition, dig, is_terminating, name_of
from ...._base.errors import InputError, Refusal
from ...._base.quantity import from_bytes, to_bytes
from ...._model.cluster import Cluster
from ...._model.component import Group, Part, Storage
from ...._model.kubernetes.claims import ONLINE_SECONDS, awaits_node, capacity, class_of, group_claims, requested
from ...._model.kubernetes.classes import default_class, require_class
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import is_struggling
from ...._model.member import resync_advice
from ...._model.reports import Reports, all_of, current_primary
from ...._model.steps import Expected, Step, Write, stepping_down
from ...volumes.plan.growth import AwaitCapacity, Volume, plan_volumes
from ...volumes.plan.recreation import after, plan_unfinished
from ...volumes.plan.unbound import is_replaceable
from .moves import moves_of, stray_volumes
from .sizes import scaled


@dataclass(frozen=True)
class Growth:
    steps: list[Step]
    inputs: Json
    warnings: list[str]


def check_class(objects: Objects, cluster: Cluster, group: Group, storage: Storage) -> None:
    """Only where a volume is still to be made."""
    claims = group_claims(objects, cluster.layout, group.statefulset)
    if any(pod not in claims or is_replaceable(claims[pod], cluster.name) for pod in group.pods):
        require_class(objects, storage.storage_class, f"{group.path}.storage.class")


def plan_growth(objects: Objects, cluster: Cluster, reports: dict[str, Reports], now: datetime) -> Growth:
    """All claims of all shards grow side by side, ahead of everything that a full disk would block."""
    unfinished: list[Step] = [*plan_unfinished(objects, cluster.name, ())]
    objects, only = after(objects, unfinished), cluster.limits.only
    everyone = all_of(reports)
    volumes, entries, warnings = [], [], []
    moving = {move.group.statefulset: move.reason for move in moves_of(objects, cluster, everyone)}
    for group in (
        group for component in cluster.replsets if only & {component.part, Part.STORAGE} for group in component.groups
    ):
        if group.statefulset in moving:
            if not any(group in component.groups for component in cluster.components_of(*only)):
                raise InputError(
                    f"{group.path}.storage",
                    f"the volumes of {group.statefulset} {moving[group.statefulset]}. A move restarts members, so "
                    f"deploy without mongodb_only, and with -e mongodb_confirm={cluster.name}.",
                )
        elif group.storage:
            wanted = scaled(objects, cluster, group, group.storage, everyone)
            _require_lasting_claims(objects, cluster, group, wanted)
            path = f"{group.path}.storage"
            volumes.append(
                Volume(group.statefulset, cluster.layout.claim_template, wanted.size, wanted.storage_class, path)
            )
            entries.append({key: value for key, value in asdict(volumes[-1]).items() if key != "path"})
            warnings += stray_volumes(objects, cluster, group, wanted)
            if wanted.autoscale and (down := [pod for pod in group.pods if is_struggling(objects.get("Pod", pod))]):
                warnings.append(f"Autoscaling cannot ask {', '.join(down)}. If a disk is full, raise {path}.size.")
    steps = plan_volumes(objects, cluster.name, volumes)
    waits = [step for step in steps if isinstance(step, AwaitCapacity)]
    stalled = [wait.pods[0] for wait in waits if _has_stalled(wait.claim, now)]
    # A member that a full disk has put in back-off should not have to sit that out. A rollout sees to that itself.
    growing = [] if Part.REPLSETS in only else [wait.pods[0] for wait in waits]
    failing = [pod for pod in growing if is_struggling(objects.get("Pod", pod))]
    restarts: list[Step] = []
    for component in cluster.replsets:
        for pod in filter(component.has, dict.fromkeys(stalled + failing)):
            leads = pod == current_primary(reports[component.name])
            writes = [Write("delete", "Pod", pod), stepping_down(component.name)]
            restarts.append(Expected(f"restart {pod}: its volume has grown", writes, restarts=1, elections=int(leads)))
    inputs = {
        "volumes": entries,
        "failing": failing,
        "may_restart": bool(restarts) or cluster.limits.plan_id is None,
    }
    return Growth([*unfinished, *steps, *restarts], inputs, warnings)


def _require_lasting_claims(objects: Objects, cluster: Cluster, group: Group, wanted: Storage) -> None:
    """A killed refill leaves a deleted claim under its pod."""
    for pod, claim in group_claims(objects, cluster.layout, group.statefulset).items():
        is_small = max(capacity(claim), requested(claim)) < to_bytes(wanted.size)
        if is_small and is_terminating(claim) and objects.get("Pod", pod):
            raise Refusal(
                f"Claim {name_of(claim)} is being deleted, so it cannot grow. If the other members are whole, put "
                f"{group.path}.storage.size back, {resync_advice(cluster.name, [pod])}, and then raise it again."
            )


def _has_stalled(claim: Json, now: datetime) -> bool:
    """Only an earlier attempt shows that a driver needs a restart; a StorageClass does not say."""
    since = dig(condition(claim, "FileSystemResizePending"), "lastTransitionTime")
    return bool(since and awaits_node(claim) and (now - datetime.fromisoformat(since)).total_seconds() > ONLINE_SECONDS)


def require_deployed_storage(objects: Objects, cluster: Cluster, group: Group) -> None:
    """A new claim is made from the StatefulSet's template, whatever the inventory says."""
    templates = dig(objects.get("StatefulSet", group.statefulset), "spec", "volumeClaimTemplates")
    if not (templates and (storage := group.storage)):
        return
    size, wanted = requested(templates[0]), to_bytes(storage.size)
    made = class_of(templates[0]) or default_class(objects) or storage.storage_class
    if storage.storage_class not in (None, made) or wanted > size or (wanted < size and not storage.autoscale):
        raise InputError(
            f"{group.path}.storage",
            f"a refilled member of {group.statefulset} would get {from_bytes(size)} of class {made or '(default)'}, "
            "which is not what this asks for. A resync cannot change that. Put the earlier values back, or deploy.",
        )
