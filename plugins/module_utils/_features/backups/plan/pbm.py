"""PBM's config as we want it, and its state as it keeps it in MongoDB."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...._base.data import Json, dig, digest, merged
from ...._model.kubernetes.compare import differences
from ...._model.kubernetes.objects import Objects, require_secret
from ...._model.kubernetes.secrets import secret_value
from ...._model.record import Record
from ...._model.spec import Backup, Cluster, Store
from ..manifests.scripts import VOLUME_DIR

_AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "access-key-id",
    "AWS_SECRET_ACCESS_KEY": "secret-access-key",
    "AWS_SESSION_TOKEN": "session-token",
}
# PBM respells the others, such as durations, so only our note of them can show that they changed.
_COMPARED = ("path", "bucket", "container", "prefix", "endpointUrl", "credentials")


@dataclass(frozen=True, repr=False)
class Pbm:
    config: Json | None = None
    covered: frozenset[str] = frozenset()  # The replica sets in the latest backup.
    agents: dict[str, str] = field(default_factory=dict)  # What is wrong with each live one, by pod.


def has_base(cluster: Cluster, pbm: Pbm) -> bool:
    """PBM saves a replica set's oplog only from a backup of it on."""
    return pbm.covered >= {component.name for component in cluster.replsets}


def storage_config(objects: Objects, store: Store) -> Json:
    if store.is_volume:
        return {"type": "filesystem", "filesystem": {"path": f"{VOLUME_DIR}/{store.folder}"}}
    prefix = "/".join(filter(None, (store.settings.get("prefix", "").strip("/"), store.folder)))
    credentials = {"credentials": _credentials(objects, store)} if store.credentials_secret else {}
    return {"type": store.kind, store.kind: merged(store.settings, credentials, {"prefix": prefix})}


def main_config(objects: Objects, backup: Backup, slicing: bool = True) -> Json:
    pitr = {"enabled": slicing and bool(backup.pitr_seconds), "oplogSpanMin": backup.pitr_seconds / 60}
    return {"storage": storage_config(objects, backup.store), "pitr": pitr}


def config_stamp(backup: Backup) -> str:
    """Of no secret, since it is kept in a ConfigMap."""
    secret = ("credentials", "serverSideEncryption")
    return digest(
        [{key: value for key, value in backup.store.settings.items() if key not in secret}, backup.pitr_seconds]
    )


def is_configured(objects: Objects, backup: Backup, record: Record, pbm: Pbm, storage_only: bool = False) -> bool:
    wanted = main_config(objects, backup, slicing=not record.restoring)
    kind = wanted["storage"]["type"]
    settings = wanted["storage"][kind]
    compared = {key: settings[key] for key in (*_COMPARED, "serverSideEncryption") if key in settings}
    ours: Json = {"storage": {"type": kind, kind: compared}}
    ours |= {} if storage_only else {"pitr": {"enabled": wanted["pitr"]["enabled"]}}
    # PBM stores unset ones too, as empty text or as a mapping of that.
    stored = dig(pbm.config, "storage", kind, "credentials", default={}).values()
    stale_keys = "credentials" not in settings and any(value for value in stored if isinstance(value, str))
    noted = record.data.get("backup-config") == config_stamp(backup)
    return noted and not stale_keys and not differences(ours, pbm.config or {})


def _credentials(objects: Objects, store: Store) -> dict[str, str]:
    required = tuple(_AWS_KEYS)[:2] if store.kind in ("s3", "minio") else ()
    live = require_secret(objects, store.credentials_secret, required, f"{store.path}.credentials_secret")
    names = _AWS_KEYS if required else {key: key for key in live.get("data", {})}
    # A Secret that was made from a file ends in a newline.
    return {name: value for key, name in names.items() if (value := secret_value(live, key).strip())}
