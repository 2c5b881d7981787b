"""A member group, as entries for the general modules' lists."""

from __future__ import annotations

from collections.abc import Mapping

from .._data import Json, without_nulls
from .._spec.model import CLAIM_TEMPLATE, Cluster, Group, Hook, Storage, Unit
from . import meta
from .agent import agent_files, has_agent
from .files import group_files
from .pod import pod_template


def group_labels(cluster: Cluster, unit: Unit, group: Group) -> dict[str, str]:
    return meta.cluster_labels(cluster) | meta.group_selector(cluster, unit, group)


def hook_entry(hook: Hook) -> Json:
    source = {"config_map_ref": {"name": hook.reference}} if hook.reference else {"script": hook.script}
    return {"name": hook.name, "labels": hook.labels, **source}


def volume_entry(group: Group, storage: Storage) -> Json:
    return {
        "statefulset": group.statefulset,
        "claim_template": CLAIM_TEMPLATE,
        "size": storage.size,
        "storage_class": storage.storage_class,
    }


def config_maps(cluster: Cluster, unit: Unit, group: Group) -> list[Json]:
    return [group_files(cluster, unit, group), *([agent_files(group)] if has_agent(cluster, group) else [])]


def statefulset_entry(
    cluster: Cluster, unit: Unit, group: Group, replicas: int, digests: Mapping[str, str | None]
) -> Json:
    files = group_files(cluster, unit, group)
    selector = meta.unit_selector(cluster, unit)
    spec = {
        "replicas": replicas,
        "serviceName": unit.service,
        "selector": {"matchLabels": meta.group_selector(cluster, unit, group)},
        # No member is ready before the set is initiated, so none may wait for another.
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "template": pod_template(cluster, unit, group, files["name"], digests),
    }
    if group.storage:
        spec["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": "Retain", "whenScaled": "Retain"}
        spec["volumeClaimTemplates"] = [_claim_template(cluster, group.storage)]
    service = {
        "selector": selector,
        "publishNotReadyAddresses": True,
        "ports": [{"name": "mongodb", "port": unit.port, "appProtocol": "mongo"}],
    }
    return {
        "name": group.statefulset,
        "labels": group.pod.get("labels", {}) | group_labels(cluster, unit, group),
        "spec": spec,
        "hold_replicas": True,
        "service": {"labels": meta.cluster_labels(cluster) | selector, "spec": service},
        "service_account": {
            "create": "service_account_name" not in group.pod,
            "labels": meta.cluster_labels(cluster),
        },
        "config_maps": config_maps(cluster, unit, group),
    }


def _claim_template(cluster: Cluster, storage: Storage) -> Json:
    labels = {key: value for key, value in meta.cluster_labels(cluster).items() if key not in cluster.labels}
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage.storage_class,
        "resources": {"requests": {"storage": storage.size}},
    }
    return {"metadata": {"name": CLAIM_TEMPLATE, "labels": labels}, "spec": without_nulls(spec)}
