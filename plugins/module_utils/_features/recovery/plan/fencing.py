"""Plans a recovery's steps. The members that it gives up must not come back with their old config."""

from __future__ import annotations

from dataclasses import dataclass

from ...._base.data import dig, utc_time
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.objects import Objects, remove
from ...._model.kubernetes.pods import component_statefulsets
from ...._model.member import Fence, MemberConfig
from ...._model.record import read_record
from ...._model.reports import Report
from ...._model.rights import on
from ...._model.steps import Step, Wait, Write
from ...._model.unfinished import MajorityRecovery
from ...members.manifests.fence import fence_in
from .majority import Recovery, unfinished_recovery


@dataclass(frozen=True)
class SetFence(Step):
    statefulset: str
    fence: Fence
    rights = on("Pod", "patch")

    @property
    def writes(self) -> list[Write]:
        return [Write("patch", "StatefulSet", self.statefulset)]


@dataclass(frozen=True)
class AwaitStop(Wait):
    uids: tuple[str, ...]


@dataclass(frozen=True)
class ForceConfig(Step):
    pod: str
    configs: dict[str, MemberConfig]


def plan_forcing(objects: Objects, cluster: Cluster, recovery: Recovery, token: str) -> list[Step]:
    """The fence comes first: lost members that came back together with the old config could elect their own primary.

    `token` is the run's own, since a member that an earlier run fenced may have been refilled since.
    """
    component, lost, record = recovery.component, recovery.lost, read_record(objects, cluster)
    text = f"force a config of {component.service} with only {', '.join(recovery.configs)}"
    if recovery.abandoned:
        text += f", giving up the writes after {utc_time(int(recovery.last_write))}"
    force = ForceConfig(
        text, recovery.successor, recovery.configs, component=component.name, elections=1, irreversible=True
    )
    begun = unfinished_recovery(record, component)
    if not lost:
        return [force, *record.end("record that the recovery has ended", begun)]
    fence, begun = (
        Fence(token, lost),
        begun or MajorityRecovery(component.name, record.fences.get(component.name, Fence())),
    )
    text = f"have {', '.join(lost)} set their data aside when they next start, and copy it afresh"
    steps = record.enter(text, begun, fences=record.fences | {component.name: fence})
    steps += _plan_templates(objects, cluster, component, fence, "put that in the template of")
    unfenced: dict[str, str] = {}
    for member in map(component.member, lost):
        claim, pod = objects.get("PersistentVolumeClaim", member.claim), objects.get("Pod", member.pod)
        gone = claim and dig(claim, "status", "phase") == "Lost"
        steps += remove(claim, "its volume is gone") if claim and gone else []
        if pod and (gone or fence_in(pod["spec"]) != fence):
            steps += remove(pod, "it must not run with its old config", restarts=1)
            unfenced[member.pod] = pod["metadata"]["uid"]
    steps += [AwaitStop("wait for the lost members to stop", tuple(unfenced), tuple(unfenced.values()))] * bool(
        unfenced
    )
    return [*steps, force, *record.end("record that the recovery has ended", begun)]


def plan_aftermath(objects: Objects, cluster: Cluster, component: Component, primary: Report) -> list[Step]:
    """For a set that has a primary, though its recovery was not seen to end."""
    record, text = read_record(objects, cluster), "record that the recovery has ended"
    if not (begun := unfinished_recovery(record, component)):
        return []
    members = {component.pod_at(member["host"]) for member in dig(primary.config, "members", default=[])}
    if members.isdisjoint(record.fences.get(component.name, Fence()).pods):
        return record.end(text, begun)
    # No config was forced. The members came back first, and their data counts.
    steps = _plan_templates(objects, cluster, component, begun.earlier, "take the fence out of")
    return steps + record.end(text, begun, fences=record.fences | {component.name: begun.earlier})


def _plan_templates(objects: Objects, cluster: Cluster, component: Component, fence: Fence, verb: str) -> list[Step]:
    fenced_ones = {component.member(pod).place.statefulset for pod in fence.pods}
    return [
        SetFence(f"{verb} {name}", name, fence, component=component.name)
        for name, live in component_statefulsets(objects, cluster, component).items()
        if fence_in(live["spec"]["template"]["spec"]) != (fence if name in fenced_ones else Fence())
    ]
