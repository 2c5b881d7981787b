"""The modules that set backups up, take them and list them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import TypeVar

from ...._base.data import dig
from ...._base.errors import Failure, Refusal, Transient
from ...._base.task import Task
from ...._engine.cluster_run import ClusterRun, cluster_run
from ...._engine.diagnosis import container_log, last_words
from ...._engine.waiting import wait_until_clear
from ...._model.kubernetes import pods
from ...._model.kubernetes.objects import Objects
from ...._model.record import read_record
from ...._model.spec import Backup, Store
from ...._model.steps import Step
from ...._mongodb.server import Server
from ...volumes.plan.unbound import DropClaim
from ...volumes.run import drop_claim
from ..manifests.agent import AGENT_CONTAINER
from ..plan import catalog as catalogs
from ..plan.backups import (
    AwaitAgents,
    Configure,
    ForgetPbm,
    TakeBackup,
    check_store,
    place_of,
    plan_backup_storage,
    plan_restore_end,
    plan_schedules,
    require_agents,
    require_deployed,
)
from ..plan.catalog import Catalog, Entry
from ..plan.pbm import Pbm, config_stamp, has_base, is_configured, main_config
from ..plan.volume import ProveVolume, plan_backup_volume
from .jobs import Jobs
from .pbm_collections import catalog, forget, last_resync, resync_obstacle, state

_T = TypeVar("_T")


def backup_storage(task: Task) -> None:
    with cluster_run(task) as run:
        run.converge(lambda objects: plan_restore_end(objects, read_record(objects, run.cluster)))
        if run.cluster.backup:
            check_store(run.look(), run.cluster.backup.store)
        run.converge(lambda objects: plan_backup_volume(objects, run.cluster), lambda step: _perform(run, step))
        run.converge(lambda objects: plan_backup_storage(objects, run.cluster, read_record(objects, run.cluster)))


def backup_schedules(task: Task) -> None:
    with cluster_run(task) as run:
        require_agents(run.look(), run.cluster)
        keep_schedules(run)


def backup(task: Task) -> None:
    with cluster_run(task) as run:
        run.require_running()
        task.result["backup"] = None

        def plan(objects: Objects) -> list[Step]:
            record = read_record(objects, run.cluster)
            backup = require_deployed(objects, run.cluster, record)
            if record.restoring:
                raise Refusal(
                    "The last restore was not seen to finish, so the data may be partial. Restore again first."
                )
            if backup.uses_pbm and not is_configured(objects, backup, record, state(home_primary(run))):
                raise Refusal("PBM's settings are not the inventory's. Run deploy first.")
            return [TakeBackup(f"take a backup into {place_of(backup.store)}")]

        run.converge(plan, lambda step: _perform(run, step))


def backup_info(task: Task) -> None:
    with cluster_run(task) as run:
        run.require_running()
        objects = run.look()
        backup = require_deployed(objects, run.cluster, read_record(objects, run.cluster))
        if task.check_mode and not backup.uses_pbm:
            lines = ["Check mode cannot list the backups of mongodump, because that takes a Job."]
            task.result |= {"backups": None, "latest": None, "windows": [], "lines": lines}
            return
        described = catalogs.describe(read_catalog(run, backup))
        task.result |= described | {"lines": catalogs.listing(described)}


def home_primary(run: ClusterRun) -> Server:
    return run.servers.primary(run.look(), run.cluster.home)


def ask_pbm(run: ClusterRun, question: Callable[[Server], _T]) -> _T:
    return run.persist(lambda: question(home_primary(run)))


def read_catalog(run: ClusterRun, backup: Backup, source: Store | None = None) -> Catalog:
    if backup.uses_pbm:
        return ask_pbm(run, catalog)
    entries = []
    for line in Jobs(run, backup).run("list", source=source):
        name, state, size, *finished = line.split()
        entries.append(Entry(name, state, int(size), int(finished[0]) if state == "done" else None))
    return Catalog(entries)


def keep_schedules(run: ClusterRun, every_agent: bool = True) -> None:
    def plan(objects: Objects) -> list[Step]:
        backup = run.cluster.backup
        found = state(home_primary(run)) if backup and backup.uses_pbm else Pbm()
        # The agent of a pod that has just been replaced may still be on record as alive.
        steps = plan_schedules(objects, run.cluster, read_record(objects, run.cluster), found, restarts=True)
        return [step for step in steps if every_agent or not isinstance(step, AwaitAgents)]

    run.converge(plan, lambda step: _perform(run, step))


def _perform(run: ClusterRun, step: Step) -> None:
    backup = run.cluster.backup
    match step:
        case AwaitAgents():
            await_agents(run, step.pods)
        case Configure() if backup:
            configure(run, backup, step.slicing)
        case TakeBackup() if backup:
            if step.first and has_base(run.cluster, state(home_primary(run))):
                run.say("the storage holds a backup already")
                return
            run.task.result["backup"] = take_backup(run, backup)
        case DropClaim():
            drop_claim(run, step)
        case ProveVolume() if backup:
            _prove_volume(run, backup)
        case ForgetPbm():
            forget(home_primary(run), "pbmConfig", "pbmBackups", "pbmPITRChunks")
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


def configure(run: ClusterRun, backup: Backup, slicing: bool, resync: bool = False) -> None:
    """A resync renews the credentials that PBM keeps with each backup, and marks one that lacks a file as failed."""
    objects, jobs = run.look(), Jobs(run, backup)
    config, record = main_config(objects, backup, slicing), read_record(objects, run.cluster)
    # Not for the oplog's switch alone: it also makes PBM forget its restores, across which no oplog may be saved.
    resync = resync or not is_configured(objects, backup, record, ask_pbm(run, state), storage_only=True)
    # Until it is known to work, so that the next run does not take a failed attempt for done.
    run.note({"backup-config": "unknown"})
    if not resynced(run, lambda: jobs.run("configure", config=config)) and resync:
        resynced(run, lambda: jobs.run("resync"))
    run.note({"backup-config": config_stamp(backup)})


def resynced(run: ClusterRun, command: Callable[[], object]) -> bool:
    """Runs a command of PBM's, and waits for the resync that it starts, if it starts one."""
    before = ask_pbm(run, last_resync)
    command()
    started = ask_pbm(run, last_resync)
    if started != before:
        wait_until_clear(run, lambda: resync_obstacle(home_primary(run), started), "PBM")
    return started != before


