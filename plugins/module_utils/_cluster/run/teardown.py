"""Stops a cluster, and the destroy module."""

from __future__ import annotations

from collections.abc import Callable

from ..._base import values
from ..._base.errors import InputError
from ..._base.task import Task
from ..._engine.cluster_run import ClusterRun, cluster_run
from ..._engine.waiting import wait_until_clear
from ..._features.backups.run.running import await_backups
from ..._features.members.plan.steps import Scale
from ..._features.members.run.actions import scale
from ..._features.volumes.plan.growth import plan_unfinished
from ..._features.volumes.run import Expansion
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import situation
from ..._model.steps import Delete, Step, Wait, check_disruption
from ..plan.teardown import plan_destroy, plan_stop


def stop(run: ClusterRun) -> None:
    check_disruption(plan_stop(run.look(), run.cluster), run.cluster.limits.allow_disruption)
    _take_down(run, lambda objects: plan_stop(objects, run.cluster))


def destroy(task: Task) -> None:
    volumes = values.boolean(task.options["volumes"] or False, "mongodb_destroy_volumes")
    with cluster_run(task) as run:
        cluster = run.cluster
        if not task.check_mode:
            lost = "the cluster and its data" if volumes else "the cluster, though not its volumes"
            values.require_confirmation(task.options["confirm"], cluster.name, f"this deletes {lost}.")
        if cluster.deletion_protection:
            raise InputError(
                "mongodb_deletion_protection", f"it is on for {cluster.name}. To go ahead, set it to false."
            )
        _take_down(run, lambda objects: plan_destroy(objects, cluster, volumes))


def _take_down(run: ClusterRun, plan: Callable[[Objects], list[Step]]) -> None:
    def remaining(pods: tuple[str, ...]) -> str:
        objects = run.look()
        return "; ".join(f"{name}: {situation(pod)}" for name in pods if (pod := objects.get("Pod", name)))

    def perform(step: Step) -> None:
        match step:
            case Scale():
                await_backups(run)
                scale(run, step)
            case Wait():
                wait_until_clear(run, lambda: remaining(step.pods), "pods to stop", lambda: "Look at their nodes.")
            case Delete() if step.live["kind"] == "PersistentVolumeClaim":
                run.write(step)
                # The Secrets that open it go next.
                name = step.live["metadata"]["name"]
                wait_until_clear(run, lambda: name if run.kube.get(step.live["kind"], name) else "", "a claim to go")
            case _:
                run.write(step)

    run.converge(lambda objects: [*plan_unfinished(objects, run.cluster.name, ())], Expansion(run).perform)
    run.converge(plan, perform)
