"""The Jobs and CronJobs that take, list, check and restore backups."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...._base.cron import firings
from ...._base.data import Json, dig, digest, merged, without_nulls
from ...._model.cluster import Cluster
from ...._model.component import Kind
from ...._model.kubernetes import meta
from ...._model.kubernetes.container import Mount, container, mounts_of, pod_security, volumes_of
from ...._model.kubernetes.placement import beside
from ...._model.spec import Backup, Schedule, Store
from ..spec.store import way_back_store
from .agent import AGENT_CONTAINER, OWN_VOLUME, JobLogin, backup_container, backup_image
from .contents import RECORD_CONTENTS
from .scripts import REQUEST_DIR, SCRIPTS_DIR, SOURCE_DIR, VOLUME_DIR

TAKING = ("backup", "scheduled", "way_back")
CHECK_OPLOG, CONTENTS_CONTAINER = "check_oplog", "contents"
_WEEK = 7 * 86400
# As formats of `date`, from the shortest.
_PERIODS = {"minute": "%FT%R", "hour": "%FT%H", "day": "%F", "week": "%G-%V", "month": "%Y-%m", "year": "%Y"}
# The fields of a schedule that can make it pass over such a period.
_SKIPPING = {
    "minute": ("minute", "hour", "weekday", "day", "month"),
    "hour": ("hour", "weekday", "day", "month"),
    "day": ("weekday", "day", "month"),
    "week": ("month",),
    "month": ("month",),
    "year": (),
}
_PLACEMENT = {"node_selector": "nodeSelector", "tolerations": "tolerations", "host_aliases": "hostAliases"}


def job_scripts(cluster: Cluster, backup: Backup) -> Json:
    data = {"job.sh": backup.engine.script, "contents.js": RECORD_CONTENTS}
    labels = meta.backup_labels(cluster) | {meta.FILES_OF: f"{cluster.name}-backup"}
    return meta.resource(
        "ConfigMap", f"{cluster.name}-backup-scripts-{digest(data)}", labels, immutable=True, data=data
    )


def own_folder(backup: Backup) -> str:
    return f"{VOLUME_DIR}/{backup.store.folder}"


def retention(schedules: Sequence[Schedule]) -> str:
    """The rules for the scripts' `find_expired`. One schedule with no limit keeps everything."""
    if not all(schedule.keep for schedule in schedules):
        return ""
    rules = sorted(
        (_rule(schedule, len(schedules) > 1) for schedule in schedules), key=lambda rule: (rule[0], -rule[1])
    )
    return " ".join(f"{count}:{list(_PERIODS.values())[period]}" for period, count in rules)


def _rule(schedule: Schedule, shared: bool) -> tuple[int, int]:
    """The longest period in which it fires once at most, and how many of those hold its last `keep` backups."""
    fields = firings(schedule.cron)
    once = {name for name, (count, _size) in fields.items() if count == 1}
    always = {name for name, (count, size) in fields.items() if count == size}
    if not once >= {"minute", "hour"}:
        period = "hour" if "minute" in once else "minute"
    elif "day" in once and "weekday" in always:
        period = "year" if "month" in once else "month"
    else:
        period = "week" if "weekday" in once and "day" in always else "day"
    count, order = schedule.keep or 0, list(_PERIODS)
    # Where it skips periods, another schedule's backups fill them, and so they count too.
    for name in _SKIPPING[period] if shared else ():
        count = count if name in always else math.ceil(count / fields[name].matched) * fields[name].size
    return order.index(period), count


def cronjob(cluster: Cluster, backup: Backup, schedule: Schedule, suspended: bool, since: str) -> Json:
    """It prunes no backup from before `since`."""
    job_spec = _job_spec(cluster, backup, ["scheduled", since], None, None)
    return _cronjob(cluster, schedule, job_spec | {"backoffLimit": 2}, suspended)


def oplog_check(cluster: Cluster, backup: Backup, suspended: bool) -> Json:
    """No exporter tells how far the oplog is saved. This fails while it is behind, and an alert can see that."""
    job_spec = _job_spec(cluster, backup, [CHECK_OPLOG, str(backup.oplog_lateness)], None, None)
    schedule = Schedule(cluster.oplog_check, "*/10 * * * *", "Etc/UTC", None)
    return _cronjob(cluster, schedule, job_spec | {"backoffLimit": 0, "activeDeadlineSeconds": 300}, suspended)


def _cronjob(cluster: Cluster, schedule: Schedule, job_spec: Json, suspended: bool) -> Json:
    spec = {
        "schedule": schedule.cron,
        "timeZone": schedule.time_zone,
        "suspend": suspended,
        # The Job's deadline sees to it that one that hangs does not block the later ones for ever.
        "concurrencyPolicy": "Forbid",
        "startingDeadlineSeconds": 3600,
        "successfulJobsHistoryLimit": 1,
        "failedJobsHistoryLimit": 2,
        "jobTemplate": {"metadata": {"labels": job_spec["template"]["metadata"]["labels"]}, "spec": job_spec},
    }
    return meta.resource("CronJob", schedule.cronjob, meta.backup_labels(cluster), spec=spec)


def job(
    cluster: Cluster, backup: Backup, name: str, arguments: list[str], source: Store | None, has_request: bool
) -> Json:
    """With `has_request`, it mounts a Secret of its own name."""
    spec = _job_spec(cluster, backup, arguments, source, name if has_request else None)
    # A restore's Job is the only witness of how a killed run's restore ended.
    return one_off(cluster, backup, name, spec, None if arguments[0] == "restore" else _WEEK)


