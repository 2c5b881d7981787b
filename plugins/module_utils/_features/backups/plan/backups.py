"""Plans what backups need: their storage before the members start, and their schedules afterwards."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, replace

from ...._base.data import Json, condition, dig, label, name_of
from ...._base.errors import InputError, Refusal
from ...._model.images import DEFAULT_PBM_IMAGE
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, ensure, remove, require_secret
from ...._model.kubernetes.pods import has_container
from ...._model.kubernetes.secrets import secret, secret_value
from ...._model.record import Record, read_record
from ...._model.spec import Backup, Cluster, Hook, Store
from ...._model.steps import Patch, Step, Wait
from ...volumes.plan.unbound import DropClaim
from ..manifests.agent import AGENT_CONTAINER, has_agent
from ..manifests.jobs import cronjob, job_scripts
from .pbm import Pbm, has_base, is_configured, storage_config
from .volume import plan_backup_volume

_CLAIM = "PersistentVolumeClaim"


@dataclass(frozen=True)
class AwaitAgents(Wait):
    pass


@dataclass(frozen=True)
class Configure(Step):
    slicing: bool


@dataclass(frozen=True)
class TakeBackup(Step):
    first: bool = False  # Only if the storage turns out to hold none.


@dataclass(frozen=True)
class ForgetPbm(Step):
    pass


def backup_hook(cluster: Cluster) -> list[Hook]:
    return [replace(cluster.backup.hook, labels=meta.backup_labels(cluster))] if cluster.backup else []


def agent_pods(cluster: Cluster) -> tuple[str, ...]:
    groups = [group for component in cluster.replsets for group in component.groups if has_agent(cluster, group)]
    return tuple(pod for group in groups for pod in group.pods)


def place_of(store: Store) -> str:
    claim = store.claim_name
    bucket = "/".join(
        str(store.settings[key]).strip("/") for key in ("bucket", "container", "prefix") if store.settings.get(key)
    )
    holder = f"claim {claim}" if claim else "the backup volume" if store.is_volume else f"{store.kind} bucket {bucket}"
    return f"folder {store.folder} of {holder}"


def check_store(objects: Objects, store: Store) -> None:
    storage_config(objects, store)
    if store.ca_secret:
        require_secret(objects, store.ca_secret, ("ca.crt",), f"{store.path}.ca_secret")
    name = store.claim_name
    if name and not store.claim and objects.get(_CLAIM, name) is None:
        raise InputError(store.path, f"there is no claim {name} in the namespace. Create it first.")


def plan_backup_storage(objects: Objects, cluster: Cluster, record: Record) -> list[Step]:
    backup = cluster.backup
    if backup is None:
        return []
    check_store(objects, backup.store)
    # Unlike the others, this password opens no data, and the keyfile can always set it again.
    password = secret_value(objects.get("Secret", cluster.backup_secret), "password") or secrets.token_hex(24)
    wanted = [secret(cluster, cluster.backup_secret, {"password": password}), job_scripts(cluster, backup)]
    noted = {"backup": backup.engine} | (
        {"default-backup-image": cluster.pinned_images.get("mongodb_backup.image", DEFAULT_PBM_IMAGE)}
        if backup.uses_pbm and "default-backup-image" not in record.data
        else {}
    )
    return [
        *record.ensure(f"record that backups are taken with {backup.engine}", noted),
        *(step for item in wanted for step in ensure(objects, cluster.name, item)),
    ]


def plan_schedules(
    objects: Objects, cluster: Cluster, record: Record, pbm: Pbm | None, restarts: bool = False
) -> list[Step]:
    """`restarts` says that earlier steps will have replaced or added members. No `pbm` leaves PBM's settings out."""
    backup = cluster.backup
    if backup is None and "backup" not in record.data:
        return []
    steps = _plan_pbm(objects, cluster, backup, record, pbm, restarts) if pbm and backup and backup.uses_pbm else []
    # A backup of half-restored data would in time push out the good ones.
    wanted = (
        [cronjob(cluster, backup, one, record.restoring, record.own_since) for one in backup.schedules]
        if backup
        else []
    )
    steps += [step for item in wanted for step in ensure(objects, cluster.name, item)]
    for live in schedules_of(objects, cluster):
        if name_of(live) not in map(name_of, wanted):
            steps += remove(live, "its schedule is gone")
    if "backup-config" in record.data and not (backup and backup.uses_pbm):
        steps.append(ForgetPbm("clear PBM's settings and credentials from MongoDB; its backups stay in their storage"))
        steps += record.ensure("record that PBM is off", {"backup-config": None})
    if backup is None:
        live_secret = objects.get("Secret", cluster.backup_secret)
        steps += (
            remove(live_secret, "backups are off") if live_secret and meta.is_owned(live_secret, cluster.name) else []
        )
        steps += record.ensure("record that backups are off", {"backup": None})
    return steps


