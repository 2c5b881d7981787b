"""The container that does backups: PBM's agent beside a member, and the base of the backup Jobs."""

from __future__ import annotations

from urllib.parse import urlencode

from ...._base.data import Json, digest, without_nulls
from ...._model.cluster import Cluster
from ...._model.kubernetes.container import Mount, container, mounts_of, volumes_of
from ...._model.spec import BACKUP_USER, Backup, Component, Group
from ...hooks.manifests import HOOK_DIR, config_map_name
from .scripts import ACCESS_DIR, AGENT, SCRIPTS_DIR, VOLUME_DIR

AGENT_CONTAINER = "backup-agent"
OWN_VOLUME = "backup-data"


def agent_files(group: Group) -> Json:
    """Apart from the Jobs' script, so that an edit of that one restarts no member."""
    return {"name": f"{group.statefulset}-agent-{digest(AGENT)}", "data": {"agent.sh": AGENT}}


def agent_sidecar(cluster: Cluster, backup: Backup, component: Component, group: Group) -> tuple[Json, list[Json]]:
    command = ["bash", f"{SCRIPTS_DIR}/agent.sh", component.address("$(POD_NAME)")]
    env: dict[str, Json] = {"POD_NAME": {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}}
    env["LOG_LEVEL"] = {"value": "I"}
    mounts = [(OWN_VOLUME, VOLUME_DIR, backup.store.settings)] if backup.store.is_volume else []
    return backup_container(cluster, backup, agent_files(group)["name"], command, env, mounts, hooked=True)


def backup_container(
    cluster: Cluster,
    backup: Backup,
    scripts: str,
    command: list[str],
    env: dict[str, Json],
    mounts: list[Mount],
    hooked: bool,
    as_member: bool = False,
) -> tuple[Json, list[Json]]:
    """With its volumes. `as_member` logs in with the keyfile, which no restored user can lock out."""
    options = {"authSource": "local" if as_member else "admin"}
    options |= {"tls": "true", "tlsCAFile": f"{ACCESS_DIR}/ca.crt"} if cluster.tls.enabled else {}
    ours = {"MONGODB_USER": "__system" if as_member else BACKUP_USER, "MONGODB_OPTIONS": urlencode(options, safe="/")}
    ours |= {"SSL_CERT_DIR": f"/etc/ssl/certs:{ACCESS_DIR}/storage"} if backup.store.ca_secret else {}
    mounts = [
        ("backup-scripts", SCRIPTS_DIR, {"configMap": {"name": scripts}}),
        ("backup-access", ACCESS_DIR, _access(cluster, backup, as_member)),
        ("backup-tmp", "/tmp", {"emptyDir": {}}),
        *mounts,
    ]
    if hooked and (hook := config_map_name(backup.hook)):
        ours["HOOK_SECONDS"] = str(backup.hook.timeout)
        mounts.append(("backup-hook", HOOK_DIR, {"configMap": {"name": hook, "defaultMode": 0o555, "optional": True}}))
    env = env | {name: {"value": value} for name, value in ours.items()}
    made = container(AGENT_CONTAINER, backup_image(cluster, backup), command, env, backup.container)
    return without_nulls(made | {"volumeMounts": mounts_of(mounts, writable=OWN_VOLUME)}), volumes_of(mounts)


def _access(cluster: Cluster, backup: Backup, as_member: bool) -> Json:
    """Optional, so that a Secret that only backups need never keeps a member from starting."""
    files = [
        (cluster.keyfile_secret, cluster.layout.keyfile_key, "password")
        if as_member
        else (cluster.backup_secret, "password", "password")
    ]
    files += [(cluster.tls_secret, "ca.crt", "ca.crt")] if cluster.tls.enabled else []
    files += [(backup.store.ca_secret, "ca.crt", "storage/ca.crt")] if backup.store.ca_secret else []
    sources = [
        {"secret": {"name": name, "optional": True, "items": [{"key": key, "path": path}]}} for name, key, path in files
    ]
    return {"projected": {"sources": sources}}


def backup_image(cluster: Cluster, backup: Backup) -> str:
    return backup.image or backup.engine.default_image(cluster)
