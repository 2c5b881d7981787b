"""Plans the volume that backups go to. PBM's agents mount it, so it is proven before any member depends on it."""

from __future__ import annotations

from dataclasses import dataclass

from ...._base.data import Json, dig
from ...._base.errors import InputError
from ...._base.quantity import from_bytes
from ...._model.cluster import Cluster
from ...._model.component import Group
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import requested
from ...._model.kubernetes.classes import require_class
from ...._model.kubernetes.compare import differences
from ...._model.kubernetes.objects import Objects, creation, ensure
from ...._model.kubernetes.pods import component_pods
from ...._model.rights import JOBS
from ...._model.spec import Store
from ...._model.steps import Apply, Step
from ...volumes.plan.unbound import is_replaceable, plan_replacement
from ..manifests.agent import OWN_VOLUME

_CLAIM = "PersistentVolumeClaim"


@dataclass(frozen=True)
class ProveVolume(Step):
    """A Job mounts it, which also binds a claim that waits for its first consumer."""

    source: Json
    rights = JOBS


def plan_backup_volume(objects: Objects, cluster: Cluster) -> list[Step]:
    backup = cluster.backup
    if backup is None or not backup.store.is_volume:
        return []
    store = backup.store
    steps = _plan_claim(objects, cluster, store)
    if not backup.engine.has_agents:
        return steps
    bound = not store.claim_name or dig(objects.get(_CLAIM, store.claim_name), "status", "phase") == "Bound"
    if (mounted := _is_mounted(objects, cluster, store)) and bound:
        return steps
    _require_one_node(objects, cluster, store)
    text = f"check that a pod can write to {f'claim {store.claim_name}' if store.claim_name else 'the backup volume'}"
    return [*steps, *([] if mounted else _plan_account(objects, cluster)), ProveVolume(text, store.settings)]


def _plan_claim(objects: Objects, cluster: Cluster, store: Store) -> list[Step]:
    if store.claim is None:
        return []
    name = store.claim_name
    wanted, live = meta.resource(_CLAIM, name, meta.backup_labels(cluster), spec=store.claim), objects.get(_CLAIM, name)
    dropped = plan_replacement(objects, live, wanted) if live and is_replaceable(live, cluster.name) else []
    if live is None or dropped:
        require_class(objects, store.claim.get("storageClassName"), f"{store.path}.class")
        return [*dropped, creation(wanted)]
    if requested(wanted) < requested(live):
        raise InputError(f"{store.path}.size", f"claim {name} has {from_bytes(requested(live))} and cannot shrink.")
    if (modes := live["spec"]["accessModes"]) != store.claim["accessModes"]:
        raise InputError(
            store.path,
            f"claim {name} is {modes[0]} and cannot become {store.claim['accessModes'][0]}. "
            f"Name another claim, or set access_mode: {modes[0]} if all the pods that mount it share a node.",
        )
    return [*ensure(objects, cluster.name, wanted)]


def _is_mounted(objects: Objects, cluster: Cluster, store: Store) -> bool:
    wanted: Json = {"volumes": [{"name": OWN_VOLUME, **store.settings}]}
    return any(
        not differences(wanted, live["spec"]["template"]["spec"]) for live in objects.owned("StatefulSet", cluster.name)
    )


def _require_one_node(objects: Objects, cluster: Cluster, store: Store) -> None:
    if not cluster.existing.backups_on_one_node or cluster.allow_unsafe:
        return
    groups = [
        (component, group) for component in cluster.replsets for group in component.groups if cluster.has_agent(group)
    ]
    running = [
        component_pods(objects, cluster, component).get(name) for component, group in groups for name in group.pods
    ]
    nodes = {dig(pod, "spec", "nodeName") for pod in running} - {None}
    if len(nodes) > 1 or any(_will_spread(objects, group, bool(nodes)) for _component, group in groups):
        raise InputError(
            store.path,
            f"every member would mount claim {store.claim_name}, which serves one node at a time, and the members "
            "are to run on several. Use a ReadWriteMany volume, object storage such as s3, or the engine mongodump.",
        )


def _will_spread(objects: Objects, group: Group, placed: bool) -> bool:
    if group.size < 2 or group.pod.get("anti_affinity") == "required":
        return group.size > 1
    if placed or "affinity" in group.pod:
        return False
    return len(objects.select_if_allowed("Node", group.pod.get("node_selector")) or []) > 1


def _plan_account(objects: Objects, cluster: Cluster) -> list[Apply]:
    """The Job runs under the members' account, which a first deploy has yet to make."""
    if "service_account_name" in cluster.home.groups[0].pod or objects.get("ServiceAccount", cluster.plain_name):
        return []
    return [creation(meta.resource("ServiceAccount", cluster.plain_name, meta.cluster_labels(cluster)))]
