"""Judges a cluster's backups, for `status`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from ...._base.cron import next_firing
from ...._base.data import Json, dig, label, name_of, stamp, utc_time
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import Objects
from ...._model.record import Record, read_record
from ...._model.spec import Backup
from ...._model.unfinished import PartRestore
from .backups import schedules_of
from .catalog import Catalog
from .drills import last_drill
from .way_back import how_to_return

_GRACE = timedelta(hours=1)  # A CronJob skips a start that is later than this.
_MOST_LETTERS = 400


@dataclass(frozen=True)
class Standing:
    """What an engine knows of its storage without a Job."""

    catalog: Catalog
    storage_error: str = ""  # What its agents get from the storage now.
    oplog_error: str = ""
    restore_obstacle: str = ""


def backup_health(objects: Objects, cluster: Cluster, now: datetime, seen: Standing | None) -> tuple[Json, list[str]]:
    """Its facts, and its problems."""
    record, drill = read_record(objects, cluster), last_drill(objects, cluster)
    cronjobs = schedules_of(objects, cluster) if record.backup_engine else []
    cronjobs = [live for live in cronjobs if name_of(live) != cluster.oplog_check]
    times = [record.backup_taken, *(dig(live, "status", "lastSuccessfulTime") for live in cronjobs)]
    last = max(filter(None, [entry.name for entry in seen.catalog.good] if seen else times), default=None)
    problems = list(_unfinished(record))
    if cluster.backup and not (cluster.paused or record.restoring):
        problems += filter(None, (_schedule_problem(objects, cluster, live, last or "", now) for live in cronjobs))
        problems += _storage_problems(cluster.backup, seen, last or "", now) if seen else []
    if cluster.backup and drill and not drill["passed"]:
        cause = " ".join(drill["problems"][0].split())
        problems.append(f"the drill of {drill['started']} failed: {cause[:_MOST_LETTERS]}")
    windows = seen and [{"from": utc_time(start), "to": utc_time(end)} for start, end in seen.catalog.windows]
    return {"last_backup": last, "backup_windows": windows, "last_drill": drill}, problems


def _unfinished(record: Record) -> Iterator[str]:
    if whole := record.restoring:
        advice = how_to_return(whole.way_back)
        yield f"the restore of backup {whole.backup} is unfinished, so the data may be partial. Restore again.{advice}"
    if part := record.find(PartRestore):
        advice = how_to_return(part.way_back, part.namespaces)
        yield f"the restore of {', '.join(part.namespaces)} is unfinished, so it may be partial. Restore again.{advice}"


def _schedule_problem(objects: Objects, cluster: Cluster, cronjob: Json, last: str, now: datetime) -> str:
    name, spec, status = name_of(cronjob), cronjob["spec"], cronjob.get("status", {})
    good = max(last, status.get("lastSuccessfulTime", ""))
    ours = [
        pod
        for pod in objects.select("Pod", meta.owner_labels(cluster.name))
        if label(pod, "batch.kubernetes.io/job-name").rpartition("-")[0] == name
    ]
    endings = [dig(item, "state", "terminated", default={}) for pod in ours for item in pods.statuses(pod)]
    failures = [ending for ending in endings if ending.get("exitCode") and (ending.get("finishedAt") or "") > good]
    if failures:
        latest = max(failures, key=lambda ending: ending["finishedAt"])
        words = " ".join(latest.get("message", "").split())[-_MOST_LETTERS:] or latest.get("reason")
        return f"the backup of {name} failed at {latest['finishedAt']}: {words}"
    if status.get("lastScheduleTime", "") > good and not status.get("active"):
        return f"the backup that {name} began at {status['lastScheduleTime']} did not succeed"
    if any(dig(pod, "status", "phase") == "Running" for pod in ours):
        return ""
    since, zone = (
        datetime.fromisoformat(max(good, dig(cronjob, "metadata", "creationTimestamp", default="")) or stamp(now)),
        spec.get("timeZone"),
    )
    if not (due := next_firing(spec["schedule"], zone, since)):
        return ""
    # A frequent schedule is overdue as soon as its next turn has passed too.
    following = next_firing(spec["schedule"], zone, due) or due + _GRACE
    cause = ", which is suspended" if spec.get("suspend") else ""
    late = now > min(due + _GRACE, following + timedelta(minutes=1))
    return f"a backup is overdue since {stamp(due)} from {name}{cause}" if late else ""


def _storage_problems(backup: Backup, seen: Standing, last: str, now: datetime) -> Iterator[str]:
    if seen.restore_obstacle:
        yield seen.restore_obstacle
    if seen.storage_error:
        yield f"the backup storage fails: {seen.storage_error[:_MOST_LETTERS]}"
    if failed := [entry for entry in seen.catalog.entries if entry.state == "failed" and entry.name > last]:
        newest = max(failed, key=lambda entry: entry.name)
        yield f"backup {newest.name} failed: {newest.problem[:_MOST_LETTERS] or 'it was cancelled'}"
    ends = [*(end for _start, end in seen.catalog.windows), *(entry.time or 0 for entry in seen.catalog.good)]
    if backup.pitr_seconds and now.timestamp() - max(ends, default=0) > backup.oplog_lateness:
        state = f"has not been saved since {utc_time(max(ends))}" if ends else "has no backup to start from"
        yield f"the oplog {state}{f': {seen.oplog_error[:_MOST_LETTERS]}' if seen.oplog_error else ''}"
