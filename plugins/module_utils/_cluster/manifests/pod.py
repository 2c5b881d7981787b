"""A group's pod template."""

from __future__ import annotations

import json
from collections.abc import Mapping

from ..._base.data import Json, dig, digest, without_nulls
from ..._base.errors import InputError
from ..._features.backups.manifests.agent import agent_sidecar
from ..._features.encryption.manifests import key_mount, key_source
from ..._features.hooks.manifests import HOOK_DIR, config_map_name
from ..._features.members.manifests import scripts
from ..._features.members.manifests.fence import fenced
from ..._features.members.manifests.files import awaits_witness, group_files, guards_data
from ..._features.members.manifests.passwords import passwords_mount, passwords_secret
from ..._features.monitoring.manifests import exporter_sidecar, has_exporter
from ..._features.settings.manifests import settings_mount
from ..._features.tls.manifests.reloading import reloader_sidecar, renewed_mount
from ..._model.cluster import Cluster
from ..._model.component import Component, Group, Kind
from ..._model.kubernetes import meta
from ..._model.kubernetes.compare import canonical
from ..._model.kubernetes.container import Mount, container, mounts_of, pod_security, volumes_of
from ..._model.kubernetes.placement import affinity
from ..._model.kubernetes.pods import CLUSTER_TLS_VOLUME
from ..._model.layout import DEFAULT_LAYOUT
from ..._model.record import WITNESSES
from ..._model.unfinished import ADOPTION_KEY

_PASSED_ON = {
    "node_selector": "nodeSelector",
    "tolerations": "tolerations",
    "topology_spread_constraints": "topologySpreadConstraints",
    "priority_class_name": "priorityClassName",
    "runtime_class_name": "runtimeClassName",
    "scheduler_name": "schedulerName",
    "host_aliases": "hostAliases",
    "init_containers": "initContainers",
}
_FOR_RELOADER = ("mongodb-files", "mongodb-private", "mongodb-tmp", "mongodb-tls", "mongodb-renewed")


def pod_template(
    cluster: Cluster, component: Component, group: Group, files: str, digests: Mapping[str, str | None]
) -> Json:
    """`files` names the group's ConfigMap; `digests` stand for the content of referenced hooks, by hook name."""
    options = group.pod
    ours = _mounts(cluster, component, group, files)
    volumes, mounts = _volumes(cluster, group, ours)
    containers, more_aspects = [_server(cluster, component, group, mounts)], {}
    if cluster.backup and cluster.has_agent(group):
        agent, its_volumes = agent_sidecar(cluster, cluster.backup, component, group)
        containers.append(agent)
        volumes += its_volumes
        more_aspects["backup agent"] = [canonical(agent), its_volumes, digests.get(cluster.backup.hook.name)]
    if cluster.monitoring and has_exporter(cluster, group):
        exporter, its_volumes = exporter_sidecar(cluster, cluster.monitoring, component, group)
        containers.append(exporter)
        volumes += its_volumes
        more_aspects["exporter"] = [canonical(exporter), its_volumes]
    if cluster.tls.auto_reload is not None:
        shared = [mount for mount in ours if mount[0] in _FOR_RELOADER]
        reloader, its_mounts = reloader_sidecar(cluster, component, cluster.tls.auto_reload, shared)
        containers.append(reloader)
        volumes += volumes_of(its_mounts)
        more_aspects["reloader of certificates"] = [canonical(reloader), cluster.tls.secret_name]
    if passwords := passwords_secret(cluster, group):
        more_aspects["passwords"] = [passwords]
    spec = {
        "serviceAccountName": options.get("service_account_name", cluster.plain_name),
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "imagePullSecrets": [{"name": name} for name in cluster.image_pull_secrets] or None,
        "terminationGracePeriodSeconds": options.get("termination_grace_period_seconds", group.quiesce_period + 120),
        "securityContext": pod_security(options),
        "affinity": affinity(cluster, component, group) or None,
        "containers": [*containers, *options.get("sidecars", [])],
        "volumes": volumes,
        **{field: options.get(option) for option, field in _PASSED_ON.items()},
    }
    spec = fenced(spec, cluster.fence(component), group.statefulset, cluster.layout)
    _reject_repeats(group, "sidecars", [*spec["containers"], *options.get("init_containers", [])], "name")
    _reject_repeats(group, "volumes", [*volumes, {"name": cluster.layout.claim_template}], "name")
    spec["volumes"] = [*volumes, *_data_volume(cluster, group)]
    _reject_repeats(group, "volume_mounts", mounts, "mountPath")
    # Lets a restart name its reason, and restarts pods when a referenced hook is edited.
    aspects = {
        "image": cluster.image,
        "hook": [config_map_name(group.hook), digests.get(group.hook.name)],
        # The same in every generation, though the scripts beside the configuration are not.
        "configuration": group_files(cluster.with_generation(group, 1), component, group)["name"],
        "certificate": cluster.tls.extra_names,
        "resources": canonical(without_nulls(options.get("resources", {}))),
        **more_aspects,
    }
    annotations = {
        "kubectl.kubernetes.io/default-container": group.container,
        **options.get("annotations", {}),
        meta.ASPECTS: json.dumps({aspect: digest(value) for aspect, value in aspects.items()}),
        **({meta.GENERATION: str(cluster.generation(group))} if cluster.generation(group) > 1 else {}),
        # A run must know these before it can connect.
        **({meta.CLUSTER_AUTH_MODE: cluster.cluster_auth_mode} if cluster.cluster_auth_mode != "keyFile" else {}),
        **({meta.CLIENT_CERTIFICATES: "required"} if cluster.tls.requires_client_certificates else {}),
    }
    labels = meta.cluster_labels(cluster) | cluster.layout.pod_labels
    labels |= cluster.layout.group_labels.get(group.statefulset, {}) | options.get("labels", {})
    labels |= meta.group_selector(cluster, component, group)
    return {"metadata": {"labels": labels, "annotations": annotations}, "spec": without_nulls(spec)}