def take_backup(run: ClusterRun, backup: Backup) -> str:
    name = Jobs(run, backup).run("backup")[0]
    run.note({"backup-taken": name})
    run.say(f"backup {name} is done")
    return name


def await_agents(run: ClusterRun, names: Collection[str]) -> None:
    missing: list[str] = []
    backup = run.cluster.backup
    hooked = backup and (backup.hook.script or backup.hook.reference)

    def obstacle() -> str:
        agents = state(home_primary(run)).agents
        missing[:] = [pod for pod in names if agents.get(pod, "silent")]
        for pod in names if hooked else ():
            verdicts = re.findall(
                r"^(?:The hook|Every line of) .*", container_log(run.kube, pod, AGENT_CONTAINER), re.M
            )
            if len(verdicts) > 1 and verdicts[-1] != "The hook has finished.":
                raise Failure(f"The backup hook keeps failing in {pod}.\n{explain(pod)}")
        return "; ".join(f"the agent of {pod}: {agents.get(pod, 'not heard from')}" for pod in missing)

    def explain(pod: str) -> str:
        lines = last_words(container_log(run.kube, pod, AGENT_CONTAINER)) or [pods.situation(run.kube.get("Pod", pod))]
        advice = "The members are not affected. Mend the cause and run again."
        return "\n".join([f"Output of container {AGENT_CONTAINER}:", *(f"  {line}" for line in lines), advice])

    wait_until_clear(run, obstacle, "the backup agents", lambda: explain(missing[0]) if missing else "")
