"""PBM's config as we want it, and its state as it keeps it in MongoDB."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...._base.data import Json, dig, digest, merged
from ...._model.cluster import Cluster
from ...._model.kubernetes.compare import differences
from ...._model.kubernetes.objects import Objects, require_secret
from ...._model.kubernetes.secrets import secret_value
from ...._model.record import Record, read_record
from ...._model.reports import BackupReport
from ...._model.spec import Backup, Store
from ...._model.steps import Step, Wait
from ..manifests.scripts import VOLUME_DIR
from ..plan.store import RunJob, TakeBackup, place_of

_AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "access-key-id",
    "AWS_SECRET_ACCESS_KEY": "secret-access-key",
    "AWS_SESSION_TOKEN": "session-token",
}
# PBM respells the others, such as durations, so only our note of them can show that they changed.
_COMPARED = ("path", "bucket", "container", "prefix", "endpointUrl", "credentials")


def has_base(cluster: Cluster, pbm: BackupReport) -> bool:
    """PBM saves a replica set's oplog only from a backup of it on."""
    return pbm.covered >= {component.set_name for component in cluster.replsets}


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


def is_configured(
    objects: Objects, backup: Backup, record: Record, pbm: BackupReport, storage_only: bool = False
) -> bool:
    wanted = main_config(objects, backup, slicing=not record.restoring)
    kind = wanted["storage"]["type"]
    settings = wanted["storage"][kind]
    compared = {key: settings[key] for key in (*_COMPARED, "serverSideEncryption") if key in settings}
    ours: Json = {"storage": {"type": kind, kind: compared}}
    ours |= {} if storage_only else {"pitr": {"enabled": wanted["pitr"]["enabled"]}}
    # PBM stores unset ones too, as empty text or as a mapping of that.
    stored = dig(pbm.config, "storage", kind, "credentials", default={}).values()
    stale_keys = "credentials" not in settings and any(value for value in stored if isinstance(value, str))
    noted = record.backup_config == config_stamp(backup)
    return noted and not stale_keys and not differences(ours, pbm.config or {})


def _credentials(objects: Objects, store: Store) -> dict[str, str]:
    required = tuple(_AWS_KEYS)[:2] if store.kind in ("s3", "minio") else ()
    live = require_secret(objects, store.credentials_secret, required, f"{store.path}.credentials_secret")
    names = _AWS_KEYS if required else {key: key for key in live.get("data", {})}
    # A Secret that was made from a file ends in a newline.
    return {name: value for key, name in names.items() if (value := secret_value(live, key).strip())}


@dataclass(frozen=True)
class AwaitAgents(Wait):
    pass


@dataclass(frozen=True)
class Configure(Step):
    config: Json = field(repr=False)
    rights = RunJob.rights


def plan_agents(objects: Objects, cluster: Cluster, backup: Backup, seen: BackupReport, restarts: bool) -> list[Step]:
    record, pods, place = read_record(objects, cluster), cluster.agent_pods, place_of(backup.store)
    steps: list[Step] = []
    if not is_configured(objects, backup, record, seen):
        steps.append(Configure(f"point PBM at {place}", main_config(objects, backup, slicing=not record.restoring)))
    if backup.pitr_seconds and not record.restoring and (steps or not has_base(cluster, seen)):
        text = "take a backup for point-in-time recovery to start from, if there is none"
        steps.append(TakeBackup(text, place, first=True))
    if steps or restarts or any(seen.agents.get(pod, "silent") for pod in pods):
        steps.insert(0, AwaitAgents("wait for the backup agents", pods))
    return steps


@dataclass(frozen=True)
class KeepRecords(Step):
    pass


@dataclass(frozen=True)
class ForgetPbm(Step):
    pass
