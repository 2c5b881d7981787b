"""Plans what backups need: their storage before the members start, and their schedules afterwards."""

from __future__ import annotations

from dataclasses import replace

from ...._base.data import Json, label, name_of
from ...._base.errors import InputError, Refusal
from ...._base.generated import new_password
from ...._model.cluster import Cluster
from ...._model.component import Hook
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, ensure, remove, require_secret
from ...._model.kubernetes.pods import has_container
from ...._model.kubernetes.secrets import secret, secret_value
from ...._model.record import Record, read_record
from ...._model.reports import BackupReport
from ...._model.spec import Backup, Store
from ...._model.steps import Patch, Step
from ...volumes.plan.unbound import DropClaim
from ..manifests.agent import AGENT_CONTAINER
from ..manifests.jobs import cronjob, job_scripts, oplog_check
from ..pbm.plan import storage_config
from ..spec.backup import ENGINES
from .volume import plan_backup_volume

_CLAIM = "PersistentVolumeClaim"


def backup_hook(cluster: Cluster) -> list[Hook]:
    return [replace(cluster.backup.hook, labels=meta.backup_labels(cluster))] if cluster.backup else []


def check_store(objects: Objects, store: Store) -> None:
    storage_config(objects, store)
    if store.ca_secret:
        require_secret(objects, store.ca_secret, ("ca.crt",), f"{store.path}.ca_secret")
    name = store.claim_name
    if name and not store.claim and objects.get(_CLAIM, name) is None:
        raise InputError(store.path, f"there is no claim {name} in the namespace. Create it first.")


def plan_backup_storage(objects: Objects, cluster: Cluster, record: Record) -> list[Step]:
    if (backup := cluster.backup) is None:
        return []
    steps = _plan_access(objects, cluster, backup, record, born=record.born or record.created)
    return [*steps, *ensure(objects, cluster.name, job_scripts(cluster, backup))]


def _plan_access(objects: Objects, cluster: Cluster, backup: Backup, record: Record, born: str) -> list[Step]:
    check_store(objects, backup.store)
    # Unlike the others, this password opens no data, and the keyfile can always set it again.
    password = secret_value(objects.get("Secret", cluster.backup_secret), "password") or new_password()
    image = {"mongodb_backup.image": cluster.default_image("mongodb_backup.image")} if backup.engine.has_agents else {}
    new = record.backup_engine != backup.engine.name
    noted = record.note(
        f"record that backups are taken with {backup.engine.name}" if new else "bring the record of backups up to date",
        backup_engine=backup.engine.name,
        images=image | record.images,
        born=born,
    )
    return [*noted, *ensure(objects, cluster.name, secret(cluster, cluster.backup_secret, {"password": password}))]


def plan_schedules(
    objects: Objects, cluster: Cluster, record: Record, seen: BackupReport | None, restarts: bool = False
) -> list[Step]:
    """`restarts` says that earlier steps will have replaced or added members. Without `seen`, only the CronJobs."""
    backup = cluster.backup
    if backup is None and not record.backup_engine:
        return []
    steps = backup.engine.plan(objects, cluster, backup, seen, restarts) if backup and seen else []
    # A backup of half-restored data would in time push out the good ones.
    suspended = bool(record.restoring)
    wanted = [cronjob(cluster, backup, one, suspended, record.own_since) for one in backup.schedules] if backup else []
    wanted += [oplog_check(cluster, backup, suspended)] if backup and backup.pitr_seconds and cluster.monitoring else []
    steps += [step for item in wanted for step in ensure(objects, cluster.name, item)]
    for live in schedules_of(objects, cluster):
        if name_of(live) not in map(name_of, wanted):
            steps += remove(live, "its schedule is gone")
    for engine in ENGINES.values() if cluster.leads else ():  # Otherwise, what MongoDB holds is the first site's.
        steps += [] if backup and engine is backup.engine else engine.plan_removal(record)
    if backup is None:
        live_secret = objects.get("Secret", cluster.backup_secret)
        steps += (
            remove(live_secret, "backups are off") if live_secret and meta.is_owned(live_secret, cluster.name) else []
        )
        steps += record.note(
            "record that backups are off", backup_engine="", **({} if cluster.leads else {"backup_config": ""})
        )
    return steps


def plan_suspension(objects: Objects, cluster: Cluster) -> list[Step]:
    live = schedules_of(objects, cluster) if read_record(objects, cluster).backup_engine else []
    running = [name_of(item) for item in live if not item["spec"]["suspend"]]
    return [Patch(f"suspend CronJob {name}", "CronJob", name, {"spec": {"suspend": True}}) for name in running]


def schedules_of(objects: Objects, cluster: Cluster) -> list[Json]:
    return [live for live in objects.owned("CronJob", cluster.name) if label(live, meta.COMPONENT) == "backup"]


def require_agents(objects: Objects, cluster: Cluster) -> None:
    for component in cluster.replsets:
        for group in component.groups:
            live = objects.get("StatefulSet", group.statefulset)
            if cluster.has_agent(group) and not has_container(live, AGENT_CONTAINER):
                raise Refusal(f"The pods of {group.statefulset} have no backup agent yet. Deploy every part.")


def require_deployed(objects: Objects, cluster: Cluster, record: Record) -> Backup:
    """For the modules that use backups, as against those that set them up."""
    if not cluster.leads and cluster.first_site:
        raise InputError(
            "mongodb_sites", f"the backups are kept by the first site. Use --limit {cluster.first_site.host}."
        )
    if cluster.backup is None:
        raise InputError("mongodb_backup", f"cluster {cluster.name} has no backups. Set this variable, and deploy.")
    volume = plan_backup_volume(objects, cluster)
    # A claim that waits for its first Job may serve, though deploy would now ask for another class.
    usable = not cluster.backup.engine.has_agents and any(isinstance(step, DropClaim) for step in volume)
    # A Job brings its own scripts, so that no deploy must come between an upgrade of the collection and a restore.
    if pending := _plan_access(objects, cluster, cluster.backup, record, record.born) or ([] if usable else volume):
        raise Refusal(f"mongodb_backup is not deployed as it stands. Run deploy first, which will {pending[0].text}.")
    return cluster.backup
