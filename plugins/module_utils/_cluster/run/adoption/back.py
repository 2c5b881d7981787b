"""Hands a cluster back to its former owner."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ...._base.data import dig
from ...._base.errors import Failure, Refusal
from ...._engine.cluster_run import ClusterRun
from ...._features.accounts.run.users import drop_own_users
from ...._features.adoption.manifests import image_trial, replication_drop
from ...._features.adoption.plan import owners
from ...._features.adoption.plan.back import check_way_back, forecast_restarts, plan_former_templates, plan_release
from ...._features.adoption.plan.former import Former, read_former, require_former
from ...._features.adoption.plan.sequence import Sequence
from ...._features.adoption.plan.steps import RunOnce
from ...._features.adoption.run.actions import carry_out
from ...._features.adoption.run.phases import entering, phase_of
from ...._features.members.run.supervisor import roll_out
from ...._features.sharding.run.rollout import balancer_at_rest
from ...._features.volumes.run import finish_recreating
from ...._model.component import WORKLOAD_PARTS
from ...._model.kubernetes import pods
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods, is_ready, situation
from ...._model.steps import Step
from ...plan import adoption
from ...plan.teardown import plan_stray_history
from ..teardown import stop


def back(run: ClusterRun) -> None:
    phase = phase_of(run)
    if not run.record().format:
        run.converge(lambda objects: plan_stray_history(objects, run.cluster))
        run.task.warnings.append(f"Namespace {run.cluster.namespace} has no cluster {run.cluster.name} to hand back.")
        return
    if phase in (None, "finishing"):
        raise Refusal(f"The adoption of {run.cluster.name} has been finished, so there is no way back.")
    former = (read_former if phase in ("saving", "releasing") else require_former)(run.look(), run.cluster)
    if former and phase != "saving":
        check_way_back(run.look(), former)
        run.forecast(partial(_forecast_back, run, former))
        if run.task.check_mode:
            return
        if phase_of(run) in ("taken", "returning"):
            _return(run, former)
        carry_out(run, lambda objects: entering(run, objects, "releasing", "record that the objects go back"))
        if former.is_standalone:
            _restore_standalone(run, former)
        carry_out(run, lambda objects: plan_release(objects, run.cluster, former).steps)
        run.wait(partial(_unready, run, former), "the former owner's pods", lambda: "Mend them, and run this again.")
    carry_out(run, lambda objects: adoption.plan_withdrawal(objects, run.cluster, former))


def _forecast_back(run: ClusterRun, former: Former, objects: Objects) -> list[Step]:
    cluster, plan = run.cluster, Sequence(objects)
    plan.add(entering(run, objects, "returning", "record that the cluster is going back"))
    if phase_of(run, objects) in ("taken", "returning"):
        if former.bridges:
            run.require_running()
        plan.add(plan_former_templates(objects, former, former.bridges))
        plan.add(forecast_restarts(objects, cluster, former))
    plan.add(plan_release(plan.objects, cluster, former).steps)
    return plan.steps + adoption.plan_withdrawal(plan.objects, cluster, former)


def _return(run: ClusterRun, former: Former) -> None:
    """A rollout like any other, to the former template."""
    if former.is_standalone:
        node = dig(run.look().get("Pod", run.cluster.home.groups[0].pods[0]), "spec", "nodeName")
        job = image_trial(replace(run.cluster, given_image=former.image), node)
        carry_out(run, lambda _objects: [RunOnce(f"see that the image {former.image} can still be had", job)])
    carry_out(run, lambda objects: entering(run, objects, "returning", "record that the cluster is going back"))
    finish_recreating(run)
    if former.is_standalone:
        try:
            run.servers.primary(run.look(), run.cluster.home)  # One that never started is not waited for.
            drop_own_users(run)
        except Failure as failure:
            run.task.warnings.append(f"Any users of ours are left in the database, because {failure}")
        return
    with balancer_at_rest(run, True):
        for components in filter(None, map(run.cluster.components_of, WORKLOAD_PARTS)):
            names = {name for component in components for name in component.statefulsets}  # Listed or not.
            carry_out(run, partial(plan_former_templates, former=former, names=names))
            roll_out(run, components)
    running = [pod for one in run.cluster.present for pod in component_pods(run.look(), run.cluster, one).values()]
    if left := [pod["metadata"]["name"] for pod in running if not pods.former(pod)]:
        raise Failure(f"{', '.join(left)} did not go back. See that the inventory lists all members, and run again.")
    drop_own_users(run)


def _restore_standalone(run: ClusterRun, former: Former) -> None:
    """For as long as our StatefulSet exists, its member may have been a replica set's."""
    if run.look().owned("StatefulSet", run.cluster.name):
        stop(run)
        step = RunOnce("turn the data into a standalone's again", replication_drop(run.cluster))
        carry_out(run, lambda _objects: [step])


def _unready(run: ClusterRun, former: Former) -> str:
    objects = run.look()
    for workload in former.workloads:
        running = owners.pods_of(objects, workload)
        if len(running) < workload["spec"]["replicas"]:
            return f"{workload['metadata']['name']} lacks a pod"
        for pod in (one for one in running if not is_ready(one)):
            return f"{pod['metadata']['name']}: {situation(pod) or 'it is not ready'}"
    return ""
