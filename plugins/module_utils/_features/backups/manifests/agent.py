"""The container that does backups: PBM's agent beside a member, and the base of the backup Jobs."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import urlencode

from ...._base.data import Json, digest, without_nulls
from ...._model.cluster import Cluster
from ...._model.component import Component, Group
from ...._model.kubernetes.container import Mount, container, mounts_of, volumes_of
from ...._model.spec import BACKUP_USER, EXTERNAL, Backup
from ...hooks.manifests import HOOK_DIR, config_map_name
from .scripts import ACCESS_DIR, AGENT, SCRIPTS_DIR, VOLUME_DIR

AGENT_CONTAINER = "backup-agent"
OWN_VOLUME = "backup-data"


@dataclass(frozen=True)
class JobLogin:
    user: str
    source: str
    secret: str
    key: str
    tls: bool
    optional: bool = True  # So that a Secret that only backups need never keeps a member from starting.
    certificate: str = ""  # The Secret whose certificate it presents.

    @classmethod
    def by_password(cls, cluster: Cluster, user: str, source: str, secret: str, key: str = "password") -> JobLogin:
        certificate = cluster.members_secret if cluster.tls.requires_client_certificates else ""
        return cls(user, source, secret, key, cluster.tls.enabled, certificate=certificate)

    @classmethod
    def of_backups(cls, cluster: Cluster) -> JobLogin:
        return cls.by_password(cluster, BACKUP_USER, "admin", cluster.backup_secret)

    @classmethod
    def of_member(cls, cluster: Cluster) -> JobLogin:
        """No restored user can lock a member's own login out."""
        if cluster.sends_x509:
            return cls("", EXTERNAL, "", "", tls=True, certificate=cluster.members_secret)
        return cls.by_password(cluster, "__system", "local", cluster.keyfile_secret, cluster.layout.keyfile_key)

    @property
    def options(self) -> str:
        options = {"authSource": self.source} | ({} if self.user else {"authMechanism": "MONGODB-X509"})
        options |= {"tls": "true", "tlsCAFile": f"{ACCESS_DIR}/ca.crt"} if self.tls else {}
        if self.certificate:
            options |= {"tlsCertificateFile": f"{ACCESS_DIR}/tls.crt", "tlsPrivateKeyFile": f"{ACCESS_DIR}/tls.key"}
        return urlencode(options, safe="/")

    def volume(self, cluster: Cluster, storage_ca: str = "") -> Json:
        files = [(self.secret, self.key, "password")] if self.user else []
        files += [(cluster.tls_secret, "ca.crt", "ca.crt")] if self.tls else []
        files += [(self.certificate, key, key) for key in ("tls.crt", "tls.key") if self.certificate]
        files += [(storage_ca, "ca.crt", "storage/ca.crt")] if storage_ca else []
        sources = [
            {"secret": {"name": name, "optional": self.optional, "items": [{"key": key, "path": path}]}}
            for name, key, path in files
        ]
        return {"projected": {"sources": sources}}


def agent_files(cluster: Cluster, group: Group) -> Json:
    """Apart from the Jobs' script, so that an edit of that one restarts no member."""
    script = AGENT.replace("{password,", "{password,tls.crt,") if cluster.tls.requires_client_certificates else AGENT
    return {"name": f"{group.statefulset}-agent-{digest(script)}", "data": {"agent.sh": script}}


def agent_sidecar(cluster: Cluster, backup: Backup, component: Component, group: Group) -> tuple[Json, list[Json]]:
    domain = component.domain_of(group.statefulset)
    command = ["bash", f"{SCRIPTS_DIR}/agent.sh", f"$(POD_NAME).{domain}:{component.port}"]
    env: dict[str, Json] = {"POD_NAME": {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}}
    env["LOG_LEVEL"] = {"value": "I"}
    mounts = [(OWN_VOLUME, VOLUME_DIR, backup.store.settings)] if backup.store.is_volume else []
    scripts = {"configMap": {"name": agent_files(cluster, group)["name"]}}
    return backup_container(cluster, backup, scripts, command, env, mounts, JobLogin.of_backups(cluster), hooked=True)


def backup_container(
    cluster: Cluster,
    backup: Backup,
    scripts: Json,
    command: list[str],
    env: dict[str, Json],
    mounts: list[Mount],
    login: JobLogin,
    hooked: bool = False,
) -> tuple[Json, list[Json]]:
    """With its volumes."""
    ours = {"MONGODB_USER": login.user, "MONGODB_OPTIONS": login.options}
    ours |= {"SSL_CERT_DIR": f"/etc/ssl/certs:{ACCESS_DIR}/storage"} if backup.store.ca_secret else {}
    mounts = [
        ("backup-scripts", SCRIPTS_DIR, scripts),
        ("backup-access", ACCESS_DIR, login.volume(cluster, backup.store.ca_secret)),
        ("backup-tmp", "/tmp", {"emptyDir": {}}),
        *mounts,
    ]
    if hooked and (hook := config_map_name(backup.hook)):
        ours["HOOK_SECONDS"] = str(backup.hook.timeout)
        mounts.append(("backup-hook", HOOK_DIR, {"configMap": {"name": hook, "defaultMode": 0o555, "optional": True}}))
    env = env | {name: {"value": value} for name, value in ours.items()}
    made = container(AGENT_CONTAINER, backup_image(cluster, backup), command, env, backup.container)
    return without_nulls(made | {"volumeMounts": mounts_of(mounts, writable=OWN_VOLUME)}), volumes_of(mounts)


def backup_image(cluster: Cluster, backup: Backup) -> str:
    return backup.image or backup.engine.default_image(cluster)
