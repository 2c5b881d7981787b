"""Carries out one step of the member planners."""

from __future__ import annotations

from ...._base.data import dig
from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._kubernetes import writes
from ...._model.kubernetes import meta
from ...._model.reports import Reports, State, current_primary
from ...._model.spec import Component, claim_name
from ...._model.steps import Step
from ...._mongodb import replset
from ..manifests.fence import fenced
from ..plan.steps import Initiate, PinWriteConcern, Reconfigure, RecordIdentity, Restart, Scale, SetHorizons, StepDown
from ..plan.undo import Revert

_CLAIM = "PersistentVolumeClaim"


def perform(run: ClusterRun, component: Component, reports: Reports, step: Step) -> None:
    """`reports` are those that the step was planned from."""
    kube, primary = run.kube, current_primary(reports) or ""
    match step:
        case Scale():
            scale(run, step)
        case Restart():
            if step.wipe:
                writes.delete(kube, _CLAIM, claim_name(step.pod), {"uid": step.wipe})
            writes.delete(kube, "Pod", step.pod, {"uid": step.uid})
        case Initiate():
            replset.initiate(run.servers.member(component, step.pod), component, step.config)
        case RecordIdentity():
            writes.patch(kube, "ConfigMap", run.cluster.record, {"data": {f"id.{component.name}": step.set_id}})
            for pod in step.pods:
                writes.patch(kube, _CLAIM, claim_name(pod), {"metadata": {"annotations": {meta.SET_ID: step.set_id}}})
        case Reconfigure():
            replset.reconfigure(
                run.servers.member(component, primary), component, reports[primary].config or {}, step.configs
            )
        case SetHorizons():
            replset.set_horizons(run.servers.member(component, primary), reports[primary].config or {}, step.horizons)
        case PinWriteConcern():
            replset.pin_write_concern(run.servers.member(component, primary), step.write_concern)
        case StepDown():
            _step_down(run, component, reports, step)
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


def _step_down(run: ClusterRun, component: Component, reports: Reports, step: StepDown) -> None:
    members = dig(reports[step.pod].config, "members", default=[])
    electable = [member["host"].partition(".")[0] for member in members if member["priority"]]
    secondaries = [pod for pod in electable if pod in reports and reports[pod].state is State.SECONDARY]
    replset.step_down(
        run.servers.member(component, step.pod),
        successors=[run.servers.member(component, pod) for pod in secondaries if pod in step.successors],
        others=[run.servers.member(component, pod) for pod in secondaries if pod not in step.successors],
    )


def _revert(run: ClusterRun, step: Revert) -> None:
    template = dig(run.kube.get("ControllerRevision", step.revision), "data", "spec", "template")
    if template is None:
        raise Failure(f"Kubernetes no longer has ControllerRevision {step.revision}.")
    fence = next(
        (component.fence for component in run.cluster.components if step.statefulset in component.statefulsets), ""
    )
    spec = fenced(template["spec"], fence, step.statefulset)
    writes.replace_template(run.kube, step.statefulset, {"metadata": template["metadata"], "spec": spec})
