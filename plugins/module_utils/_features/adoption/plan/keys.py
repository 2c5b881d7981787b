"""Where the keyfile, the certificates and the encryption key that the servers have now will come from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from ...._base.data import Json, annotation, name_of
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.secrets import secret_value
from ...tls.manifests.certificates import KeyPair, defect, fingerprints, is_signed, server_names_of
from ...tls.manifests.subjects import membership, subject_of
from ...tls.plan.certificates import Material
from .sighting import CA, CLUSTER_CA, ENCRYPTION_KEY, PRESENTED, SERVED, pair_in
from .survey import Survey

_ISSUED = "cert-manager.io/certificate-name"


@dataclass(repr=False)
class Keys:
    variables: Json = field(default_factory=dict)
    copies: dict[str, Material] = field(default_factory=dict)  # The Secrets to make, by name.
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def find_keys(objects: Objects, survey: Survey, cluster: Cluster, now: datetime) -> Keys:
    """Of `cluster`, only the name counts."""
    secrets = [live for live in objects.select("Secret") if not meta.is_owned(live, cluster.name)]
    keys, first = Keys(), survey.first
    keys.variables["tls"] = {"mode": first.tls_mode} | ({"member_auth": "x509"} if first.auth_mode == "x509" else {})
    if first.tls_mode != "disabled":
        _find_certificates(keys, secrets, survey, cluster, now)
    if first.setting("security.enableEncryption") == "True":
        _find_encryption_key(keys, secrets, survey)
    return keys


def _holder(secrets: list[Json], fits: Callable[[str], bool]) -> tuple[Json, str] | None:
    found = ((live, key) for live in secrets for key in live.get("data", {}) if fits(secret_value(live, key)))
    return next(found, None)


def _find_certificates(keys: Keys, secrets: list[Json], survey: Survey, cluster: Cluster, now: datetime) -> None:
    first, tls = survey.first, keys.variables["tls"]
    served = Material(pair_in(first.files.get(SERVED, "")), first.files.get(CA, ""))
    if not (fingerprints(served.pair.certificate) and fingerprints(served.trust)):
        keys.obstacles.append(f"{first.name} has TLS and no {CA}. Give the servers one first.")
        return
    if first.requires_certificate and first.tls_mode == "requireTLS":
        tls["client_certificates"] = "required"
    elif first.requires_certificate:
        keys.notes.append(f"With {first.tls_mode}, a client that uses TLS will no longer need a certificate.")

    def secret_with(material: Material, copy: str) -> str:
        def prints(one: Material) -> tuple[list[str], set[str]]:
            return fingerprints(one.pair.certificate)[:1], set(fingerprints(one.trust))

        if same := [name_of(live) for live in secrets if prints(Material.of(live)) == prints(material)]:
            return same[0]
        keys.copies[copy] = material
        keys.notes.append(f"The certificate is copied to Secret {copy}. From then on, renew it there.")
        return copy

    shared = len({pair_in(server.files.get(SERVED, "")).certificate for server in survey.servers}) == 1
    if problem := defect(served.pair, served.trust, survey.hostnames, now) if shared else "each server has its own":
        if not _find_ca(keys, secrets, survey, cluster, served, now):
            keys.obstacles.append(
                f"The servers' certificate cannot be kept: {problem}. First give them all one that is valid for every "
                "member, by a wildcard. With a keyfile, it is also enough that a Secret has the key of their CA."
            )
        return
    tls["secret_name"] = secret_with(served, cluster.tls_adopted[0])
    presented = Material(
        pair_in(first.files.get(PRESENTED, first.files[SERVED])), first.files.get(CLUSTER_CA, served.trust)
    )
    subjects = [membership(subject_of(one.pair.certificate)) for one in (served, presented)]
    if set(fingerprints(presented.trust)) != set(fingerprints(served.trust)) or subjects[0] != subjects[1]:
        tls["cluster_secret_name"] = secret_with(presented, cluster.tls_adopted[1])
    if any(annotation(live, _ISSUED) for live in secrets if name_of(live) == tls["secret_name"]):
        if "cluster_secret_name" in tls:
            keys.notes.append("Whenever cert-manager renews a certificate, run deploy and then restart.")
        else:
            tls["auto_reload"] = True


def _find_ca(
    keys: Keys, secrets: list[Json], survey: Survey, cluster: Cluster, served: Material, now: datetime
) -> bool:
    """They then get a certificate of ours, from the CA that they know."""

    def is_its_key(text: str) -> bool:
        key = pair_in(text).key
        return bool(key) and not defect(KeyPair(served.trust, key), served.trust, [], now, serving=False)

    found = _holder(secrets, is_its_key) if is_signed(served.pair.certificate, served.trust) else None
    if not found or survey.first.auth_mode == "x509":
        return False
    keys.copies[cluster.ca_secret] = Material(KeyPair(served.trust, pair_in(secret_value(*found)).key), served.trust)
    pods = {server.name for server in survey.servers}
    names = {name for server in survey.servers for name in server_names_of(pair_in(server.files[SERVED]).certificate)}
    keys.variables["tls"]["extra_names"] = sorted(name for name in names - {"localhost"} if name not in pods)
    keys.notes.append(f"The servers get one new certificate, from the CA in Secret {name_of(found[0])}.")
    return True


def _find_encryption_key(keys: Keys, secrets: list[Json], survey: Survey) -> None:
    key = survey.first.files.get(ENCRYPTION_KEY, "").strip()
    if survey.is_standalone or not key:
        keys.obstacles.append(
            "Encrypted data can be adopted only in a replica set whose key is in a Secret, and not in Vault or KMIP. "
            "Restore a backup into a new cluster."
        )
    elif found := _holder(secrets, lambda text: text.strip() == key):
        keys.variables["encryption"] = {"key_secret_ref": {"name": name_of(found[0]), "key": found[1]}}
    else:
        keys.obstacles.append(
            f"No Secret holds the encryption key that {survey.first.name} has in "
            f"{survey.first.setting(ENCRYPTION_KEY)}. Put it in one now, before any pod restarts."
        )
