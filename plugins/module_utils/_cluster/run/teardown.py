"""Stops a cluster, removes it, or removes what it no longer uses."""

from __future__ import annotations

from collections.abc import Callable

from ..._base import values
from ..._base.errors import InputError
from ..._engine.cluster_run import ClusterRun
from ..._features.sites.plan.guards import require_spared
from ..._features.volumes.run import finish_recreating
from ..._model.kubernetes.objects import Objects
from ..._model.steps import Delete, Step, Wait
from ..plan.prune import plan_prune
from ..plan.teardown import plan_destroy, plan_stop, plan_stray_history


def stop(run: ClusterRun) -> None:
    _spare_other_members(run)
    _take_down(run, lambda objects: plan_stop(objects, run.cluster))


def destroy(run: ClusterRun) -> None:
    cluster, options = run.cluster, run.task.options
    volumes = values.boolean(options["volumes"] or False, "mongodb_destroy_volumes")
    if not run.task.check_mode:
        lost = "the cluster and its data" if volumes else "the cluster, though not its volumes"
        values.require_confirmation(options["confirm"], cluster.name, f"this deletes {lost}.")
    if cluster.deletion_protection:
        raise InputError("mongodb_deletion_protection", f"it is on for {cluster.name}. To go ahead, set it to false.")
    _spare_other_members(run)
    run.converge(lambda objects: plan_stray_history(objects, cluster))
    _take_down(run, lambda objects: plan_destroy(objects, cluster, volumes))


def prune(run: ClusterRun) -> None:
    run.converge(lambda objects: plan_prune(objects, run.cluster))


def _spare_other_members(run: ClusterRun) -> None:
    if run.cluster.spans and not run.cluster.allow_unsafe:
        require_spared(run.cluster, run.servers.reports(run.look(), run.cluster.replsets))


def _take_down(run: ClusterRun, plan: Callable[[Objects], list[Step]]) -> None:
    def perform(step: Step) -> None:
        match step:
            case Wait():
                run.await_stop(
                    lambda objects: {name: pod for name in step.pods if (pod := objects.get("Pod", name))},
                    "pods to stop",
                )
            case Delete() if step.live["kind"] == "PersistentVolumeClaim":
                run.write(step)
                # The Secrets that open it go next.
                name = step.live["metadata"]["name"]
                run.wait(lambda: name if run.kube.get(step.live["kind"], name) else "", "a claim to go")
            case _:
                run.write(step)

    finish_recreating(run)
    run.converge(plan, perform)
