"""Plans the key of encryption at rest, and which members must be refilled to gain or lose encryption."""

from __future__ import annotations

import base64
import hashlib
import re
import secrets
from dataclasses import dataclass

from ..._base import values
from ..._base.errors import InputError, Refusal
from ..._base.generated import generated
from ..._model.cluster import Cluster
from ..._model.kubernetes.claims import claims_of
from ..._model.kubernetes.objects import Objects, ensure, require_secret
from ..._model.kubernetes.secrets import secret, secret_value
from ..._model.record import Record, read_record
from ..._model.reports import Report, Reports
from ..._model.rights import on
from ..._model.spec import Component, KeySource
from ..._model.steps import Expected, Step, Write
from ..._model.unfinished import EncryptionChange
from .manifests import KEY_VOLUME

_PATH = "mongodb_encryption"
_OTHER_KEY = "Volumes keep the key that they began with. To change it, restore a backup into a new cluster."


@dataclass(frozen=True)
class Refill(Expected):
    pass


def plan_key(objects: Objects, cluster: Cluster, reads_secrets: bool = True) -> list[Step]:
    """It comes before any pod is given the key, and notes that the members are to be refilled."""
    record, wanted = read_record(objects, cluster), cluster.encryption
    if not (source := wanted or record.encryption):
        return []
    if record.encryption and record.encryption.vault_path != source.vault_path:
        was = f"under {record.encryption.vault_path} in Vault" if record.encryption.vault_path else "in a Secret"
        raise InputError(_PATH, f"the key of the cluster's volumes is {was}. {_OTHER_KEY}")
    steps, fingerprint = _key_steps(objects, cluster, record, source) if reads_secrets else ([], record.key_fingerprint)
    if record.key_fingerprint not in ("", fingerprint):
        raise InputError(_PATH, f"Secret {source.secret} has another key than the cluster's volumes. {_OTHER_KEY}")
    text, facts = "record the key of the volumes", {"encryption": source, "key_fingerprint": fingerprint}
    change, has_data = record.find(EncryptionChange), any(claims_of(objects, one) for one in cluster.replsets)
    if change or not wanted or (has_data and not record.encryption):
        phase = "on" if wanted else "off"
        text = f"record that encryption at rest is being turned {phase}"
        return steps + record.enter(text, EncryptionChange(phase), **facts)
    return steps + record.note(text, **facts)


def _key_steps(objects: Objects, cluster: Cluster, record: Record, source: KeySource) -> tuple[list[Step], str]:
    """And the key's fingerprint, which Vault's do not have."""
    if source.generated and not secret_value(objects.get("Secret", source.secret), source.key):
        if _may_be_encrypted(objects, cluster, record):
            raise Refusal(
                f"Secret {source.secret} is missing, and a new key is never generated over data that may need the "
                "old one. Restore the Secret before any member restarts, and take a backup while they still run."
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


def _may_be_encrypted(objects: Objects, cluster: Cluster, record: Record) -> bool:
    templates = (live["spec"]["template"]["spec"] for live in objects.owned("StatefulSet", cluster.name))
    mounted = any(volume["name"] == KEY_VOLUME for spec in templates for volume in spec["volumes"])
    unknown = not record.set_id(cluster.home)  # The record has been lost.
    return bool(record.encryption or mounted or unknown) and any(claims_of(objects, one) for one in cluster.components)


def unlike(objects: Objects, cluster: Cluster, component: Component, reports: Reports) -> dict[str, bool]:
    """The members that are not as the inventory says. False for one that cannot be asked, and may turn out to be."""
    record, claims = read_record(objects, cluster), claims_of(objects, component)
    if not (cluster.encryption or record.encryption):
        return {}
    changing = record.find(EncryptionChange) or bool(cluster.encryption) != bool(record.encryption)
    found = {
        pod: reports.get(pod, Report()).encrypted
        for pod, config in component.configs.items()
        if pod in claims and not config.arbiter
    }
    wanted = bool(cluster.encryption)
    return {pod: seen is not None for pod, seen in found.items() if seen != wanted and (changing or seen is not None)}


def forecast_refills(objects: Objects, cluster: Cluster, reports: dict[str, Reports]) -> list[Step]:
    steps: list[Step] = []
    for component in cluster.replsets:
        due = unlike(objects, cluster, component, reports[component.name])
        if due and sum(bool(config.priority) for config in component.configs.values()) < 2:
            raise InputError(
                _PATH, f"{component.service} has no second member to refill its primary from. Raise its size first."
            )
        for pod, sure in due.items():
            writes = [*on("PersistentVolumeClaim", "delete", component.member(pod).claim), *on("Pod", "delete", pod)]
            text = f"delete the volume of {pod} and refill it {'encrypted' if cluster.encryption else 'unencrypted'}"
            steps.append(
                Refill(text if sure else f"{text}, unless it is already", writes, restarts=1, irreversible=True)
            )
        if due:
            hand_over = [Write("run", "StepDown", component.name)]
            steps.append(Expected(f"step the primary of {component.service} down for that", hand_over, elections=1))
    return steps


def require_confirmed(cluster: Cluster, steps: list[Step]) -> None:
    if any(isinstance(step, Refill) for step in steps):
        consequence = "a change of encryption deletes each member's volume in turn, and refills it from the others."
        values.require_confirmation(list(cluster.limits.confirm), cluster.name, consequence)


def plan_change_end(record: Record) -> list[Step]:
    change = record.find(EncryptionChange)
    if change and change.phase == "off":
        return record.end("record that no member is encrypted", change, encryption=None, key_fingerprint="")
    return record.end("record that every member is encrypted", change)


def spare_claims(objects: Objects, cluster: Cluster) -> list[str]:
    """Warnings of the volumes that no member has now, and that a change of encryption therefore leaves as they are."""
    spare = [
        component.member(pod).claim
        for component in cluster.components
        for pod in claims_of(objects, component)
        if component.absent or pod not in component.configs
    ]
    return [f"No member has the claims {', '.join(spare)}, so they stay as they are. Delete them."] if spare else []