def probe_job(cluster: Cluster, backup: Backup, name: str) -> Json:
    """It mounts the backup volume as an agent would, and nothing else."""
    mounts: list[Mount] = [(OWN_VOLUME, VOLUME_DIR, backup.store.settings)]
    command = ["bash", "-c", 'mkdir -p "$0" && rm "$(mktemp -p "$0")"', own_folder(backup)]
    made = container(AGENT_CONTAINER, backup_image(cluster, backup), command, {}, backup.container)
    made["volumeMounts"] = mounts_of(mounts, writable=OWN_VOLUME)
    spec = running(cluster, backup, "probe", [made], volumes_of(mounts))
    if nodes := dig(cluster.home.groups[0].pod, "affinity", "nodeAffinity"):  # The claim binds where it runs.
        spec["template"]["spec"]["affinity"] = {"nodeAffinity": nodes}
    return one_off(cluster, backup, name, spec, _WEEK)


def one_off(cluster: Cluster, backup: Backup, name: str, spec: Json, seconds_kept: int | None) -> Json:
    spec["backoffLimit"] = 0
    if cluster.existing.backups_on_one_node:  # On another node, it would wait until the pods that have the volume end.
        holders = ["backup", *([str(Kind.DATA)] if backup.engine.has_agents else [])]
        spec = merged(spec, {"template": {"spec": {"affinity": beside(cluster, holders)}}})
    if seconds_kept is not None:
        spec["ttlSecondsAfterFinished"] = seconds_kept
    return meta.resource("Job", name, spec["template"]["metadata"]["labels"], spec=spec)


def _job_spec(
    cluster: Cluster, backup: Backup, arguments: list[str], source: Store | None, request: str | None
) -> Json:
    home, task = cluster.home, arguments[0]
    mounts, env = _storage(backup, source, writes=backup.engine.has_agents or task in TAKING)
    mounts += [("backup-request", REQUEST_DIR, {"secret": {"secretName": request}})] if request else []
    # A dump goes to the first secondary among these: hidden ones come first, and the likeliest primary last.
    holders = [pod for group in home.groups if group.kind is not Kind.ARBITER for pod in group.pods]
    hosts = sorted(holders, key=lambda pod: home.configs[pod].hidden)[::-1]
    hosts += home.seeds_elsewhere  # The primary may be one of them.
    env |= {"MONGODB_HOSTS": ",".join(map(home.address, hosts)), "MONGODB_REPLSET": home.set_name}
    env |= {"BACKUP_RETENTION": retention(backup.schedules)} if task == "scheduled" else {}
    place = way_back_store(backup.store) if task == "way_back" else backup.store
    env |= {"BACKUP_PLACE": place.folder} if task in TAKING else {}
    values: dict[str, Json] = {name: {"value": value} for name, value in env.items() if value}
    if task in TAKING:
        values["MEMORY_MB"] = {"valueFrom": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}}
    alone, script = not backup.engine.has_agents, ["bash", f"{SCRIPTS_DIR}/job.sh"]
    made, volumes = backup_container(
        cluster,
        backup,
        {"configMap": {"name": job_scripts(cluster, backup)["metadata"]["name"]}},
        [*script, *arguments],
        values,
        mounts,
        JobLogin.of_member(cluster) if task == "restore" and alone else JobLogin.of_backups(cluster),
        hooked=task in TAKING and alone,
    )
    if task == "verify" and not alone:  # For its openssl.
        made["image"] = cluster.image
    describer = made | {"name": CONTENTS_CONTAINER, "image": cluster.image, "command": [*script, "contents"]}
    return running(cluster, backup, task, [made, describer] if task in TAKING and not alone else [made], volumes)


def running(cluster: Cluster, backup: Backup, task: str, containers: list[Json], volumes: list[Json]) -> Json:
    """The spec of a Job that runs these containers."""
    options = cluster.home.groups[0].pod
    pod = {
        "restartPolicy": "Never",
        "serviceAccountName": options.get("service_account_name", cluster.plain_name),
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "imagePullSecrets": [{"name": name} for name in cluster.image_pull_secrets] or None,
        "securityContext": pod_security(options),
        "containers": containers,
        "volumes": volumes,
        **{field: options.get(option) for option, field in _PLACEMENT.items()},
    }
    labels = options.get("labels", {}) | meta.backup_labels(cluster) | {meta.TASK: task}
    template = without_nulls({"metadata": {"labels": labels, "annotations": options.get("annotations")}, "spec": pod})
    return {"activeDeadlineSeconds": backup.timeout, "template": template}


def _storage(backup: Backup, source: Store | None, writes: bool) -> tuple[list[Mount], dict[str, str]]:
    own = backup.store
    if not own.is_volume:
        return [], {}
    if not writes:
        return [("backup-source", SOURCE_DIR, read_only(source or own, own))], {
            "BACKUP_FOLDER": f"{SOURCE_DIR}/{(source or own).folder}"
        }
    mounts, env = [(OWN_VOLUME, VOLUME_DIR, own.settings)], {"BACKUP_FOLDER": own_folder(backup)}
    if source and source.is_volume:
        elsewhere = source.settings != own.settings
        mounts += [("backup-source", SOURCE_DIR, read_only(source, own))] if elsewhere else []
        env["SOURCE_FOLDER"] = f"{SOURCE_DIR if elsewhere else VOLUME_DIR}/{source.folder}"
    return mounts, env


def read_only(store: Store, own: Store) -> Json:
    """Another's claim is read-only too, or the kubelet would change the group of its files.

    Not our own: the node could keep its device mounted so for the backup that comes next.
    """
    foreign = "persistentVolumeClaim" in store.settings and store.settings != own.settings
    claimed = {"persistentVolumeClaim": {"readOnly": True}} if foreign else {}
    return merged(store.settings, claimed)
