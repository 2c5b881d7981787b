"""Holds back whatever would break a running backup or restore."""

from __future__ import annotations

from collections.abc import Callable

from ...._base.data import Json, condition, label, name_of
from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, remove
from ...._model.steps import Step
from ..manifests.throwaway import DRILL
from ..spec.backup import DEFAULT_TIMEOUT
from .drivers import DRIVERS
from .jobs import job_pods


def await_backups(run: ClusterRun) -> bool:
    """Whether there was one, so that all that was seen before is stale."""
    return _await(run, lambda: _running(run))


def await_every_job(run: ClusterRun) -> None:
    """Before a restore, with the CronJobs suspended. A Job that is not running now could start at the worst time."""

    def unfinished(objects: Objects) -> list[Json]:
        jobs = objects.select("Job", meta.owner_labels(run.cluster.name))
        jobs = [job for job in jobs if label(job, meta.TASK) != DRILL]
        return [job for job in jobs if not (condition(job, "Complete") or condition(job, "Failed"))]

    def idle(objects: Objects) -> list[Step]:
        busy = {label(pod, "batch.kubernetes.io/job-name") for pod in job_pods(run, objects)}
        return [step for job in unfinished(objects) if name_of(job) not in busy for step in remove(job, "it is idle")]

    def running() -> str:
        run.converge(idle)
        return next((f"Job {name_of(job)}" for job in unfinished(run.look())), "") or _running(run)

    _await(run, running)


def _await(run: ClusterRun, running: Callable[[], str]) -> bool:
    if not (first := running()):
        return False
    run.say(f"wait for the running {first}")
    run.wait(
        lambda: (found := running()) and f"the {found} is running",
        "a backup",
        lambda: "Run again when it has ended, or delete its Job.",
        run.cluster.backup.timeout if run.cluster.backup else DEFAULT_TIMEOUT,
    )
    return True


def _running(run: ClusterRun) -> str:
    objects = run.look()
    return next(filter(None, (driver(run).running(objects) for driver in DRIVERS.values())), "")
