"""Carries out one step of the member planners."""

from __future__ import annotations

from .._data import dig
from .._errors import Failure
from .._kube import writes
from .._manifests import meta
from .._manifests.pod import fenced
from .._mongo import replset
from .._plan.member_steps import (
    Initiate,
    PinWriteConcern,
    Reconfigure,
    RecordIdentity,
    Restart,
    Scale,
    SetHorizons,
    StepDown,
)
from .._plan.reports import Reports, leader
from .._plan.steps import Step
from .._plan.undo import Revert
from .._plan.view import State
from .._spec.model import Unit, claim_name
from .cluster_run import ClusterRun

_CLAIM = "PersistentVolumeClaim"


def perform(run: ClusterRun, unit: Unit, reports: Reports, step: Step) -> None:
    """`reports` are those that the step was planned from."""
    kube, primary = run.kube, leader(reports) or ""
    match step:
        case Scale():
            scale(run, step)
        case Restart():
            if step.wipe:
                writes.delete(kube, _CLAIM, claim_name(step.pod), {"uid": step.wipe})
            writes.delete(kube, "Pod", step.pod, {"uid": step.uid})
        case Initiate():
            replset.initiate(run.servers.member(unit, step.pod), unit, step.seat)
        case RecordIdentity():
            writes.patch(kube, "ConfigMap", run.cluster.record, {"data": {f"id.{unit.name}": step.set_id}})
            for pod in step.pods:
                writes.patch(kube, _CLAIM, claim_name(pod), {"metadata": {"annotations": {meta.SET_ID: step.set_id}}})
        case Reconfigure():
            replset.reconfigure(run.servers.member(unit, primary), unit, reports[primary].config or {}, step.seats)
        case SetHorizons():
            replset.set_horizons(run.servers.member(unit, primary), reports[primary].config or {}, step.horizons)
        case PinWriteConcern():
            replset.pin_write_concern(run.servers.member(unit, primary), step.write_concern)
        case StepDown():
            _step_down(run, unit, reports, step)
        case Revert():
            _revert(run, step)
        case _:
            run.write(step)


def scale(run: ClusterRun, step: Scale) -> None:
    live = run.kube.get("StatefulSet", step.statefulset)
    if live is None or not meta.is_owned(live, run.cluster.name):
        raise Failure(f"Cluster {run.cluster.name} has no StatefulSet {step.statefulset}. Run the deploy playbook.")
    changes = {"metadata": {"uid": live["metadata"]["uid"]}, "spec": {"replicas": step.replicas}}
    writes.patch(run.kube, "StatefulSet", step.statefulset, changes)


def _step_down(run: ClusterRun, unit: Unit, reports: Reports, step: StepDown) -> None:
    members = dig(reports[step.pod].config, "members", default=[])
    electable = [member["host"].partition(".")[0] for member in members if member["priority"]]
    secondaries = [pod for pod in electable if pod in reports and reports[pod].state is State.SECONDARY]
    replset.step_down(
        run.servers.member(unit, step.pod),
        successors=[run.servers.member(unit, pod) for pod in secondaries if pod in step.successors],
        others=[run.servers.member(unit, pod) for pod in secondaries if pod not in step.successors],
    )


def _revert(run: ClusterRun, step: Revert) -> None:
    template = dig(run.kube.get("ControllerRevision", step.revision), "data", "spec", "template")
    if template is None:
        raise Failure(f"Kubernetes no longer has ControllerRevision {step.revision}.")
    fence = next((unit.fence for unit in run.cluster.units if step.statefulset in unit.statefulsets), "")
    spec = fenced(template["spec"], fence, step.statefulset)
    writes.replace_template(run.kube, step.statefulset, {"metadata": template["metadata"], "spec": spec})
