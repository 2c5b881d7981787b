"""A member group, as entries for the general modules' lists."""

from __future__ import annotations

from collections.abc import Mapping

from ..._base.data import Json, dig, name_of, without_nulls
from ..._features.backups.manifests.agent import agent_files, backup_image
from ..._features.members.manifests.files import group_files
from ..._model.cluster import Cluster
from ..._model.component import Component, Group, Storage
from ..._model.kubernetes import meta
from .pod import pod_template


def group_labels(cluster: Cluster, component: Component, group: Group) -> dict[str, str]:
    return meta.cluster_labels(cluster) | meta.group_selector(cluster, component, group)


def config_maps(cluster: Cluster, component: Component, group: Group) -> list[Json]:
    return [
        group_files(cluster, component, group),
        *([agent_files(cluster, group)] if cluster.has_agent(group) else []),
    ]


def statefulset_entry(
    cluster: Cluster, component: Component, group: Group, replicas: int, digests: Mapping[str, str | None]
) -> Json:
    files = group_files(cluster, component, group)
    # Where groups have Services of their own, each leads to its group alone.
    alone = cluster.layout.services
    selector = meta.group_selector(cluster, component, group) if alone else meta.component_selector(cluster, component)
    spec = {
        "replicas": replicas,
        "serviceName": component.service_of(group.statefulset),
        "selector": {"matchLabels": meta.group_selector(cluster, component, group)},
        # No member is ready before the set is initiated, so none may wait for another.
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "template": pod_template(cluster, component, group, files["name"], digests),
    }
    if group.storage and group.pods[0] not in cluster.layout.claims:
        spec["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": "Retain", "whenScaled": "Retain"}
        spec["volumeClaimTemplates"] = [_claim_template(cluster, group.storage)]
    service = {
        "selector": selector,
        "publishNotReadyAddresses": True,
        "ports": [{"name": "mongodb", "port": component.port, "appProtocol": "mongo"}],
    }
    return {
        "name": group.statefulset,
        "labels": group.pod.get("labels", {}) | group_labels(cluster, component, group),
        "spec": spec,
        "hold_replicas": True,
        "service": {"labels": meta.cluster_labels(cluster) | selector, "spec": service}
        if component.is_headless
        else {"create": False},
        "service_account": {
            "create": "service_account_name" not in group.pod,
            "labels": meta.cluster_labels(cluster),
        },
        "config_maps": config_maps(cluster, component, group),
    }


def leaving_claims(entry: Json, live: Json | None) -> Json:
    """Only pvc_expansion can change a claim template, and it does so in its own time."""
    templates = dig(live or entry, "spec", "volumeClaimTemplates")
    named = [{"metadata": {"name": name_of(template)}} for template in templates or ()]
    return entry | {"spec": entry["spec"] | {"volumeClaimTemplates": named}} if named else entry


def _claim_template(cluster: Cluster, storage: Storage) -> Json:
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage.storage_class,
        "resources": {"requests": {"storage": storage.size}},
    }
    return {
        "metadata": {"name": cluster.layout.claim_template, "labels": meta.claim_labels(cluster)},
        "spec": without_nulls(spec),
    }


def images(cluster: Cluster) -> list[str]:
    found = [cluster.image, *(addon.active["image"] for addon in cluster.addons if addon.active)]
    if backup := cluster.backup:
        found.append(backup_image(cluster, backup))
    if cluster.monitoring:
        found.append(cluster.monitoring.image or cluster.default_image("mongodb_monitoring.image"))
    for group in (group for component in cluster.present for group in component.groups):
        found += [item.get("image") for key in ("sidecars", "init_containers") for item in group.pod.get(key, [])]
    return sorted(set(filter(None, found)))
