"""Carries out one step of the member planners."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial

from ...._base.data import dig
from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._kubernetes import writes
from ...._model.kubernetes import meta
from ...._model.reports import Reports, State, current_primary
from ...._model.steps import Restart, Step
from ...._mongodb import replset
from ..manifests.fence import fenced
from ..plan.steps import (
    EndMaintenance,
    Initiate,
    PinWriteConcern,
    Readdress,
    Reconfigure,
    RecordIdentity,
    SetHorizons,
    StepDown,
)
from ..plan.undo import Revert
from .maintenance import end_maintenance, in_maintenance


def perform(run: ClusterRun, reports: Reports, step: Step) -> None:
    """`reports` are those that the step was planned from."""
    component, primary = run.cluster.component(step.component), current_primary(reports) or ""
    server = partial(run.servers.member, component)
    match step:
        case Initiate():
            replset.initiate(server(step.pod), component, step.config)
        case RecordIdentity():
            record = run.record()  # Read once, or this would undo what another shard notes meanwhile.
            for note in record.note(step.text, set_ids=record.set_ids | {component.name: step.set_id}):
                run.write(note)
            for claim in step.claims:
                marked = {"metadata": {"annotations": {meta.SET_ID: step.set_id}}}
                writes.patch(run.kube, "PersistentVolumeClaim", claim, marked)
        case Reconfigure():
            replset.reconfigure(server(primary), component, reports[primary].config or {}, step.configs)
        case Readdress():
            replset.readdress(server(primary), component, reports[primary].config or {}, step.pod)
        case SetHorizons():
            replset.set_horizons(server(primary), component, reports[primary].config or {}, step.horizons)
        case PinWriteConcern():
            replset.pin_write_concern(server(primary), step.write_concern)
        case StepDown():
            members = dig(reports[step.pod].config, "members", default=[])
            electable = [component.pod_at(member["host"]) for member in members if member["priority"]]
            secondaries = [pod for pod in electable if pod in reports and reports[pod].state is State.SECONDARY]
            replset.step_down(
                server(step.pod),
                successors=[server(pod) for pod in secondaries if pod in step.successors],
                others=[server(pod) for pod in secondaries if pod not in step.successors],
            )
        case EndMaintenance():
            end_maintenance(run, step)
        case Restart():
            if step.awaits_majority:
                replset.append_oplog_note(server(primary), f"the volume of {step.pod} goes")
            with in_maintenance(run, step) if step.enters_maintenance else nullcontext():
                run.write(step)
        case _:
            run.write(step)


def revert(run: ClusterRun, step: Revert) -> None:
    template = dig(run.kube.get("ControllerRevision", step.revision), "data", "spec", "template")
    if template is None:
        raise Failure(f"Kubernetes no longer has ControllerRevision {step.revision}.")
    cluster = run.cluster
    component = next(one for one in cluster.components if step.statefulset in one.statefulsets)
    spec = fenced(template["spec"], cluster.fence(component), step.statefulset, cluster.layout)
    writes.replace_template(run.kube, step.statefulset, {"metadata": template["metadata"], "spec": spec})