def plan_suspension(objects: Objects, cluster: Cluster) -> list[Step]:
    live = schedules_of(objects, cluster) if "backup" in read_record(objects, cluster).data else []
    running = [name_of(item) for item in live if not item["spec"]["suspend"]]
    return [Patch(f"suspend CronJob {name}", "CronJob", name, {"spec": {"suspend": True}}) for name in running]


def schedules_of(objects: Objects, cluster: Cluster) -> list[Json]:
    return [live for live in objects.owned("CronJob", cluster.name) if label(live, meta.COMPONENT) == "backup"]


def _plan_pbm(
    objects: Objects, cluster: Cluster, backup: Backup, record: Record, pbm: Pbm, restarts: bool
) -> list[Step]:
    slicing, pods = not record.restoring, agent_pods(cluster)
    steps: list[Step] = []
    if not is_configured(objects, backup, record, pbm):
        steps.append(Configure(f"point PBM at {place_of(backup.store)}", slicing))
    if backup.pitr_seconds and slicing and (steps or not has_base(cluster, pbm)):
        steps.append(TakeBackup("take a backup for point-in-time recovery to start from, if there is none", first=True))
    if steps or restarts or any(pbm.agents.get(pod, "silent") for pod in pods):
        steps.insert(0, AwaitAgents("wait for the backup agents", pods))
    return steps


def require_agents(objects: Objects, cluster: Cluster) -> None:
    for component in cluster.replsets:
        for group in component.groups:
            live = objects.get("StatefulSet", group.statefulset)
            if has_agent(cluster, group) and not has_container(live, AGENT_CONTAINER):
                raise Refusal(f"The pods of {group.statefulset} have no backup agent yet. Deploy every part.")


def require_deployed(objects: Objects, cluster: Cluster, record: Record) -> Backup:
    """For the modules that use backups, as against those that set them up."""
    if cluster.backup is None:
        raise InputError("mongodb_backup", f"cluster {cluster.name} has no backups. Set this variable, and deploy.")
    volume = plan_backup_volume(objects, cluster)
    # A claim that waits for its first Job may serve, though deploy would now ask for another class.
    usable = not cluster.backup.uses_pbm and any(isinstance(step, DropClaim) for step in volume)
    if pending := plan_backup_storage(objects, cluster, record) or ([] if usable else volume):
        raise Refusal(f"mongodb_backup is not deployed as it stands. Run deploy first, which will {pending[0].text}.")
    return cluster.backup


def plan_restored(record: Record) -> list[Step]:
    """Once its Job has completed."""
    if not (record.restoring and (noted := record.unfinished_restore)):
        return []
    done = {"restore": None, "restore-finishing": str(noted), "restored": noted.backup}
    return [record.change("record that the data is restored", done)]


def plan_restore_end(objects: Objects, record: Record) -> list[Step]:
    """For a restore whose run was killed. What else that run left undone is drift like any other."""
    if not (noted := record.unfinished_restore):
        return []
    job = objects.get("Job", noted.job)
    if record.restoring and dig(job, "status", "active"):
        raise Refusal(f"Job {noted.job} is restoring this cluster. Run the same restore again to see it through.")
    if record.restoring and not condition(job, "Complete"):
        return []
    # The Job goes after the record has taken its word, and before the record forgets it.
    ended = record.change("record that the restore has ended", {"restore-finishing": None})
    return [*plan_restored(record), *(remove(job, "it is done") if job else []), ended]
