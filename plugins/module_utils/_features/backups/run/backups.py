"""The modules that set backups up, take them and list them."""

from __future__ import annotations

from functools import partial

from ...._base.data import dig
from ...._base.errors import Failure, Transient
from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.spec import Backup
from ...._model.steps import Step, changes
from ...volumes.plan.unbound import DropClaim
from ...volumes.run import drop_claim
from ..plan.backups import check_store, plan_backup_storage, plan_schedules, require_agents, require_deployed
from ..plan.catalog import describe, listing
from ..plan.restore import plan_restore_end
from ..plan.store import TakeBackup, place_of
from ..plan.volume import ProveVolume, plan_backup_volume
from .drivers import DRIVERS, driver_of
from .jobs import Jobs


def backup_storage(run: ClusterRun) -> None:
    run.converge(lambda objects: plan_restore_end(objects, run.record(objects)))
    if run.cluster.backup:
        check_store(run.look(), run.cluster.backup.store)
    run.converge(lambda objects: plan_backup_volume(objects, run.cluster), partial(_perform, run))
    run.converge(lambda objects: plan_backup_storage(objects, run.cluster, run.record(objects)))


def backup_schedules(run: ClusterRun) -> None:
    require_agents(run.look(), run.cluster)
    keep_schedules(run)


def backup(run: ClusterRun) -> None:
    run.require_servers()
    run.task.result["backup"] = None

    def plan(objects: Objects) -> list[Step]:
        backup = require_deployed(objects, run.cluster, run.record(objects))
        driver_of(run, backup).require_ready(objects, backup)
        return [TakeBackup(f"take a backup into {place_of(backup.store)}", place_of(backup.store))]

    run.converge(plan, partial(_perform, run))


def backup_info(run: ClusterRun) -> None:
    run.require_running()
    backup = require_deployed(run.look(), run.cluster, run.record())
    if (catalog := driver_of(run, backup).catalog(backup)) is None:
        lines = [f"Check mode cannot list the backups of {backup.engine.name}, because that takes a Job."]
        run.task.result |= {"backups": None, "latest": None, "windows": [], "lines": lines}
    else:
        run.task.result |= (described := describe(catalog)) | {"lines": listing(described)}
    run.task.result["ways_back"] = list(ways_back := run.record().ways_back)
    run.task.result["lines"] += [f"{name}  the way back from a restore" for name in ways_back]


def keep_schedules(run: ClusterRun, every_agent: bool = True) -> None:
    def plan(objects: Objects) -> list[Step]:
        backup, primary = run.cluster.backup, partial(run.servers.primary, objects, run.cluster.home)
        seen = driver_of(run, backup).observe(primary) if backup else None
        # The agent of a pod that has just been replaced may still be on record as alive.
        steps = plan_schedules(objects, run.cluster, run.record(objects), seen, restarts=True)
        return steps if every_agent else changes(steps)

    run.converge(plan, partial(_perform, run))


def _perform(run: ClusterRun, step: Step) -> None:
    backup, driver = run.cluster.backup, next((one for one in DRIVERS.values() if isinstance(step, one.steps)), None)
    match step:
        case _ if driver:
            driver(run).perform(step)
        case TakeBackup() if backup:
            name = driver_of(run, backup).take(backup, step.first)
            run.task.result["backup"] = run.task.result.get("backup") or name  # A restore has named its own.
        case DropClaim():
            drop_claim(run, step)
        case ProveVolume() if backup:
            _prove_volume(run, backup)
        case _:
            run.write(step)


def _prove_volume(run: ClusterRun, backup: Backup) -> None:
    try:
        Jobs(run, backup).probe()
    except Transient:
        raise
    except Failure as failure:
        store, advice = backup.store, "Mend that and run again."
        claim = run.kube.get("PersistentVolumeClaim", store.claim_name) if store.claim_name else None
        if dig(claim, "status", "phase") == "Pending":
            advice = (
                "If its class does not offer ReadWriteMany, name one that does, "
                "or use object storage such as s3, or the engine mongodump."
            )
        elif store.claim:
            advice += f" To try another class or engine, first delete claim {store.claim_name}, if it holds no backup."
        raise Failure(
            f"{store.path}: a pod could not write to it, so no member was changed.\n{failure}\n"
            f"Every member would mount this volume. {advice}"
        ) from failure
