"""The drill module. It has a lock of its own, so that it never holds up a deploy or a restore."""

from __future__ import annotations

from contextlib import suppress

from ...._base.data import Json, counted, stamp, utc_time
from ...._base.errors import Failure, InputError, Transient
from ...._engine.cluster_run import ClusterRun
from ...._kubernetes.lock import Lock
from ...._model.spec import Backup
from ...._mongodb import contents
from ..manifests.throwaway import DRILL
from ..plan.backups import check_store, require_deployed
from ..plan.contents import differences, trimmed
from ..plan.drills import plan_result
from ..plan.restore import UseThrowaway, restored_title
from ..plan.room import loads, shortages
from ..plan.store import place_of
from ..spec.restore import Restore, parse_restore
from .room import member_disks
from .trial import Trial, trial

_MOST_PROBLEMS = 50


def drill(run: ClusterRun) -> None:
    objects, cluster, task = run.look(), run.cluster, run.task
    backup = require_deployed(objects, cluster, record := run.record(objects))
    options = task.options | {"name": str(task.options["name"] or "").strip() or "latest"}
    request = parse_restore(cluster, backup, options, record.ways_back)
    check_store(objects, store := request.source or backup.store)
    task.result |= {"backup": request.name, "drill": None}
    title = f"{restored_title(request.name, request)} from {place_of(store)}"
    steps = [UseThrowaway(f"restore {title} into a throwaway cluster, check it there, and remove that cluster")]
    if task.check_mode:
        return run.converge(lambda _objects: [*steps])
    run.vet(steps, objects)
    run.lock = run.own_lock = Lock(run.kube, cluster.drill_lock)
    run.lock.acquire(cluster.name, run.timeout, run.say)
    run.lock.keep()
    result = task.result["drill"] = _result(run, backup, request)
    run.converge(lambda objects: plan_result(objects, cluster, result, own=request.source is None))
    if not result["passed"]:
        raise Failure("\n".join(["The drill failed.", *result["problems"]]))
    held = f"{counted(result['collections'], 'collection')} and {counted(result['documents'], 'document')}"
    run.say(f"the drill passed: backup {result['backup']} gave back {held} in {result['restore_seconds']} s")


def _result(run: ClusterRun, backup: Backup, request: Restore) -> Json:
    started, problems = run.now(), []
    result: Json = dict.fromkeys(("data_time", "restore_seconds", "collections", "documents", "users"))
    result["compared"] = False
    try:
        with trial(run, backup, request, DRILL) as tried:
            result |= _facts(tried, request)
            problems = _problems(run, backup, tried, result["compared"])
    except InputError:
        raise
    except Failure as failure:
        problems.append(str(failure))
    return {
        "passed": not problems,
        "started": stamp(started),
        "seconds": round((run.now() - started).total_seconds()),
        "backup": run.task.result["backup"],
        "storage": place_of(request.source or backup.store),
        **result,
        "problems": problems[:_MOST_PROBLEMS],
    }


def _facts(tried: Trial, request: Restore) -> Json:
    collections = tried.found.collections
    return {
        "data_time": stamp(request.time) if request.time else utc_time(tried.entry.time or 0),
        "restore_seconds": round(tried.seconds, 1),
        "collections": len({one.namespace for one in collections}),
        "documents": sum(one.count for one in collections),
        "users": tried.found.users,
        # What a backup recorded does not hold for a later time.
        "compared": bool(tried.recorded and not request.time),
    }


def _problems(run: ClusterRun, backup: Backup, tried: Trial, compares: bool) -> list[str]:
    def faults() -> list[str]:
        return [
            f"{one.namespace} is not valid: {fault}"
            for one in tried.found.collections
            if one.kind != "view"
            for fault in contents.faults(tried.throwaway.members[one.replset], one.db, one.name, backup.timeout)
        ]

    if tried.recorded is None:
        run.task.warnings.append(f"Backup {tried.entry.name} has no record of its contents, so none was compared.")
    run.task.warnings += trimmed(tried.recorded, ())
    problems = differences(tried.recorded, tried.found) if tried.recorded and compares else []
    return problems + run.ask(UseThrowaway("validate every collection"), faults) + _unfit(run, tried)


def _unfit(run: ClusterRun, tried: Trial) -> list[str]:
    """A backup is of little use if a restore would refuse it."""
    needed = loads(tried.found, [component.name for component in run.cluster.shards], 0)
    with suppress(Transient):
        disks = [disk for disk in member_disks(run, needed, None)[0] if disk.lacks(needed[disk.replset]) > disk.pending]
        return [f"A restore would not fit: {line}" for line in shortages(disks, needed)]
    return []
