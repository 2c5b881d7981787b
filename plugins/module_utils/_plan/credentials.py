"""Plans a cluster's keyfile, certificates and passwords. None is ever replaced."""

from __future__ import annotations

import base64
import secrets
from datetime import datetime

from .._data import Json, name_of
from .._errors import InputError, Refusal
from .._manifests import certificates, meta
from .._manifests.certificates import KeyPair
from .._manifests.secrets import KEYFILE_KEY, connection_secret, secret, secret_value
from .._spec.model import Cluster
from .claims import claims_of
from .objects import Objects, ensure, require_owned
from .steps import Step

CONNECTION_USERS = ("admin", "monitor")


def plan_credentials(objects: Objects, cluster: Cluster, now: datetime) -> list[Step]:
    def kept(name: str, key: str, fresh: str) -> str:
        return secret_value(_existing(objects, cluster, name, key), key) or fresh

    key = kept(cluster.keyfile_secret, KEYFILE_KEY, base64.b64encode(secrets.token_bytes(96)).decode())
    tls, authority = _tls(objects, cluster, now)
    wanted = [secret(cluster, cluster.keyfile_secret, {KEYFILE_KEY: key}), *tls]
    for user in CONNECTION_USERS:
        password = kept(cluster.connection_secret(user), "password", secrets.token_hex(24))
        wanted.append(connection_secret(cluster, user, password, authority))
    if cluster.sharded:
        password = kept(cluster.manager_secret, "password", secrets.token_hex(24))
        wanted.append(secret(cluster, cluster.manager_secret, {"password": password}))
    return [step for item in wanted for step in ensure(objects, cluster.name, item)]


def _existing(objects: Objects, cluster: Cluster, name: str, key: str) -> Json | None:
    """None only where it is safe to generate the value."""
    live = objects.get("Secret", name)
    if live:
        require_owned(live, cluster.name)
    if secret_value(live, key):
        return live
    holders = [claim for unit in cluster.units for claim in claims_of(objects, unit).values()]
    holders += objects.owned("StatefulSet", cluster.name)
    if holders:
        labels = ", ".join(f"{label}={value}" for label, value in meta.owner_labels(cluster.name).items())
        raise Refusal(
            f"Secret {name} is missing or lacks the key {key}, but {holders[0]['kind']} {name_of(holders[0])} "
            "exists, and new credentials are never generated over existing data. "
            f"Restore the Secret, with the labels {labels}."
        )
    return None


def _pair(live: Json | None) -> KeyPair:
    return KeyPair(secret_value(live, "tls.crt"), secret_value(live, "tls.key"))


def _tls(objects: Objects, cluster: Cluster, now: datetime) -> tuple[list[Json], str]:
    """The Secrets that we want, and the authority that clients should trust."""
    if not cluster.tls.enabled:
        return [], ""
    served = objects.get("Secret", cluster.tls_secret)
    if cluster.tls.secret_name:
        return [], _users_authority(objects, cluster, served, now)
    live = _existing(objects, cluster, cluster.ca_secret, "tls.key")
    authority = _pair(live) if live else certificates.new_authority(cluster, now)
    server = _pair(served)
    if certificates.defect(server, authority.certificate, certificates.server_names(cluster), now):
        server = certificates.new_server_pair(cluster, authority, now)
    wanted = [
        secret(
            cluster,
            name,
            {"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": authority.certificate},
            "kubernetes.io/tls",
        )
        for name, pair in ((cluster.ca_secret, authority), (cluster.tls_secret, server))
    ]
    return wanted, authority.certificate


def _users_authority(objects: Objects, cluster: Cluster, live: Json | None, now: datetime) -> str:
    path, name = "mongodb_tls.secret_name", cluster.tls_secret
    if live is None:
        raise InputError(path, f"there is no Secret {name} in namespace {cluster.namespace}. Create it first.")
    for key in ("tls.crt", "tls.key", "ca.crt"):
        if not secret_value(live, key):
            raise InputError(path, f"Secret {name} has no key {key}.")
    authority = secret_value(live, "ca.crt")
    names = [unit.hostname(pod) for unit in cluster.present for group in unit.groups for pod in group.pods]
    if defect := certificates.defect(_pair(live), authority, names, now):
        raise InputError(path, f"the certificate in Secret {name} cannot be used: {defect}.")
    trusted = secret_value(objects.get("Secret", cluster.connection_secret("admin")), "ca.crt")
    if trusted and objects.owned("StatefulSet", cluster.name) and certificates.defect(_pair(live), trusted, [], now):
        raise InputError(
            path,
            f"the certificate in Secret {name} is from another authority than members and clients trust, and this "
            "release cannot change that. Put one from the earlier authority back before a pod restarts.",
        )
    return authority
