"""Holds back whatever would break a running backup or restore."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from ...._base.data import Json, condition, dig, is_terminating, label, name_of
from ...._base.errors import Transient
from ...._engine.cluster_run import ClusterRun
from ...._engine.waiting import wait_until_clear
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, remove
from ...._model.record import read_record
from ...._model.steps import Step
from ..spec.backup import DEFAULT_TIMEOUT
from .pbm_collections import operation

_HOLD_DATA = ("backup", "scheduled", "restore")


def await_backups(run: ClusterRun) -> bool:
    """Whether there was one, so that all that was seen before is stale."""
    return _await(run, lambda: _running(run))


def await_every_job(run: ClusterRun) -> None:
    """Before a restore, with the CronJobs suspended. A Job that is not running now could start at the worst time."""

    def unfinished(objects: Objects) -> list[Json]:
        jobs = objects.select("Job", meta.owner_labels(run.cluster.name))
        return [job for job in jobs if not (condition(job, "Complete") or condition(job, "Failed"))]

    def idle(objects: Objects) -> list[Step]:
        busy = {label(pod, "batch.kubernetes.io/job-name") for pod in _job_pods(run, objects)}
        return [step for job in unfinished(objects) if name_of(job) not in busy for step in remove(job, "it is idle")]

    def running() -> str:
        run.converge(idle)
        return next((f"Job {name_of(job)}" for job in unfinished(run.look())), "") or _running(run)

    _await(run, running)


def _await(run: ClusterRun, running: Callable[[], str]) -> bool:
    if not (first := running()):
        return False
    run.say(f"wait for the running {first}")
    wait_until_clear(
        run,
        lambda: (found := running()) and f"the {found} is running",
        "a backup",
        lambda: "Run again when it has ended, or delete its Job.",
        run.cluster.backup.timeout if run.cluster.backup else DEFAULT_TIMEOUT,
    )
    return True


def _job_pods(run: ClusterRun, objects: Objects) -> list[Json]:
    ours = objects.select("Pod", meta.owner_labels(run.cluster.name))
    return [pod for pod in ours if label(pod, meta.TASK) and dig(pod, "status", "phase") == "Running"]


def _running(run: ClusterRun) -> str:
    objects, cluster = run.look(), run.cluster
    record = read_record(objects, cluster).data
    # A Job of PBM's only asks the agents, and may be waiting for the very rollout that mends them.
    for pod in _job_pods(run, objects) if record.get("backup") == "mongodump" else ():
        if label(pod, meta.TASK) in _HOLD_DATA and not is_terminating(pod):
            return f"{'restore' if label(pod, meta.TASK) == 'restore' else 'backup'} in pod {name_of(pod)}"
    if "backup-config" in record:
        with suppress(Transient):  # With no primary there, no backup can go on.
            return operation(run.servers.primary(objects, cluster.home))
    return ""
