"""Plans the key of encryption at rest. Once a volume may need it, it is never replaced, nor let go of."""

from __future__ import annotations

import base64
import hashlib
import re
import secrets

from ...._base.data import Json, annotation, dig
from ...._base.errors import InputError, Refusal
from ...._base.generated import generated
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.objects import Objects, ensure, require_secret
from ...._model.kubernetes.pods import component_pods
from ...._model.kubernetes.secrets import secret, secret_value
from ...._model.record import Record, read_record
from ...._model.reports import Report, Reports
from ...._model.spec import KeySource
from ...._model.steps import Step
from ...._model.unfinished import EncryptionChange
from ..manifests import KEY_COPY, KEY_VOLUME
from ..spec import encrypts_by_configuration

_PATH = "mongodb_encryption"
_OTHER_KEY = "Volumes keep the key that they began with. To change it, restore a backup into a new cluster."


def plan_key(objects: Objects, cluster: Cluster, everyone: Reports, reads_secrets: bool = True) -> list[Step]:
    """It comes before any pod is given the key, and notes that the members are to be refilled."""
    record, wanted = read_record(objects, cluster), cluster.encryption
    change = record.find(EncryptionChange)
    if encrypts_by_configuration(cluster):
        return record.end(
            "record that configuration decides on encryption", change, encryption=None, key_fingerprint=""
        )
    if not (source := wanted or record.encryption):
        return []
    bound = record.encryption if _may_be_in_use(objects, cluster, record, everyone) else None
    if bound and bound.vault_path != source.vault_path:
        was = f"under {bound.vault_path} in Vault" if bound.vault_path else "in a Secret"
        raise InputError(_PATH, f"the key of the cluster's volumes is {was}. {_OTHER_KEY}")
    steps, fingerprint = (
        _key_steps(objects, cluster, source, bool(bound)) if reads_secrets else ([], record.key_fingerprint)
    )
    if bound and record.key_fingerprint not in ("", fingerprint):
        raise InputError(_PATH, f"Secret {source.secret} has another key than the cluster's volumes. {_OTHER_KEY}")
    facts = {"encryption": source, "key_fingerprint": fingerprint}
    if change or not wanted or (_claims(objects, cluster) and not record.encryption):
        phase = "on" if wanted else "off"
        text = f"record that encryption at rest is being turned {phase}"
        return steps + record.enter(text, EncryptionChange(phase), **facts)
    return steps + record.note("record the key of the volumes", **facts)


def require_key_kept(objects: Objects, cluster: Cluster, moving: bool = False) -> None:
    """Before any pod is stopped. With `moving`, they are about to be given the Secret that the inventory names."""
    record = read_record(objects, cluster)
    source = (cluster.encryption if moving else None) or record.encryption
    holders = [
        name
        for one in cluster.components
        for name, pod in component_pods(objects, cluster, one).items()
        if _mounts_key(pod)
    ]
    if not (source and holders and record.key_fingerprint and objects.may_read("Secret", source.secret)):
        return
    sources = {source, record.encryption or source} if moving else {source}
    held = {_fingerprint(secret_value(objects.get("Secret", one.secret), one.key).strip()) for one in sources}
    if record.key_fingerprint not in held:
        raise Refusal(
            f"Secret {source.secret} is missing, or has another key than the volumes. A member that stops now loses "
            f"its data, so take a backup. Then restore the Secret: {holders[0]} has the key in {KEY_COPY}."
        )


def _key_steps(objects: Objects, cluster: Cluster, source: KeySource, bound: bool) -> tuple[list[Step], str]:
    """And the key's fingerprint, which Vault's do not have."""
    if source.generated and not secret_value(objects.get("Secret", source.secret), source.key):
        if _claims(objects, cluster) and (bound or _may_have_unrecorded_key(objects, cluster)):
            raise Refusal(
                f"There is no Secret {source.secret}, and a new key is never generated over data that may need "
                "another. Restore it, or name the Secret that has the key as mongodb_encryption.key_secret_ref."
            )
        key = generated(base64.b64encode(secrets.token_bytes(32)).decode(), "a new key")
        wanted = secret(cluster, source.secret, {source.key: key}) | {"immutable": True}
        return [*ensure(objects, cluster.name, wanted)], generated(_fingerprint(key), "its fingerprint")
    held = secret_value(require_secret(objects, source.secret, (source.key,), _PATH), source.key).strip()
    if source.ca_secret:
        require_secret(objects, source.ca_secret, (source.ca_key,), f"{_PATH}.vault.ca_secret_ref")
    if source.vault_server:
        return [], ""
    if not re.fullmatch(r"[A-Za-z0-9+/]{43}=", held):
        raise InputError(
            _PATH,
            f"{source.key} of Secret {source.secret} is not 32 bytes in base64, as `openssl rand -base64 32` prints.",
        )
    return [], _fingerprint(held)


def _fingerprint(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def _claims(objects: Objects, cluster: Cluster) -> dict[str, Json]:
    return {pod: claim for component in cluster.components for pod, claim in claims_of(objects, component).items()}


def _mounts_key(template: Json | None) -> bool:
    """Of a pod too."""
    return any(volume["name"] == KEY_VOLUME for volume in dig(template, "spec", "volumes", default=[]))


def _may_be_in_use(objects: Objects, cluster: Cluster, record: Record, everyone: Reports) -> bool:
    """While it is not, as after a first attempt that failed, a wrong key or path can be corrected."""
    if record.set_id(cluster.home) and not record.find(EncryptionChange):
        return True
    arbiters = {pod for one in cluster.replsets for pod, config in one.configs.items() if config.arbiter}
    for pod, claim in _claims(objects, cluster).items():
        encrypted = everyone.get(pod, Report()).encrypted
        if encrypted is None and annotation(claim, meta.SET_ID) and pod not in arbiters:
            return True
        if encrypted and _mounts_key(objects.get("Pod", pod)):
            return True
    return False


def _may_have_unrecorded_key(objects: Objects, cluster: Cluster) -> bool:
    """Where the record has been lost, or the key came from `configuration`."""
    record = read_record(objects, cluster)
    templates = [live["spec"]["template"] for live in objects.owned("StatefulSet", cluster.name)]
    files = [dig(live, "data", "mongod.conf", default="") for live in objects.owned("ConfigMap", cluster.name)]
    configured = any("enableEncryption: true" in text for text in files)
    return configured or not record.set_id(cluster.home) or (not record.encryption and any(map(_mounts_key, templates)))