def _server(cluster: Cluster, component: Component, group: Group, mounts: list[Json]) -> Json:
    memory = {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}
    command = ["bash", f"{scripts.FILES_DIR}/start.sh", group.container, *_start_flags(cluster, group)]
    probe = ["bash", f"{scripts.FILES_DIR}/ready.sh", str(component.port), "tls" if cluster.tls.enabled else "plain"]
    if cluster.generation(group) > 1:
        probe.append(f"{component.service_of(group.statefulset)}.{cluster.namespace}.svc.{cluster.cluster_domain}")
    return {
        **container(group.container, cluster.image, command, {"MONGODB_MEMORY_MB": {"valueFrom": memory}}, group.pod),
        "ports": [{"name": "mongodb", "containerPort": component.port}],
        # No liveness probe: it could not tell a hung member from one in recovery or initial sync.
        "readinessProbe": {
            "exec": {"command": probe},
            "periodSeconds": 10,
            "timeoutSeconds": 8,
            "failureThreshold": 2,
        },
        "volumeMounts": mounts,
    }


def _start_flags(cluster: Cluster, group: Group) -> list[str]:
    flags = ["--hook", str(group.hook.timeout)] if config_map_name(group.hook) else []
    if group.storage:
        engine = dig(group.configuration, "storage", "wiredTiger", "engineConfig", default={})
        if "cacheSizeGB" not in engine and "cacheSizePct" not in engine:
            flags.append("--fit-cache")
        if dig(cluster.configuration(group), "replication", "oplogSizeMB") is None:
            flags.append("--fit-oplog")
    return flags


def _mounts(cluster: Cluster, component: Component, group: Group, files: str) -> list[Mount]:
    keyfile: Json = {"secretName": cluster.keyfile_secret}
    if cluster.layout.keyfile_key != DEFAULT_LAYOUT.keyfile_key:
        keyfile["items"] = [{"key": cluster.layout.keyfile_key, "path": DEFAULT_LAYOUT.keyfile_key}]
    ours: list[Mount] = [
        ("mongodb-files", scripts.FILES_DIR, {"configMap": {"name": files}}),
        ("mongodb-keyfile", scripts.KEYFILE_DIR, {"secret": keyfile}),
        ("mongodb-private", scripts.PRIVATE_DIR, {"emptyDir": {"medium": "Memory"}}),
        ("mongodb-tmp", "/tmp", {"emptyDir": {}}),
    ]
    if cluster.generation(group) > 2:
        ours.append(settings_mount(cluster, group))
    if cluster.tls.enabled:
        ours.append(("mongodb-tls", scripts.TLS_DIR, {"secret": {"secretName": cluster.tls_secret}}))
    if name := cluster.tls.cluster_secret_name:
        ours.append((CLUSTER_TLS_VOLUME, scripts.CLUSTER_TLS_DIR, {"secret": {"secretName": name}}))
    if guards_data(cluster, group):
        source = {"name": cluster.record, "optional": True, "items": [{"key": ADOPTION_KEY, "path": ADOPTION_KEY}]}
        ours.append(("mongodb-adoption", scripts.ADOPTION_DIR, {"configMap": source}))
    if awaits_witness(cluster, group):
        items = [{"key": WITNESSES + component.name, "path": "addresses"}]
        source = {"name": cluster.record, "optional": True, "items": items}
        ours.append(("mongodb-witnesses", scripts.WITNESSES_DIR, {"configMap": source}))
    if hook := config_map_name(group.hook):
        ours.append(("mongodb-hook", HOOK_DIR, {"configMap": {"name": hook, "defaultMode": 0o555}}))
    if cluster.tls.auto_reload is not None:
        ours.append(renewed_mount(cluster))
    if key := key_source(cluster, group):
        ours.append(key_mount(key))
    if passwords := passwords_secret(cluster, group):
        ours.append(passwords_mount(passwords))
    return ours


def _volumes(cluster: Cluster, group: Group, ours: list[Mount]) -> tuple[list[Json], list[Json]]:
    volumes, mounts = volumes_of(ours), mounts_of(ours)
    if group.kind is not Kind.MONGOS:
        mounts.append(cluster.layout.data_mount)
    return volumes + group.pod.get("volumes", []), mounts + group.pod.get("volume_mounts", [])


def _data_volume(cluster: Cluster, group: Group) -> list[Json]:
    """Where no claim template gives one."""
    name = cluster.layout.claim_template
    if claim := cluster.layout.claims.get(group.pods[0]):
        return [{"name": name, "persistentVolumeClaim": {"claimName": claim}}]
    return [{"name": name, "emptyDir": {}}] if group.kind is Kind.ARBITER and not group.storage else []


def _reject_repeats(group: Group, option: str, entries: list[Json], key: str) -> None:
    seen = [entry.get(key) for entry in entries]
    for value in seen:
        if seen.count(value) > 1:
            raise InputError(f"{group.path}.{option}", f"the pod already has one with the {key} '{value}'.")
